#pragma once

// Reductions as plain arithmetic, and as one reduction for each index along a short axis.

#include <tally/plan/detail/rewrites/slicer.hpp>

namespace tally::plan::detail {

/// Whether a reduction has few terms, and a formula for them.
bool is_short(Graph const& graph, Node const& reduction);
/// That formula, or no_node if the reduction's labels do not allow one.
NodeId unroll(Graph& graph, Slicer& slicer, Node const& reduction);
/// The operation that joins the results for two parts of the terms, if there is one.
std::optional<ops::Operation> join_of(graph::Reducer reducer);

/// The reduction of each slice of the operands along an axis.
std::vector<NodeId> reduce_slices(Graph& graph, Slicer& slicer, Node const& reduction, int axis);
/// Where the result has an axis of the operands that is not reduced.
int kept_axis(graph::Reduce const& reduce, int axis);

}  // namespace tally::plan::detail
