#pragma once

// Questions about a finished graph.

#include <tally/graph/program.hpp>

#include <functional>

namespace tally::graph {

/// Whether a node needs the other ranks.
bool is_exchange(Node const& node);
/// Whether a node is in memory by its nature.
bool is_given(Node const& node);
/// Whether a node is in a buffer that a Scatter changes, and so can be read only for a while.
bool is_updated_in_place(Program const& program, NodeId id);
Index bytes_of(Node const& node);
/// Where a node reads its operands: in its own block, or for a Final, in its loop's last.
inline Block block_of_operands(Node const& node) { return node.block - (node.is<Final>() ? 1 : 0); }

/// The nodes that `roots` depend on, in the graph's order. The walk does not go below given nodes
/// or those that are `known`.
std::vector<NodeId> reach(Graph const& graph, std::vector<NodeId> roots,
                          std::function<bool(NodeId)> const& known);
/// Those of them that are in one block.
std::vector<NodeId> reach_within(Graph const& graph, std::vector<NodeId> roots, Block block);

/// Calls `f(root, block)` on each root that is not part of a carry, with the block that uses it.
template <class AnyProgram, class F>
void for_each_result(AnyProgram& program, F const& f) {
  for (auto& save : program.saves) f(save.value, program.graph[save.value].block);
  for (auto& check : program.checks) f(check.failed, program.graph[check.failed].block);
  for (auto& loop : program.loops) {
    if (loop.enters != no_node) f(loop.enters, loop.body.first - 1);
    auto const at_end = [&](auto&... roots) {
      ((roots != no_node ? void(f(roots, loop.body.last)) : void()), ...);
    };
    at_end(loop.goes_on);
    for (auto& condition : loop.breaks) at_end(condition);
    for (auto& record : loop.records) at_end(record.value, record.guard, record.row, record.rows);
  }
}

/// Likewise, and on each carry's first and next values.
template <class AnyProgram, class F>
void for_each_root(AnyProgram& program, F const& f) {
  for_each_result(program, f);
  for (auto& loop : program.loops) {
    for (auto& carry : loop.carries)
      f(carry.initial, loop.body.first - 1), f(carry.next, loop.body.last);
  }
}

/// The nodes that some output, break or check depends on, in the graph's order.
std::vector<NodeId> live_nodes(Program const& program);

}  // namespace tally::graph
