#pragma once

// Questions about a finished graph.

#include <tally/graph/program.hpp>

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

/// Calls `f` on each root that is not part of a carry.
template <class AnyProgram, class F>
void for_each_result(AnyProgram& program, F const& f) {
  for (auto& save : program.saves) f(save.value);
  for (auto& check : program.checks) f(check.failed);
  for (auto& loop : program.loops) {
    for (auto& condition : loop.breaks) f(condition);
    for (auto& record : loop.records) {
      f(record.value);
      if (record.guard != no_node) f(record.guard);
    }
  }
}

/// The nodes that some output, break or check depends on, in the graph's order.
std::vector<NodeId> live_nodes(Program const& program);

}  // namespace tally::graph
