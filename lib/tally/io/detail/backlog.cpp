#include <tally/io/detail/backlog.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

namespace tally::io::detail {
namespace {

/// Each is a mapping, of which Linux allows a process 65,530.
constexpr std::size_t most_pieces = 32768;

/// Linux starts to hold writers back when about a seventh of the memory is unwritten.
std::size_t spare_memory() { return ::sysconf(_SC_PHYS_PAGES) / 8 * ::sysconf(_SC_PAGESIZE); }

}  // namespace

Backlog::Backlog(std::filesystem::path neighbour)
    : neighbour_(std::move(neighbour)), most_bytes_(spare_memory()), thread_([this] { work(); }) {}

Backlog::~Backlog() {
  {
    std::lock_guard const lock(mutex_);
    is_closing_ = true;
  }
  added_.notify_one();
  thread_.join();
}

std::shared_ptr<std::byte const> Backlog::park(std::span<std::byte const> bytes) const {
  constexpr std::string_view suffix = ".tmp";
  std::string name = fmt::format("{}.XXXXXX{}", neighbour_.string(), suffix);
  auto const close = [](std::FILE* file) { std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close)> const file(
      ::fdopen(::mkstemps(name.data(), suffix.size()), "w+"), close);
  if (!file || ::unlink(name.c_str()) != 0 || std::setvbuf(file.get(), nullptr, _IONBF, 0) != 0 ||
      std::fwrite(bytes.data(), 1, bytes.size(), file.get()) != bytes.size()) {
    fail("{}", system_message());
  }
  void* const mapped =
      ::mmap(nullptr, bytes.size(), PROT_READ, MAP_SHARED, ::fileno(file.get()), 0);
  if (mapped == MAP_FAILED) fail("{}", system_message());
  return {static_cast<std::byte const*>(mapped),
          [mapped, size = bytes.size()](std::byte const*) { ::munmap(mapped, size); }};
}

void Backlog::add(std::span<std::byte const> bytes, Consumer consume) {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ < most_bytes_ && pieces_.size() < most_pieces; });
  if (failure_) std::rethrow_exception(failure_);
  lock.unlock();
  Piece piece{park(bytes), bytes.size(), std::move(consume)};
  lock.lock();
  bytes_ += piece.size;
  pieces_.push_back(std::move(piece));
  added_.notify_one();
}

void Backlog::clear() {
  std::unique_lock lock(mutex_);
  consumed_.wait(lock, [&] { return bytes_ == 0; });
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
