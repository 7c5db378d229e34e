#pragma once

// Questions about a finished graph.

#include <tally/graph/graph.hpp>

#include <functional>

namespace tally::graph {

/// Whether a node needs the other ranks.
bool is_exchange(Node const& node);
/// Whether a node is in memory by its nature.
bool is_given(Node const& node);
Index bytes_of(Node const& node);

/// The nodes that `roots` depend on, in the graph's order. The walk does not go below given nodes
/// or those that are `known`.
std::vector<NodeId> reach(Graph const& graph, std::vector<NodeId> roots,
                          std::function<bool(NodeId)> const& known);

}  // namespace tally::graph
