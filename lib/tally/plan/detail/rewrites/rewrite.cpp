#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <algorithm>

namespace tally::plan::detail {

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
    graph.stand_for(renewed[id], id);
    changed = changed || renewed[id] != rebuilt;
  }
  for_each_root(program, [&](NodeId& root, graph::Block) {
    if (root < std::ssize(renewed) && renewed[root] != no_node) root = renewed[root];
  });
  for (graph::Loop& loop : program.loops) {
    for (graph::FinalValue& final : loop.finals) final.value = renewed[final.value];
  }
  return changed;
}

// A product that nothing else wants becomes a sum of two operands. It is decided here, before
// iterations are fused, so that fusing them alters no bit.
bool contract_products(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Graph& graph = program.graph;
  std::vector<int> uses(graph.size());
  for (NodeId const id : live_nodes(program)) {
    for (NodeId const operand : graph[id].operands) ++uses[operand];
  }
  for_each_result(program, [&](NodeId root, graph::Block) { ++uses[root]; });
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

NodeId box_mask(Graph& graph, Shape const& shape, Shape const& starts, Shape const& extents,
                bool narrows) {
  using ops::Operation;
  NodeId inside = graph.number(1, Type::boolean);
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (extents[axis] == shape[axis]) continue;
    Type const type = narrows && shape[axis] < ops::greatest<int>() ? Type::int32 : Type::int64;
    NodeId const at = graph.cast(graph.coordinate(shape, axis), type);
    NodeId const first = graph.cast(graph.argument(starts[axis]), type);
    NodeId const end = graph.cast(graph.argument(starts[axis] + extents[axis]), type);
    NodeId const within =
        extents[axis] == 1
            ? graph.map(Operation::equal, {at, first})
            : graph.map(Operation::bitwise_and, {graph.map(Operation::less_equal, {first, at}),
                                                 graph.map(Operation::less, {at, end})});
    inside = graph.map(Operation::bitwise_and, {inside, within});
  }
  return inside;
}

void sort_for_checkpoints(graph::Program& program, std::vector<NodeId>& nodes) {
  std::map<NodeId, int>& listed = program.listed;
  std::ranges::sort(nodes, {}, [&](NodeId id) {
    NodeId const birth = program.graph[id].birth;
    int const place = listed.contains(birth) ? listed[birth] : ops::greatest<int>();
    return std::pair(program.is_stepped() ? birth : place, id);
  });
  for (NodeId const id : nodes)
    listed.try_emplace(program.graph[id].birth, static_cast<int>(listed.size()));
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
