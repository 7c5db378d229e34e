#include <tally/plan/detail/rewrites/short_reductions.hpp>

#include <bit>

namespace tally::plan::detail {
namespace {

using graph::Reducer;
using ops::Operation;

constexpr Index most_terms = 16;

bool locates(Reducer reducer) { return reducer == Reducer::argmin || reducer == Reducer::argmax; }

/// As the reducer would: from its identity, and a float32 sum in float32.
NodeId fold(Graph& graph, Node const& node, std::vector<NodeId> const& terms,
            std::vector<NodeId> const& factors) {
  Reducer const reducer = node.as<graph::Reduce>()->reducer;
  Type const given = graph[terms[0]].type;
  Type const type = reducer == Reducer::sum && is_float(given) ? given : node.type;
  // Only a sum of squares cannot be -0.0.
  NodeId result = reducer == Reducer::sum && terms != factors ? graph.number(0, type) : no_node;
  for (std::size_t k = 0; k < terms.size(); ++k) {
    NodeId const term = graph.cast(
        factors.empty() ? terms[k] : graph.map(Operation::multiply, {terms[k], factors[k]}), type);
    result = result == no_node ? term : graph.map(join_of(reducer).value(), {result, term});
  }
  return graph.cast(result, node.type);
}

/// The first of the extreme terms wins, so the labels must be numbers that rise.
NodeId locate(Graph& graph, std::vector<NodeId> const& terms, std::vector<NodeId> const& labels,
              bool greatest) {
  for (Index k = 0; k < std::ssize(labels); ++k) {
    if (graph.value_of(graph.source_of(labels[k])) != ops::Scalar::of(k)) return no_node;
  }
  NodeId best = terms[0];
  NodeId label = graph.number(0, Type::int32);
  for (std::size_t k = 1; k < terms.size(); ++k) {
    NodeId const holds = graph.map(Operation::less_equal, greatest ? std::vector{terms[k], best}
                                                                   : std::vector{best, terms[k]});
    label =
        graph.where(graph.map(Operation::bitwise_or, {holds, graph.map(Operation::isnan, {best})}),
                    label, graph.number(static_cast<double>(k), Type::int32));
    best = graph.map(greatest ? Operation::higher : Operation::lower, {best, terms[k]});
  }
  return graph.cast(label, Type::int64);
}

}  // namespace

std::optional<Operation> join_of(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum: return Operation::add;
    case Reducer::product: return Operation::multiply;
    case Reducer::minimum: return Operation::lower;
    case Reducer::maximum: return Operation::higher;
    default: return std::nullopt;
  }
}

bool is_short(Graph const& graph, Node const& reduction) {
  graph::Reduce const& reduce = *reduction.as<graph::Reduce>();
  Index const outputs = element_count(reduction.shape);
  return reduce.word < 0 && (join_of(reduce.reducer) || locates(reduce.reducer)) && outputs > 0 &&
         element_count(graph[reduction.operands[0]].shape) / outputs <= most_terms;
}

NodeId unroll(Graph& graph, Slicer& slicer, Node const& reduction) {
  graph::Reduce const& reduce = *reduction.as<graph::Reduce>();
  std::array<std::vector<NodeId>, 2> terms;
  for (std::size_t k = 0; k < reduction.operands.size(); ++k)
    terms[k] = slicer.slices_along(reduction.operands[k], reduce.axes, reduction.block);
  graph.set_line(reduction.line);
  return locates(reduce.reducer)
             ? locate(graph, terms[0], terms[1], reduce.reducer == Reducer::argmax)
             : fold(graph, reduction, terms[0], terms[1]);
}

int kept_axis(graph::Reduce const& reduce, int axis) {
  return axis - std::popcount(reduce.axes & ((1U << axis) - 1));
}

std::vector<NodeId> reduce_slices(Graph& graph, Slicer& slicer, Node const& reduction, int axis) {
  graph::Reduce reduce = *reduction.as<graph::Reduce>();
  bool const is_kept = (reduce.axes >> axis & 1) == 0;
  Shape const shape = is_kept ? without(reduction.shape, kept_axis(reduce, axis)) : reduction.shape;
  unsigned const before = (1U << axis) - 1;
  reduce.axes = (reduce.axes & before) | (reduce.axes >> 1 & ~before);

  std::vector<NodeId> parts;
  for (Index k = 0; k < graph[reduction.operands[0]].shape[axis]; ++k) {
    std::vector<NodeId> operands = reduction.operands;
    for (NodeId& operand : operands) operand = slicer.slice(operand, axis, k, reduction.block);
    graph.set_line(reduction.line);
    parts.push_back(graph.add(reduce, reduction.type, shape, std::move(operands)));
  }
  return parts;
}

}  // namespace tally::plan::detail
