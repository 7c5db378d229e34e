#pragma once

// Changes to a program's graph, made before it is scheduled.

#include <tally/plan/detail/phases.hpp>

namespace tally::plan::detail {

/// Rebuilds every live node on its new operands, and puts `replace(old, rebuilt)` in its place.
/// Returns whether that ever differed from the rebuilt node.
bool rewrite(graph::Program& program, std::function<NodeId(NodeId, NodeId)> const& replace);

/// Libraries take whole buffers of the operand's own type, not narrow ones or rows of a ring.
bool suits_call(graph::Program const& program, Node const& node);

/// A bool of this shape, which is true in a box.
NodeId box_mask(Graph& graph, Shape const& shape, Shape const& starts, Shape const& extents,
                bool narrows = true);

/// A dense product as a sweep, whose sum ignores its order in the reproducible mode.
NodeId sum_of_products(Graph& graph, Node const& product, Options const& options);

/// Makes such sweeps of the skinny ones.
void make_products_reproducible(Plan& plan);

/// What takes the place of a node of Binning::weights.
NodeId sum_bins_in_fixed_point(Plan& plan, Node const& bins);

/// Puts a loop's results in the order in which checkpoints list them, and notes that. For a Monitor
/// it is the deck's. For any other it is Program::listed, and then that of their ids.
void sort_for_checkpoints(graph::Program& program, std::vector<NodeId>& nodes);

void drop_unused_carries(graph::Program& program);

}  // namespace tally::plan::detail
