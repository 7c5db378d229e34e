#pragma once

// Gives the values of a routine places to live, reusing each as soon as its last reader is done.

#include <tally/plan/plan.hpp>

#include <algorithm>

namespace tally::plan {

struct Registers {
  /// For each instruction, its register among those of its Type; `none` if it is uniform, has no
  /// value or is folded into its reader.
  std::vector<int> of;
  std::array<int, 5> counts{};  ///< By Type.

  /// For one element of every register.
  Index bytes() const;
};

/// An instruction that is `folded` is evaluated as part of its one reader.
Registers allocate_registers(Routine const& routine, std::vector<bool> const& folded = {});

/// Those of a sweep's elements and of its epilogue, which share one scratch. In a sweep of many
/// outputs a team's threads may be in both routines at once, so then both have the same counts.
std::array<Registers, 2> allocate_registers(Sweep const& sweep);

inline Index shared_bytes(std::array<Registers, 2> const& both) {
  return std::max(both[0].bytes(), both[1].bytes());
}

}  // namespace tally::plan
