#pragma once

#include <tally/ops/functions.hpp>

namespace tally::engine {

/// Unsigned numbers in NumPy's order of the elements: zeros are equal, and NaN is last.
TALLY_INLINE std::uint64_t sort_key(Index x) { return from_bits<std::uint64_t>(x) ^ 1ULL << 63; }

TALLY_INLINE std::uint64_t sort_key(double x) {
  auto const bits = from_bits<std::uint64_t>(x + 0.0);
  return ops::isnan(x) ? ~0ULL : x < 0 ? ~bits : bits | 1ULL << 63;
}

}  // namespace tally::engine
