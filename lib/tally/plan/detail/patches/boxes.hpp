#pragma once

// Slices and joins lower to masks that compare coordinates with numbers. Seen as boxes, those need
// no test in most of a patch.

#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/pass.hpp>

namespace tally::plan::detail {

struct Bounds {
  std::vector<kernels::Interval> intervals;  ///< For each axis.
  bool is_exact = true;  ///< Whether the mask has that value everywhere inside them.
};

/// The coordinates of a bool node, outside which it does not have the value `holds`.
Bounds bounds_of(Graph const& graph, NodeId mask, bool holds);

/// Finds the largest part of a sweep in which most of its boxes have one value, and notes those.
void find_interior(Sweep& sweep);

}  // namespace tally::plan::detail
