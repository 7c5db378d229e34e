#include <tally/io/detail/backlog.hpp>

#include <unistd.h>

#include <algorithm>
#include <optional>

namespace tally::io::detail {
namespace {

/// Bounds the queue's own memory, when pieces are tiny.
constexpr std::size_t most_pieces = 1 << 17;

/// Linux starts to hold writers back when about a seventh of the memory is unwritten.
std::size_t spare_memory() { return ::sysconf(_SC_PHYS_PAGES) / 8 * ::sysconf(_SC_PAGESIZE); }

}  // namespace

Backlog::Backlog(std::filesystem::path neighbour, std::size_t spool_bytes)
    : neighbour_(std::move(neighbour)), spool_bytes_(spool_bytes), most_bytes_(spare_memory()) {
  writer_.add_thread();
}

void Backlog::add(std::span<std::byte const> bytes, Consumer consume) {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ < most_bytes_ && pieces_ < most_pieces; });
  if (failure_) std::rethrow_exception(failure_);
  std::optional<Spool> spool;
  if (!idle_.empty()) {
    spool = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!spool || spool->room() < bytes.size())
    spool.emplace(neighbour_, std::max(spool_bytes_, bytes.size()));
  auto mapped = spool->keep(bytes);
  lock.lock();
  idle_.push_back(std::move(*spool));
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
