#pragma once

#include <tally/run/site.hpp>

#include <future>

namespace tally::run {

/// Streams a loop's frames into their rings. While the device works on one batch, the next is
/// uploaded, and another thread reads the one after.
class Feeder {
 public:
  Feeder(Site const& site, plan::Loop const& loop);

  /// Starts a run of the loop at this frame.
  void start(Index first);
  /// Returns when the frames before `end` are on the device. All ranks make the call, and all throw
  /// InputError if one cannot read its part.
  void deliver(Index end);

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

  Site const& site_;
  Index batch_, count_;
  Index delivered_ = 0;
  std::vector<Stream> streams_;
  std::future<void> reading_;
};

}  // namespace tally::run
