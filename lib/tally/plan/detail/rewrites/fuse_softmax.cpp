// `sum(exp(z - max(z)))` would read z twice, since the sum waits for the maximum. The reducer
// `exponentials` finds the maximum as it goes, so that both are totals of one pass.

#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

/// Whether `spread` gives each element of `terms` the greatest of those that `axes` join it to.
bool is_maximum_of(Graph& graph, NodeId spread, NodeId terms, unsigned axes) {
  NodeId top = graph.source_of(spread);
  Node const& node = graph[top];
  auto const* reduce = node.as<graph::Reduce>();
  if (reduce == nullptr || *reduce != graph::Reduce{graph::Reducer::maximum, axes} ||
      node.operands[0] != terms)
    return false;
  std::vector<graph::Coordinate> kept;
  for (int axis = 0; axis < std::ssize(graph[terms].shape); ++axis) {
    if ((axes >> axis & 1) == 0) kept.push_back({axis, 0, 1});
  }
  return spread == (node.is_scalar() ? top : graph.view(top, graph[terms].shape, kept));
}

}  // namespace

bool fuse_softmax(Draft& draft) {
  Graph& graph = draft.plan.program.graph;
  return rewrite(draft.plan.program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    auto const* reduce = node.as<graph::Reduce>();
    if (reduce == nullptr || *reduce != graph::Reduce{graph::Reducer::sum, reduce->axes} ||
        node.operands.size() != 1 || !graph[node.operands[0]].is_map(ops::Operation::exp))
      return id;
    Node const& excess = graph[graph[node.operands[0]].operands[0]];
    if (!excess.is_map(ops::Operation::subtract) ||
        !is_maximum_of(graph, excess.operands[1], excess.operands[0], reduce->axes))
      return id;
    return graph.reduce(graph::Reducer::exponentials, {excess.operands[0]}, reduce->axes);
  });
}

}  // namespace tally::plan::detail
