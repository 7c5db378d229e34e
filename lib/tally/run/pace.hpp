#pragma once

#include <tally/ops/types.hpp>

#include <algorithm>
#include <bit>

namespace tally::run {

/// Chooses how many iterations of a loop to queue at once. Batches grow until they are long enough
/// to hide the host. What is queued past a stop is wasted, so those of a loop that can end early
/// also stay a small part of the whole, or follow the length of its last run.
class Pace {
 public:
  /// Long enough, and little enough to heed a signal soon.
  static constexpr double batch_seconds = 0.01;

  /// `may_waste` is how many iterations past a stop are always worth queueing.
  Pace(Index first, Index most, Index may_waste)
      : batch_(std::min(first, most)), most_(most), may_waste_(may_waste) {}

  /// After `done` iterations of this run.
  Index next(Index done) const {
    auto const share = static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(done / 8)));
    return std::min(batch_, std::max({may_waste_, share, expected_ - done}));
  }
  /// A batch of this size took less than `batch_seconds`.
  void was_short(Index iterations) {
    if (iterations == batch_) batch_ = std::min(2 * batch_, most_);
  }
  /// A run has stopped after this many iterations.
  void expect(Index iterations) { expected_ = iterations; }

 private:
  Index batch_, most_, may_waste_;
  Index expected_ = 0;
};

}  // namespace tally::run
