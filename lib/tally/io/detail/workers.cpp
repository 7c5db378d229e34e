#include <tally/io/detail/workers.hpp>

#include <sched.h>

#include <algorithm>
#include <charconv>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>
#include <vector>

namespace tally::io::detail {
namespace {

constexpr Index task_bytes = Index{512} << 10;
constexpr Index most_workers = 64;

struct Job {
  std::function<void(Index, Index)> const& task;
  Index count, step;
  Index next = 0, running = 0;
  std::exception_ptr error;
};

class Pool {
 public:
  Pool() {
    try {
      for (Index i = 1; i < worker_count(); ++i) std::thread([this] { serve(); }).detach();
    } catch (std::system_error const&) {
      return;  // Callers work on their own jobs, so any number of threads will do.
    }
  }

  void run(Job& job) {
    std::unique_lock lock(mutex_);
    open_jobs_.push_back(&job);
    posted_.notify_all();
    while (job.next < job.count) run_range(job, lock);
    finished_.wait(lock, [&] { return job.running == 0; });
  }

 private:
  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(lock, [this] { return !open_jobs_.empty(); });
      run_range(*open_jobs_.back(), lock);
    }
  }

  void run_range(Job& job, std::unique_lock<std::mutex>& lock) {
    Index const begin = job.next;
    Index const end = job.next = std::min(begin + job.step, job.count);
    if (end == job.count) std::erase(open_jobs_, &job);
    if (job.error) return;
    ++job.running;
    lock.unlock();
    std::exception_ptr error;
    try {
      job.task(begin, end);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (!job.error) job.error = std::move(error);
    if (--job.running == 0) finished_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  std::vector<Job*> open_jobs_;
};

Index available_cores() {
  Index requested = 0;
  if (char const* const text = std::getenv("TALLY_READ_THREADS"))
    std::from_chars(text, text + std::strlen(text), requested);
  if (requested > 0) return requested;
#ifdef __linux__
  if (cpu_set_t cores; sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::thread::hardware_concurrency();
}

}  // namespace

Index worker_count() {
  static Index const count = std::clamp<Index>(available_cores(), 1, most_workers);
  return count;
}

void share_work(Index count, Index item_bytes, std::function<void(Index, Index)> const& task) {
  Index const step = divide_up(task_bytes, std::max<Index>(item_bytes, 1));
  if (count <= step) {
    if (count > 0) task(0, count);
    return;
  }
  static Pool* const pool = new Pool;  // Never destroyed: its threads outlive static destructors.
  Job job{task, count, step};
  pool->run(job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace tally::io::detail
