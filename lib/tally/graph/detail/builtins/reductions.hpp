#pragma once

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// A Reduce node over the axes whose bits are set, with the labels of the others.
Array reduce(Reducer reducer, Array const& x, unsigned axes);

/// A float64 sum of floats, or an int64 sum of integers that fails the run if it does not fit.
Array sum(Array const& x, unsigned axes);

}  // namespace tally::graph::detail
