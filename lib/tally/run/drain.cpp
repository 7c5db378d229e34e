#include <tally/run/drain.hpp>

#include <tally/run/buffers.hpp>

#include <algorithm>

namespace tally::run {
namespace {

constexpr Index least_threaded_bytes = 32 << 20;
/// A GPU writes at half its rate to memory that is still in a core's cache, so each thread takes
/// turns through more than that cache holds.
constexpr Index staged_pieces = 4;

/// Three keep one writer busy. A fast ring takes many more, to share the host's copying.
Index count_threads(plan::Plan const& plan) {
  Index whole = 0, rings = 0;
  for (plan::Loop const* loop : plan::all<plan::Loop>(plan.steps)) {
    for (plan::Column const& column : loop->columns) {
      if (Buffers::has_history_on_host(plan.source_of(*loop))) continue;
      plan::Buffer const& buffer = plan.buffers[column.buffer];
      (buffer.ring ? rings : whole) += buffer.bytes();
    }
  }
  if (rings == 0 && whole < least_threaded_bytes) return 0;
  if (!engine::Device::is_gpu()) return 1;
  // The loop and the writer have a core each.
  Index const cores = Index{std::thread::hardware_concurrency()} - 2;
  return std::max<Index>(std::min({rings / (16 * Drain::piece_bytes), cores, Index{32}}), 3);
}

}  // namespace

Drain::Drain(engine::Device const& device, plan::Plan const& plan) : device_(device) {
  std::vector<Fetch> fetches(count_threads(plan), [](std::span<std::byte> piece) { return piece; });
  for (Fetch& fetch : fetches) {
    if (!engine::Device::is_gpu()) break;
    staging_.push_back(
        engine::Device::allocate_pinned("tally::drain", staged_pieces * piece_bytes));
    fetch = [staging = staging_.back().get(), download = device.downloader(),
             turn = Index{0}](auto piece) mutable {
      std::byte* const to = staging + turn++ % staged_pieces * piece_bytes;
      download(to, piece.data(), std::ssize(piece));
      return std::span(to, piece.size());
    };
  }
  for (Fetch const& fetch : fetches) threads_.emplace_back([this, fetch] { work(fetch); });
}

Drain::~Drain() {
  {
    std::lock_guard const lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::future<void> Drain::take(std::span<std::byte> piece, bool is_on_host, Consumer consume) {
  std::packaged_task<void(Fetch const&)> task(
      [=, consume = std::move(consume)](Fetch const& fetch) {
        consume(is_on_host ? piece : fetch(piece));
      });
  std::future<void> done = task.get_future();
  if (threads_.empty() || is_on_host) {
    std::vector<std::byte> copy;
    task([&](std::span<std::byte> from) {
      copy.resize(from.size());
      device_.download(copy.data(), from.data(), std::ssize(from));
      return std::span(copy);
    });
  } else {
    std::lock_guard const lock(mutex_);
    pieces_.push_back(std::move(task));
    changed_.notify_one();
  }
  return done;
}

void Drain::work(Fetch const& fetch) {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return is_closing_ || !pieces_.empty(); });
    if (is_closing_) return;
    auto task = std::move(pieces_.front());
    pieces_.pop_front();
    lock.unlock();
    task(fetch);
  }
}

}  // namespace tally::run
