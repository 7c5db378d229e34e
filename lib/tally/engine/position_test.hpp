#pragma once

// Slices and rolls compare positions with a uniform bound (plan::only_compared). Most tiles lie
// wholly on one side of it, so an interpreter first looks at their least and greatest.

#include <tally/ops/table.hpp>

#include <cstdint>

namespace tally::engine {

/// A test is the set of those that pass.
enum Side : std::uint8_t { below = 1, level = 2, above = 4 };

TALLY_INLINE Side side_of(Index position, Index bound) {
  return position < bound ? below : position > bound ? above : level;
}

/// Of a comparison in which the position is operand `which`.
inline std::uint8_t sides_that_pass(ops::Operation operation, int which) {
  int const strictly = which == 0 ? below : above;
  switch (operation) {
    case ops::Operation::less: return strictly;
    case ops::Operation::less_equal: return strictly | level;
    case ops::Operation::equal: return level;
    default: return below | above;
  }
}

}  // namespace tally::engine
