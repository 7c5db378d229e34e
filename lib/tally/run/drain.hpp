#pragma once

#include <tally/engine/device.hpp>
#include <tally/plan/plan.hpp>

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

namespace tally::run {

/// Takes finished rows of the history off the device, beside the loop. Each of its threads copies a
/// piece to pinned memory of its own, and then hands it on while another copies. A small history
/// needs no threads, and is copied by the caller.
class Drain {
 public:
  /// It may change the bytes.
  using Consumer = std::function<void(std::span<std::byte>)>;

  /// A piece stays in a core's own cache while it is checked and copied.
  static constexpr Index piece_bytes = 1 << 20;

  Drain(engine::Device const& device, plan::Plan const& plan);
  /// Drops the pieces that have not been started.
  ~Drain();

  /// Once the result is ready, the piece's memory can be used again. It holds what `consume` threw.
  std::future<void> take(std::span<std::byte> piece, bool is_on_host, Consumer consume);

 private:
  /// Gives the host's copy of a piece.
  using Fetch = std::function<std::span<std::byte>(std::span<std::byte>)>;

  void work(Fetch const& fetch);

  engine::Device const& device_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::packaged_task<void(Fetch const&)>> pieces_;
  bool is_closing_ = false;
  std::vector<engine::Memory> staging_;
  std::vector<std::thread> threads_;
};

}  // namespace tally::run
