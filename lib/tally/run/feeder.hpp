#pragma once

#include <tally/engine/device.hpp>
#include <tally/plan/plan.hpp>

#include <future>

namespace tally::run {

/// Streams a loop's frames into their rings. While the device works on one batch, the next is
/// uploaded, and another thread reads the one after.
class Feeder {
 public:
  Feeder(engine::Device const& device, plan::Plan const& plan, plan::Stage const& stage,
         std::span<std::byte* const> buffers);

  /// Returns when a batch is on the device. Batches are of the stage's size, and come in order.
  void deliver(Index first, Index count);

  /// Waits for the reading thread, since HDF5 serves one thread at a time.
  void stop() { reading_ = {}; }

 private:
  struct Stream {
    io::Frames* frames;
    plan::Buffer const* buffer;
    std::byte* ring;
    engine::Memory staging;  ///< Two batches of pinned memory. The host has no need of it.
  };

  std::byte* on_device(Stream const& stream, Index first) const;
  std::byte* on_host(Stream const& stream, Index first) const;
  void start_reading(Index first);

  engine::Device const& device_;
  Index batch_, count_;
  std::vector<Stream> streams_;
  std::future<void> reading_;
};

}  // namespace tally::run
