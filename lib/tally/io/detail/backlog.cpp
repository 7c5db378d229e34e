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
    : neighbour_(std::move(neighbour)),
      spool_bytes_(spool_bytes),
      most_bytes_(spare_memory()),
      thread_([this] { work(); }) {}

Backlog::~Backlog() {
  {
    std::lock_guard const lock(mutex_);
    is_closing_ = true;
  }
  added_.notify_one();
  thread_.join();
}

void Backlog::add(std::span<std::byte const> bytes, Consumer consume) {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ < most_bytes_ && pieces_.size() < most_pieces; });
  if (failure_) std::rethrow_exception(failure_);
  std::optional<Spool> spool;
  if (!idle_.empty()) {
    spool = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!spool || spool->room() < bytes.size())
    spool.emplace(neighbour_, std::max(spool_bytes_, bytes.size()));
  Piece piece{spool->keep(bytes), bytes.size(), std::move(consume)};
  lock.lock();
  idle_.push_back(std::move(*spool));
  bytes_ += piece.size;
  pieces_.push_back(std::move(piece));
  added_.notify_one();
}

void Backlog::clear() {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ == 0; });
  idle_.clear();
  if (failure_) std::rethrow_exception(failure_);
}

void Backlog::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    added_.wait(lock, [this] { return is_closing_ || !pieces_.empty(); });
    if (is_closing_) return;
    Piece piece = std::move(pieces_.front());
    pieces_.pop_front();
    std::exception_ptr failure = failure_;
    lock.unlock();
    try {
      if (!failure) piece.consume({piece.mapped.get(), piece.size});
    } catch (...) {
      failure = std::current_exception();
    }
    piece.mapped.reset();
    lock.lock();
    failure_ = failure;
    bytes_ -= piece.size;
    consumed_.notify_all();
  }
}

}  // namespace tally::io::detail
