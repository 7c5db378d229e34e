// A reduction ends a pass, which is too high a price for the three components of a vector. So one
// of a few terms becomes plain arithmetic on its slices, in registers. And a long one that keeps a
// short axis becomes a reduction of each slice, if those share work, which is then done once. The
// forces between all pairs of bodies are thus three sums over one sweep, with nothing stored.

#include <tally/plan/detail/rewrites/rewrite.hpp>
#include <tally/plan/detail/rewrites/short_reductions.hpp>

#include <algorithm>
#include <set>

namespace tally::plan::detail {
namespace {

using ops::Operation;

constexpr Index large_sweep = Index{1} << 18;  ///< Its loads cost more than another launch.
constexpr int load_cost = 4;

/// The first operand's shape and the axes, which reductions must share to share a pass.
using Form = std::tuple<graph::Block, Shape, unsigned>;

Form form_of(Graph const& graph, Node const& node) {
  return {node.block, graph[node.operands[0]].shape, node.as<graph::Reduce>()->axes};
}

class Unroller {
 public:
  explicit Unroller(graph::Program& program) : graph_(program.graph), slicer_(graph_) {
    for_each_root(program, [&](NodeId root, graph::Block) { roots_.insert(root); });
    for (NodeId const id : live_nodes(program)) {
      Node const& node = graph_[id];
      if (node.is<graph::Reduce>() && !is_short(graph_, node))
        needed_.insert(form_of(graph_, node));
    }
  }

  NodeId replace(NodeId old, NodeId rebuilt) {
    NodeId const id = simplify(rebuilt);
    if (roots_.contains(old)) slicer_.keep_whole(id);
    return id;
  }

 private:
  NodeId simplify(NodeId id) {
    Node const& node = graph_[id];
    if (node.is_map(Operation::to_float32)) {
      Node const& wide = graph_[node.operands[0]];
      if (wide.is_map(Operation::to_float64) && graph_[wide.operands[0]].type == Type::float32)
        return graph_.broadcast(wide.operands[0], node.shape);
    }
    auto const* reduce = node.as<graph::Reduce>();
    if (reduce == nullptr || reduce->word >= 0 || node.is_scalar() ||
        element_count(node.shape) == 0)
      return id;
    Cone const cone = cone_of(node.operands, node.block);
    auto const is_better_whole = [&](Leaf const& leaf) { return is_made_whole(node, leaf.node); };
    if (!fits(cone) || std::ranges::any_of(cone.leaves, is_better_whole)) return id;
    NodeId const result = is_short(graph_, node) ? try_unrolling(node) : split(node);
    return result == no_node ? id : result;
  }

  Cone cone_of(std::span<NodeId const> roots, graph::Block block) const {
    auto const is_leaf = [&](NodeId id) {
      return graph_[id].is_scalar() ||
             (slicer_.stops_at(id, block) && !graph_[id].is<graph::Position>());
    };
    return measure(graph_, roots, is_leaf, {.size = most_cone_nodes});
  }
  static bool fits(Cone const& cone) {
    return cone.size() <= most_cone_nodes && cone.loads <= most_cone_loads;
  }

  /// Whether a reduction had better join the pass that makes an array which it reads. Random
  /// numbers come in blocks of neighbours, and a pass reduces its leading axes at no cost.
  bool is_made_whole(Node const& reduction, NodeId id) const {
    Node const& node = graph_[id];
    if (node.block != reduction.block || node.shape != graph_[reduction.operands[0]].shape)
      return false;
    bool const keeps_last = (reduction.as<graph::Reduce>()->axes >> (node.shape.size() - 1)) == 0;
    return node.is<graph::Random>() || (node.is<graph::Map>() && keeps_last);
  }

  NodeId try_unrolling(Node const& node) {
    if (needed_.contains(form_of(graph_, node))) return no_node;
    NodeId const result = unroll(graph_, slicer_, node);
    if (result != no_node && fits(cone_of({&result, 1}, node.block))) return result;
    needed_.insert(form_of(graph_, node));
    return no_node;
  }

  NodeId split(Node const& node) {
    graph::Reduce const reduce = *node.as<graph::Reduce>();
    Shape const& shape = graph_[node.operands[0]].shape;
    int const words = Total{reduce.reducer, graph_[node.operands[0]].type}.words();
    for (auto axis = static_cast<int>(shape.size()); axis-- > 0;) {
      if ((reduce.axes >> axis & 1) != 0 || shape[axis] < 2 ||
          shape[axis] * words > most_words_on_axes)
        continue;
      std::vector<NodeId> const parts = reduce_slices(graph_, slicer_, node, axis);
      if (share_enough(parts, node.block)) return stack(graph_, parts, kept_axis(reduce, axis));
    }
    return no_node;
  }

  bool share_enough(std::span<NodeId const> parts, graph::Block block) const {
    bool const is_large =
        element_count(graph_[graph_[parts[0]].operands[0]].shape) * std::ssize(parts) >=
        large_sweep;
    auto const work = [&](Cone const& cone) {
      return cone.cost + (is_large ? load_cost * cone.loads : 0);
    };
    std::vector<NodeId> all;
    int apart = 0;
    for (NodeId const part : parts) {
      std::vector<NodeId> const& operands = graph_[part].operands;
      all.insert(all.end(), operands.begin(), operands.end());
      apart += work(cone_of(operands, block));
    }
    Cone const together = cone_of(all, block);
    int const saved = apart - work(together);
    return fits(together) && 4 * saved >= apart && saved > (is_large ? 0 : 8 * std::ssize(parts));
  }

  Graph& graph_;
  Slicer slicer_;
  std::unordered_set<NodeId> roots_;
  std::set<Form> needed_;  ///< Passes that there will be anyway.
};

}  // namespace

bool unroll_short_axes(Draft& draft) {
  Unroller unroller(draft.plan.program);
  return rewrite(draft.plan.program,
                 [&](NodeId old, NodeId id) { return unroller.replace(old, id); });
}

}  // namespace tally::plan::detail
