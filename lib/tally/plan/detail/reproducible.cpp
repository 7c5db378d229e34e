#include <tally/error.hpp>
#include <tally/kernels/binned_sum.hpp>
#include <tally/plan/detail/rewrite.hpp>
#include <tally/plan/plan.hpp>

#include <fmt/core.h>

namespace tally::plan {
namespace detail {
namespace {

NodeId sum_in_bins(Graph& graph, NodeId terms, unsigned axes) {
  return graph.reduce(graph::Reducer::binned_sum, {graph.cast(terms, Type::float64)}, axes);
}

/// One pass finds the mean, and a second the distances from it. Their sum would be zero but for
/// the rounding of the mean, and so corrects for it.
NodeId deviations_in_two_passes(Graph& graph, Node const& node) {
  using ops::Operation;
  NodeId const values = node.operands[0], mask = node.operands[1];
  Shape const& shape = graph[values].shape;
  unsigned const axes = node.as<graph::Reduce>()->axes;
  auto const sum = [&](NodeId terms) {
    return sum_in_bins(graph, graph.where(mask, terms, graph.number(0, Type::float64)), axes);
  };
  NodeId const selected =
      graph.cast(graph.reduce(graph::Reducer::sum, {mask}, axes), Type::float64);
  NodeId const count = graph.map(Operation::maximum, {selected, graph.number(1, Type::float64)});

  std::vector<graph::Coordinate> kept;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if ((axes >> axis & 1) == 0) kept.push_back({axis, 0, 1});
  }
  NodeId const mean = graph.map(Operation::divide, {sum(values), count});
  NodeId const distance = graph.map(Operation::subtract, {values, graph.view(mean, shape, kept)});
  NodeId const drift = sum(distance);
  NodeId const correction =
      graph.map(Operation::multiply, {drift, graph.map(Operation::divide, {drift, count})});
  NodeId const squares = sum(graph.map(Operation::multiply, {distance, distance}));
  return graph.map(Operation::maximum, {graph.map(Operation::subtract, {squares, correction}),
                                        graph.number(0, Type::float64)});
}

/// What a node does that no order of summation makes the same everywhere, or nothing.
std::string unportable_part(Node const& node) {
  if (!is_float(node.type)) return {};
  if (auto const* map = node.as<graph::Map>()) {
    ops::Signature const& signature = ops::signature(map->operation);
    return signature.cost >= ops::library_cost ? signature.name : "";
  }
  if (auto const* random = node.as<graph::Random>()) return random->normal ? "normal" : "";
  if (auto const* reduce = node.as<graph::Reduce>())
    return reduce->reducer == graph::Reducer::product ? "prod" : "";
  return node.is<graph::Scan>() ? "cumsum" : node.is<graph::Product>() ? "@" : "";
}

}  // namespace

void make_reproducible(graph::Program& program) {
  Graph& graph = program.graph;
  rewrite(program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    auto const* reduce = node.as<graph::Reduce>();
    if (reduce == nullptr || !needs_binned_sums(reduce->reducer, node.type)) return id;
    if (element_count(graph[node.operands[0]].shape) /
            std::max<Index>(element_count(node.shape), 1) >
        kernels::BinnedSum::most_terms) {
      throw DeckError(
          program.diagnostic(node.line, fmt::format("a reproducible sum has a limit of {} terms",
                                                    kernels::BinnedSum::most_terms)));
    }
    return reduce->reducer == graph::Reducer::deviations
               ? deviations_in_two_passes(graph, node)
               : sum_in_bins(graph, node.operands[0], reduce->axes);
  });
}

}  // namespace detail

std::map<int, std::string> irreproducible_lines(graph::Program const& program) {
  std::map<int, std::string> lines;
  for (graph::NodeId const id : live_nodes(program)) {
    if (std::string part = detail::unportable_part(program.graph[id]); !part.empty())
      lines.emplace(program.graph[id].line, std::move(part));
  }
  return lines;
}

}  // namespace tally::plan
