#include <tally/io/detail/backlog.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace tally::io::detail {
namespace {

/// Bounds the queue's own memory, when pieces are tiny.
constexpr std::size_t most_pieces = 1 << 17;

/// Linux starts to hold writers back when about a seventh of the memory is unwritten.
std::size_t spare_memory() { return ::sysconf(_SC_PHYS_PAGES) / 8 * ::sysconf(_SC_PAGESIZE); }

}  // namespace

/// An unnamed file that keeps copies of bytes in the page cache. It goes with the last of them.
class Backlog::Spool {
 public:
  Spool(std::filesystem::path const& neighbour, std::size_t capacity) : capacity_(capacity) {
    constexpr std::string_view suffix = ".tmp";
    std::string name = fmt::format("{}.XXXXXX{}", neighbour.string(), suffix);
    file_.reset(::fdopen(::mkstemps(name.data(), suffix.size()), "w+"));
    if (!file_ || ::unlink(name.c_str()) != 0 || std::setvbuf(file_.get(), nullptr, _IONBF, 0) != 0)
      fail("{}", system_message());
    void* const mapped = ::mmap(nullptr, capacity, PROT_READ, MAP_SHARED, ::fileno(file_.get()), 0);
    if (mapped == MAP_FAILED) fail("{}", system_message());
    mapped_.reset(static_cast<std::byte*>(mapped),
                  [capacity](std::byte* first) { ::munmap(first, capacity); });
  }

  std::size_t room() const { return capacity_ - size_; }

  /// The copy may outlive the Spool, and counts as the process's memory only once it is read.
  std::shared_ptr<std::byte const> keep(std::span<std::byte const> bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
      fail("{}", system_message());
    std::size_t const start = std::exchange(size_, size_ + bytes.size());
    std::size_t const page = start - start % ::sysconf(_SC_PAGESIZE);
    // The file keeps the content of these pages, so a neighbour that shares one loses nothing.
    auto const release = [mapped = mapped_, page, end = size_](std::byte const*) {
      ::madvise(mapped.get() + page, end - page, MADV_DONTNEED);
    };
    return {mapped_.get() + start, release};
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::shared_ptr<std::byte> mapped_;
  std::size_t size_ = 0, capacity_;
};

Backlog::Backlog(std::filesystem::path neighbour, std::size_t spool_bytes)
    : neighbour_(std::move(neighbour)), spool_bytes_(spool_bytes), most_bytes_(spare_memory()) {
  writer_.add_thread();
}

void Backlog::add(std::span<std::byte const> bytes, Consumer consume) {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ < most_bytes_ && pieces_ < most_pieces; });
  if (failure_) std::rethrow_exception(failure_);
  std::shared_ptr<Spool> spool;
  if (!idle_.empty()) {
    spool = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!spool || spool->room() < bytes.size())
    spool = std::make_shared<Spool>(neighbour_, std::max(spool_bytes_, bytes.size()));
  auto mapped = spool->keep(bytes);
  lock.lock();
  idle_.push_back(std::move(spool));
  writer_.submit([this, mapped = std::move(mapped), size = bytes.size(),
                  consume = std::move(consume)]() mutable {
    std::exception_ptr failure = failure_;  // No other thread changes it.
    try {
      if (!failure) consume({mapped.get(), size});
    } catch (...) {
      failure = std::current_exception();
    }
    mapped.reset();
    std::lock_guard const counting(mutex_);
    failure_ = failure;
    bytes_ -= size;
    --pieces_;
    consumed_.notify_all();
  });
  bytes_ += bytes.size();
  ++pieces_;
}

void Backlog::clear() {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ == 0; });
  idle_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace tally::io::detail
