// The energy of all pairs of bodies and the force on each would be two sweeps, since they reduce
// other axes, and each would compute every distance. Summed by rows first, the energy joins the
// forces' sweep. Work on an array in memory is left alone: patches serve that better.

#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <algorithm>
#include <map>

namespace tally::plan::detail {
namespace {

using graph::Reducer;

/// Whether a reduction's terms are far more than the elements that they are made from.
bool is_over_pairs(Graph const& graph, Node const& node) {
  Cone const cone =
      measure(graph, node.operands, [](NodeId) { return false; }, {.size = most_cone_nodes});
  Index const terms = element_count(graph[node.operands[0]].shape);
  return std::ranges::all_of(cone.leaves, [&](Leaf const& leaf) {
    return 4 * element_count(graph[leaf.node].shape) <= terms;
  });
}

}  // namespace

bool reduce_by_rows(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Graph& graph = program.graph;
  std::map<std::pair<graph::Block, Shape>, unsigned> by_rows;
  for (NodeId const id : live_nodes(program)) {
    Node const& node = graph[id];
    if (node.is<graph::Reduce>() && element_count(node.shape) > 1 && is_over_pairs(graph, node))
      by_rows.try_emplace({node.block, graph[node.operands[0]].shape},
                          node.as<graph::Reduce>()->axes);
  }
  return !by_rows.empty() && rewrite(program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    auto const* whole = node.as<graph::Reduce>();
    if (whole == nullptr || !node.is_scalar() || whole->word >= 0 ||
        (whole->reducer != Reducer::sum && whole->reducer != Reducer::minimum &&
         whole->reducer != Reducer::maximum))
      return id;
    Shape const& shape = graph[node.operands[0]].shape;
    auto const found = by_rows.find({node.block, shape});
    if (found == by_rows.end() || !is_over_pairs(graph, node)) return id;
    Shape kept;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if ((found->second >> axis & 1) == 0) kept.push_back(shape[axis]);
    }
    NodeId const rows =
        graph.add(graph::Reduce{whole->reducer, found->second}, node.type, kept, node.operands);
    return graph.reduce(whole->reducer, {rows}, graph::all_axes(kept));
  });
}

}  // namespace tally::plan::detail
