// A reduction ends a pass, which is too high a price for the three components of a vector. So one
// of a few terms becomes plain arithmetic on its slices, in registers. And a long one that keeps a
// short axis becomes a reduction of each slice, if those share work, which is then done once. The
// forces between all pairs of bodies are thus three sums over one sweep, with nothing stored.

#include <tally/plan/detail/rewrites/rewrite.hpp>
#include <tally/plan/detail/rewrites/slicer.hpp>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace tally::plan::detail {
namespace {

using graph::Reducer;
using ops::Operation;

constexpr Index most_terms = 16;
constexpr Index large_sweep = Index{1} << 18;  ///< Its loads cost more than another launch.
constexpr int load_cost = 4;

/// The first operand's shape and the axes, which reductions must share to share a pass.
using Form = std::tuple<graph::Block, Shape, unsigned>;

Form form_of(Graph const& graph, Node const& node) {
  return {node.block, graph[node.operands[0]].shape, node.as<graph::Reduce>()->axes};
}

bool is_arithmetic(graph::Reduce const& reduce) {
  return reduce.word < 0 && reduce.reducer != Reducer::deviations &&
         reduce.reducer != Reducer::binned_sum;
}

class Unroller {
 public:
  explicit Unroller(graph::Program& program)
      : graph_(program.graph), slicer_(graph_, stored_roots(program)) {
    for (NodeId const id : live_nodes(program)) {
      auto const* reduce = graph_[id].as<graph::Reduce>();
      if (reduce != nullptr && !is_arithmetic(*reduce)) needed_.insert(form_of(graph_, graph_[id]));
    }
  }

  NodeId replace(NodeId id) {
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
    Index const terms = element_count(graph_[node.operands[0]].shape) / element_count(node.shape);
    NodeId const result = terms <= most_terms ? unroll(node) : split(node);
    return result == no_node ? id : result;
  }

 private:
  static std::unordered_set<NodeId> stored_roots(graph::Program const& program) {
    std::unordered_set<NodeId> roots;
    for_each_root(program, [&](NodeId root, graph::Block) { roots.insert(root); });
    return roots;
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

  /// The slices of an operand of a reduction, along all its axes, in row-major order.
  std::vector<NodeId> terms_of(Node const& node, NodeId operand) {
    std::vector<NodeId> terms{operand};
    Shape const& shape = graph_[operand].shape;
    for (int axis = 0, gone = 0; axis < std::ssize(shape); ++axis) {
      if ((node.as<graph::Reduce>()->axes >> axis & 1) == 0) continue;
      for (NodeId const part : std::exchange(terms, {})) {
        for (Index k = 0; k < shape[axis]; ++k)
          terms.push_back(slicer_.slice(part, axis - gone, k, node.block));
      }
      ++gone;
    }
    return terms;
  }

  NodeId unroll(Node const& node) {
    if (needed_.contains(form_of(graph_, node))) return no_node;
    Reducer const reducer = node.as<graph::Reduce>()->reducer;
    std::vector<NodeId> const terms = terms_of(node, node.operands[0]);
    std::vector<NodeId> const seconds =
        node.operands.size() == 2 ? terms_of(node, node.operands[1]) : std::vector<NodeId>{};
    graph_.set_line(node.line);
    NodeId const result = reducer == Reducer::argmin || reducer == Reducer::argmax
                              ? locate(terms, seconds, reducer == Reducer::argmax)
                              : fold(node, terms, seconds);
    if (result != no_node && fits(cone_of({&result, 1}, node.block))) return result;
    needed_.insert(form_of(graph_, node));
    return no_node;
  }

  /// As the reducer would: from its identity, and a float32 sum in float32.
  NodeId fold(Node const& node, std::vector<NodeId> const& terms,
              std::vector<NodeId> const& factors) {
    Reducer const reducer = node.as<graph::Reduce>()->reducer;
    Operation const join = reducer == Reducer::sum       ? Operation::add
                           : reducer == Reducer::product ? Operation::multiply
                           : reducer == Reducer::minimum ? Operation::lower
                                                         : Operation::higher;
    Type const given = graph_[terms[0]].type;
    Type const type = reducer == Reducer::sum && is_float(given) ? given : node.type;
    // Only a sum of squares cannot be -0.0.
    NodeId result = reducer == Reducer::sum && terms != factors ? graph_.number(0, type) : no_node;
    for (std::size_t k = 0; k < terms.size(); ++k) {
      NodeId const term = graph_.cast(
          factors.empty() ? terms[k] : graph_.map(Operation::multiply, {terms[k], factors[k]}),
          type);
      result = result == no_node ? term : graph_.map(join, {result, term});
    }
    return graph_.cast(result, node.type);
  }

  /// The first of the extreme terms wins, so the labels must be numbers that rise.
  NodeId locate(std::vector<NodeId> const& terms, std::vector<NodeId> const& labels,
                bool greatest) {
    for (Index k = 0; k < std::ssize(labels); ++k) {
      if (graph_.value_of(graph_.source_of(labels[k])) != ops::Scalar::of(k)) return no_node;
    }
    NodeId best = terms[0];
    NodeId label = graph_.number(0, Type::int32);
    for (std::size_t k = 1; k < terms.size(); ++k) {
      NodeId const holds =
          graph_.map(Operation::less_equal,
                     greatest ? std::vector{terms[k], best} : std::vector{best, terms[k]});
      label = graph_.where(
          graph_.map(Operation::bitwise_or, {holds, graph_.map(Operation::isnan, {best})}), label,
          graph_.number(static_cast<double>(k), Type::int32));
      best = graph_.map(greatest ? Operation::higher : Operation::lower, {best, terms[k]});
    }
    return graph_.cast(label, Type::int64);
  }

  NodeId split(Node const& node) {
    graph::Reduce const reduce = *node.as<graph::Reduce>();
    Shape const& shape = graph_[node.operands[0]].shape;
    int const words = Total{reduce.reducer, graph_[node.operands[0]].type}.words();
    for (auto axis = static_cast<int>(shape.size()); axis-- > 0;) {
      if ((reduce.axes >> axis & 1) != 0 || shape[axis] < 2 ||
          shape[axis] * words > most_words_on_axes)
        continue;
      std::vector<std::vector<NodeId>> parts(shape[axis], node.operands);
      for (Index k = 0; k < shape[axis]; ++k) {
        for (NodeId& operand : parts[k]) operand = slicer_.slice(operand, axis, k, node.block);
      }
      if (share_enough(parts, node.block)) return stack(node, axis, parts);
    }
    return no_node;
  }

  bool share_enough(std::vector<std::vector<NodeId>> const& parts, graph::Block block) const {
    bool const is_large =
        element_count(graph_[parts[0][0]].shape) * std::ssize(parts) >= large_sweep;
    auto const work = [&](Cone const& cone) {
      return cone.cost + (is_large ? load_cost * cone.loads : 0);
    };
    std::vector<NodeId> all;
    int apart = 0;
    for (std::vector<NodeId> const& operands : parts) {
      all.insert(all.end(), operands.begin(), operands.end());
      apart += work(cone_of(operands, block));
    }
    Cone const together = cone_of(all, block);
    int const saved = apart - work(together);
    return fits(together) && 4 * saved >= apart && saved > (is_large ? 0 : 8 * std::ssize(parts));
  }

  /// Reduces each of the parts along `axis`, and puts the results side by side.
  NodeId stack(Node const& node, int axis, std::vector<std::vector<NodeId>> const& parts) {
    graph::Reduce reduce = *node.as<graph::Reduce>();
    unsigned const before = (1U << axis) - 1;
    int const kept = axis - std::popcount(reduce.axes & before);
    reduce.axes = (reduce.axes & before) | (reduce.axes >> 1 & ~before);
    Shape shape = node.shape;
    shape.erase(shape.begin() + kept);
    std::vector<graph::Coordinate> spread(shape.size());
    for (int own = 0; own < std::ssize(shape); ++own)
      spread[own] = {own < kept ? own : own + 1, 0, 1};

    graph_.set_line(node.line);
    NodeId const index = graph_.cast(graph_.coordinate(node.shape, kept), Type::int32);
    NodeId result = no_node;
    for (std::size_t k = 0; k < parts.size(); ++k) {
      NodeId const part =
          graph_.view(graph_.add(reduce, node.type, shape, parts[k]), node.shape, spread);
      NodeId const number = graph_.number(static_cast<double>(k), Type::int32);
      result =
          k == 0 ? part : graph_.where(graph_.map(Operation::equal, {index, number}), part, result);
    }
    return result;
  }

  Graph& graph_;
  Slicer slicer_;
  std::set<Form> needed_;  ///< Passes that there will be anyway.
};

}  // namespace

bool unroll_short_axes(Draft& draft) {
  Unroller unroller(draft.plan.program);
  return rewrite(draft.plan.program, [&](NodeId, NodeId id) { return unroller.replace(id); });
}

}  // namespace tally::plan::detail
