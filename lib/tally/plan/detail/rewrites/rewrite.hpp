#pragma once

// Changes to a program's graph, made before it is scheduled.

#include <tally/plan/detail/phases.hpp>

namespace tally::plan::detail {

/// Rebuilds every live node on its new operands, and puts `replace(old, rebuilt)` in its place.
/// Returns whether that ever differed from the rebuilt node.
bool rewrite(graph::Program& program, std::function<NodeId(NodeId, NodeId)> const& replace);

/// The value of a reduction's operand of this number and type that leaves its result unchanged.
NodeId neutral_term(Graph& graph, graph::Reducer reducer, Type type, std::size_t operand = 0);

void drop_unused_carries(graph::Program& program);

}  // namespace tally::plan::detail
