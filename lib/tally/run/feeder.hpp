#pragma once

#include <tally/run/buffers.hpp>

#include <future>

namespace tally::run {

/// Streams a loop's frames into their rings. While the device works on one batch, the next is
/// uploaded, and another thread reads the one after.
class Feeder {
 public:
  Feeder(engine::Device const& device, plan::Plan const& plan, plan::Stage const& stage,
         Buffers const& buffers);

  /// Returns when a batch is on the device. Batches are of the stage's size, and come in order.
  void deliver(Index first, Index count);

  /// Waits for the reading thread, since HDF5 serves one thread at a time.
  void wait() const {
    if (reading_.valid()) reading_.wait();
  }

 private:
  struct Stream {
    graph::Feed const* feed;
    plan::Buffer const* buffer;
    std::byte* ring;
    engine::Memory staging;  ///< Two batches of pinned memory. The host has no need of it.
  };

  std::byte* on_device(Stream const& stream, Index first) const;
  std::byte* on_host(Stream const& stream, Index first) const;
  template <class F>
  void for_each_stretch(Index first, Index count, F const& f) const;
  void read(Stream const& stream, Index first, Index count) const;
  void start_reading(Index first);

  engine::Device const& device_;
  Index batch_, count_;
  int rank_;
  std::vector<Stream> streams_;
  std::future<void> reading_;
};

}  // namespace tally::run
