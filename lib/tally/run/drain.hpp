#pragma once

#include <tally/engine/device.hpp>
#include <tally/io/thread_pool.hpp>
#include <tally/plan/plan.hpp>

#include <atomic>

namespace tally::run {

/// Takes finished rows of the history off the device, beside the loop. Each of its threads copies a
/// piece to pinned memory of its own, and then hands it on while another copies. A small history
/// needs no threads, and is copied by the caller. Pieces that have not been started go with it.
class Drain {
 public:
  /// It may change the bytes.
  using Consumer = std::function<void(std::span<std::byte>)>;

  /// A piece stays in a core's own cache while it is checked and copied.
  static constexpr Index piece_bytes = 1 << 20;

  Drain(engine::Device const& device, plan::Plan const& plan);

  /// Once the result is ready, the piece's memory can be used again. It holds what `consume` threw.
  std::future<void> take(std::span<std::byte> piece, bool is_on_host, Consumer consume);

 private:
  /// Gives the host's copy of a piece.
  using Fetch = std::function<std::span<std::byte>(std::span<std::byte>)>;

  engine::Device const& device_;
  std::vector<engine::Memory> staging_;
  std::vector<Fetch> fetches_;  ///< One for each thread, which claims it with its first piece.
  std::atomic<std::size_t> claimed_ = 0;
  io::ThreadPool threads_;  ///< Last, so that they stop before the rest goes.
};

}  // namespace tally::run
