#pragma once

// Changes to a program's graph, made before it is scheduled.

#include <tally/plan/detail/phases.hpp>

namespace tally::plan::detail {

/// Rebuilds every live node on its new operands, and puts `replace(old, rebuilt)` in its place.
/// Returns whether that ever differed from the rebuilt node.
bool rewrite(graph::Program& program, std::function<NodeId(NodeId, NodeId)> const& replace);

void drop_unused_carries(graph::Program& program);

}  // namespace tally::plan::detail
