#pragma once

// Work that only some iterations do, such as a snapshot, need not stand in the way of a faster
// block for the others. If its guard follows from the index, the host runs those singly.

#include <tally/plan/detail/phases.hpp>

namespace tally::plan::detail {

/// The guards of an innermost loop's sinks that follow from its index alone, if most iterations lie
/// in stretches of this length without any; and otherwise none.
std::set<NodeId> rare_guards(Draft const& draft, Loop const& loop, int stretch);

/// A bool that is true where any of them is, or no_node.
NodeId any_of(Graph& graph, std::set<NodeId> const& guards);

}  // namespace tally::plan::detail
