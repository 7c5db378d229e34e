#include <tally/plan/detail/rewrite.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// Calls `f` on each root that is not part of a carry.
template <class Program, class F>
void for_each_result(Program& program, F const& f) {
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

}  // namespace

std::vector<NodeId> live_nodes(graph::Program const& program) {
  std::unordered_map<NodeId, graph::Carry const*> carries;
  for (graph::Loop const& loop : program.loops) {
    for (graph::Carry const& carry : loop.carries) carries[carry.variable] = &carry;
  }
  std::vector<NodeId> pending;
  for_each_result(program, [&](NodeId root) { pending.push_back(root); });
  std::vector<bool> live(program.graph.size());
  while (!pending.empty()) {
    NodeId const id = pending.back();
    pending.pop_back();
    if (live[id]) continue;
    live[id] = true;
    Node const& node = program.graph[id];
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    if (node.is<graph::Carried>())
      pending.insert(pending.end(), {carries.at(id)->initial, carries.at(id)->next});
  }
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < program.graph.size(); ++id) {
    if (live[id]) nodes.push_back(id);
  }
  return nodes;
}

bool rewrite(graph::Program& program, std::function<NodeId(NodeId, NodeId)> const& replace) {
  Graph& graph = program.graph;
  std::vector<NodeId> renewed(graph.size(), no_node);
  bool changed = false;
  for (NodeId const id : live_nodes(program)) {
    std::vector<NodeId> operands = graph[id].operands;
    for (NodeId& operand : operands) operand = renewed[operand];
    NodeId const rebuilt = graph.with_operands(id, std::move(operands));
    graph.set_line(graph[id].line);
    renewed[id] = replace(id, rebuilt);
    changed = changed || renewed[id] != rebuilt;
  }
  auto const renew = [&](NodeId& root) {
    if (root < std::ssize(renewed) && renewed[root] != no_node) root = renewed[root];
  };
  for_each_result(program, renew);
  for (graph::Loop& loop : program.loops) {
    for (graph::Carry& carry : loop.carries) {
      renew(carry.initial);
      renew(carry.next);
    }
  }
  return changed;
}

NodeId neutral_term(Graph& graph, graph::Reducer reducer, Type type, std::size_t operand) {
  switch (reducer) {
    case graph::Reducer::maximum:
    case graph::Reducer::argmax:
      return graph.constant(operand == 0 ? ops::least(type) : ops::greatest(type));
    case graph::Reducer::minimum:
    case graph::Reducer::argmin: return graph.constant(ops::greatest(type));
    default: return graph.number(reducer == graph::Reducer::product ? 1 : 0, type);
  }
}

// A product that nothing else wants becomes a sum of two operands. It is decided here, before
// iterations are fused, so that fusing them alters no bit.
bool contract_products(graph::Program& program) {
  Graph& graph = program.graph;
  std::vector<int> uses(graph.size());
  for (NodeId const id : live_nodes(program)) {
    for (NodeId const operand : graph[id].operands) ++uses[operand];
  }
  for_each_result(program, [&](NodeId root) { ++uses[root]; });
  for (graph::Loop const& loop : program.loops) {
    for (graph::Carry const& carry : loop.carries) ++uses[carry.next];
  }
  return rewrite(program, [&](NodeId old, NodeId id) {
    Node const& node = graph[id];
    if (!node.is<graph::Reduce>() || node.as<graph::Reduce>()->reducer != graph::Reducer::sum)
      return id;
    Node const& term = graph[node.operands[0]];
    if (!term.is_map(ops::Operation::multiply) || !is_float(term.type) ||
        uses[graph[old].operands[0]] > 1)
      return id;
    return graph.add(node.kind, node.type, node.shape,
                     {graph.broadcast(term.operands[0], term.shape),
                      graph.broadcast(term.operands[1], term.shape)});
  });
}

void drop_unused_carries(graph::Program& program) {
  std::vector<NodeId> const live = live_nodes(program);
  for (graph::Loop& loop : program.loops) {
    std::erase_if(loop.carries, [&](graph::Carry const& carry) {
      return !std::binary_search(live.begin(), live.end(), carry.variable);
    });
  }
}

}  // namespace tally::plan::detail
