#pragma once

// How long a plan takes on a typical machine of its kind. Engines are chosen by this, so it looks
// at no clock and no cache.

#include <tally/plan/plan.hpp>

namespace tally::plan {

struct Estimate {
  /// Of a run in which each loop that may stop does so at once, or never.
  Cost least, most;
  double compiling = 0;  ///< Seconds, for all its sweeps.

  /// Of a run so far, given how many iterations each loop has had. Those of loops that cannot stop,
  /// and hold none that can, are not looked at: they count in full from the start.
  double seconds_after(std::span<Index const> iterations) const;

  double certain = 0;
  std::vector<double> each;
};

/// `threads` are a CPU's.
Estimate estimate(Plan plan, int threads);

}  // namespace tally::plan
