#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

using graph::Reducer;

/// Whether a view sets its operand, unturned, inside an array of less than twice its size.
bool pads(Graph const& graph, Node const& view) {
  Shape const& inner = graph[view.operands[0]].shape;
  if (inner.size() != view.shape.size() || !graph.overhangs(view) ||
      element_count(view.shape) > 2 * element_count(inner)) {
    return false;
  }
  int own = 0;
  for (auto const& [axis, start, step] : view.as<graph::View>()->coordinates) {
    if (axis != own++ || step != 1 || start > 0 || inner[axis] - start > view.shape[axis])
      return false;
  }
  return true;
}

NodeId pad(Graph& graph, Node const& reduction, Node const& padding, Options const& options) {
  NodeId const terms = reduction.operands[0];
  Type const type = graph[terms].type;
  auto const& coordinates = padding.as<graph::View>()->coordinates;
  Shape starts;
  for (graph::Coordinate const& coordinate : coordinates) starts.push_back(-coordinate.start);
  NodeId const inside =
      box_mask(graph, padding.shape, starts, graph[terms].shape, options.narrows_positions());
  Reducer const reducer = reduction.as<graph::Reduce>()->reducer;
  NodeId const neutral = graph.neutral_term(reducer, type);
  NodeId const padded = graph.where(inside, graph.view(terms, padding.shape, coordinates), neutral);
  return graph.reduce(reducer, {padded}, graph::all_axes(padding.shape));
}

}  // namespace

// A stencil assigns `inner` to the interior of an array and reduces some function of it. Over the
// interior's own shape that would be a second pass; masked, over the array's, it is the same one.
bool pad_reductions(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Graph& graph = program.graph;
  std::vector<NodeId> const live = live_nodes(program);
  std::unordered_map<NodeId, NodeId> padding;
  for (NodeId const id : live) {
    Node const& node = graph[id];
    if (node.is<graph::View>() && graph[node.operands[0]].is<graph::Map>() && pads(graph, node)) {
      padding.emplace(node.operands[0], id);
    }
  }
  if (padding.empty()) return false;

  return rewrite(program, [&](NodeId old, NodeId rebuilt) {
    Node const& node = graph[old];
    for (NodeId const operand : node.operands) {
      auto const found = padding.find(operand);
      if (found == padding.end() || graph[found->second].block != node.block) continue;
      if (node.is<graph::Reduce>() && node.is_scalar() && node.operands.size() == 1) {
        return pad(graph, graph[rebuilt], graph[found->second], draft.plan.options);
      }
      if (node.is<graph::Map>()) padding.emplace(old, found->second);
    }
    return rebuilt;
  });
}

}  // namespace tally::plan::detail
