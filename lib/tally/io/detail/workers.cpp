#include <tally/io/detail/workers.hpp>

#include <tally/io/thread_pool.hpp>

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <thread>

namespace tally::io::detail {
namespace {

constexpr Index task_bytes = Index{512} << 10;
constexpr Index most_workers = 64;

/// The caller takes ranges too, and waits only for those that others have taken. So calls may nest,
/// and a helper that starts late finds nothing left, and never touches `task`.
struct Job {
  void work() {
    for (Index begin = next.fetch_add(step); begin < count; begin = next.fetch_add(step)) {
      Index const end = std::min(begin + step, count);
      try {
        if (!has_failed) task(begin, end);
      } catch (...) {
        if (!has_failed.exchange(true)) error = std::current_exception();
      }
      if ((finished += end - begin) == count) done.set_value();
    }
  }

  std::function<void(Index, Index)> const& task;
  Index count, step;
  std::atomic<Index> next = 0, finished = 0;
  std::atomic<bool> has_failed = false;
  std::exception_ptr error;
  std::promise<void> done;
};

ThreadPool* start_helpers() {
  auto* const pool = new ThreadPool;  // Never destroyed: a read may outlast static destructors.
  try {
    for (Index i = 1; i < worker_count(); ++i) pool->add_thread();
  } catch (std::system_error const&) {
    return pool;  // Callers work on their own jobs, so any number of threads will do.
  }
  return pool;
}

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
  static ThreadPool* const helpers = start_helpers();
  std::shared_ptr<Job> const job(new Job{task, count, step});
  for (Index i = 1; i < std::min(worker_count(), divide_up(count, step)); ++i)
    helpers->submit([job] { job->work(); });
  job->work();
  job->done.get_future().wait();
  if (job->error) std::rethrow_exception(std::move(job->error));
}

}  // namespace tally::io::detail
