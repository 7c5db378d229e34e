#include <tally/run/drain.hpp>

#include <tally/run/buffers.hpp>

#include <algorithm>
#include <thread>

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

Drain::Drain(engine::Device const& device, plan::Plan const& plan)
    : device_(device),
      fetches_(count_threads(plan), [](std::span<std::byte> piece) { return piece; }) {
  for (Fetch& fetch : fetches_) {
    threads_.add_thread();
    if (!engine::Device::is_gpu()) continue;
    staging_.push_back(
        engine::Device::allocate_pinned("tally::drain", staged_pieces * piece_bytes));
    fetch = [staging = staging_.back().get(), download = device.downloader(),
             turn = Index{0}](auto piece) mutable {
      std::byte* const to = staging + turn++ % staged_pieces * piece_bytes;
      download(to, piece.data(), std::ssize(piece));
      return std::span(to, piece.size());
    };
  }
}

std::future<void> Drain::take(std::span<std::byte> piece, bool is_on_host, Consumer consume) {
  if (!fetches_.empty() && !is_on_host) {
    return threads_.submit([this, piece, consume = std::move(consume)] {
      thread_local std::size_t const own = claimed_++;
      consume(fetches_[own](piece));
    });
  }
  std::packaged_task<void()> task([&] {
    if (is_on_host) return consume(piece);
    std::vector<std::byte> copy(piece.size());
    device_.download(copy.data(), piece.data(), std::ssize(piece));
    consume(copy);
  });
  task();
  return task.get_future();
}

}  // namespace tally::run
