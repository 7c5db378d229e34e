#include <tally/error.hpp>
#include <tally/formulas/symbol.hpp>
#include <tally/formulas/variance.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <fmt/core.h>

namespace tally::plan {
namespace detail {
namespace {

NodeId sum_in_bins(Graph& graph, NodeId terms, unsigned axes) {
  return graph.reduce(graph::Reducer::binned_sum, {graph.cast(terms, Type::float64)}, axes);
}

NodeId deviations_in_two_passes(Graph& graph, Node const& node) {
  using Symbol = formulas::Symbol<Graph>;
  Symbol const values{graph, node.operands[0]}, mask{graph, node.operands[1]};
  Shape const& shape = graph[values.id].shape;
  unsigned const axes = node.as<graph::Reduce>()->axes;
  auto const sum = [&](Symbol terms) {
    return Symbol{graph, sum_in_bins(graph, where(mask, terms, 0).id, axes)};
  };
  Symbol const selected{graph, graph.reduce(graph::Reducer::sum, {mask.id}, axes)};
  Symbol const count = maximum(selected.as(Type::float64), 1);

  std::vector<graph::Coordinate> kept;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if ((axes >> axis & 1) == 0) kept.push_back({axis, 0, 1});
  }
  Symbol const mean{graph, graph.view((sum(values) / count).id, shape, kept)};
  Symbol const distance = distance_from(values, mean);
  Symbol const drift = sum(distance);
  return without_drift(sum(distance * distance), drift, count).id;
}

/// Memory bounds such a product, so it costs no more in bins than other sums do.
bool is_skinny_product(Graph const& graph, Node const& node) {
  constexpr Index most_lines = 16;
  if (!node.is<graph::Product>() || node.operands.size() != 2 || element_count(node.shape) == 0)
    return false;
  Index const m = node.shape[0], k = graph[node.operands[0]].shape[1];
  return std::min(m, element_count(node.shape) / m) <= most_lines && k > 0 &&
         k <= kernels::BinnedSum::most_terms;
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
  if (auto const* library = node.as<graph::Library>())
    return library->routine == ops::Routine::argsort ? "" : name_of(library->routine);
  return node.is<graph::Scan>() ? "cumsum" : node.is<graph::Product>() ? "@" : "";
}

}  // namespace

bool make_reproducible(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Graph& graph = program.graph;
  return draft.plan.options.reproducible && rewrite(program, [&](NodeId, NodeId id) {
           Node const& node = graph[id];
           auto const* reduce = node.as<graph::Reduce>();
           if (reduce == nullptr || !needs_binned_sums(reduce->reducer, node.type)) return id;
           if (element_count(graph[node.operands[0]].shape) /
                   std::max<Index>(element_count(node.shape), 1) >
               kernels::BinnedSum::most_terms) {
             throw DeckError(program.diagnostic(
                 node.line, fmt::format("a reproducible sum has a limit of {} terms",
                                        kernels::BinnedSum::most_terms)));
           }
           return reduce->reducer == graph::Reducer::deviations
                      ? deviations_in_two_passes(graph, node)
                      : sum_in_bins(graph, node.operands[0], reduce->axes);
         });
}

void make_products_reproducible(Plan& plan) {
  Graph& graph = plan.program.graph;
  rewrite(plan.program, [&](NodeId, NodeId id) {
    return is_skinny_product(graph, graph[id]) ? sum_of_products(graph, graph[id], plan.options)
                                               : id;
  });
}

}  // namespace detail

std::map<int, std::string> irreproducible_lines(graph::Program const& program) {
  std::map<int, std::string> lines;
  for (graph::NodeId const id : live_nodes(program)) {
    if (detail::is_skinny_product(program.graph, program.graph[id])) continue;
    if (std::string part = detail::unportable_part(program.graph[id]); !part.empty())
      lines.emplace(program.graph[id].line, std::move(part));
  }
  return lines;
}

}  // namespace tally::plan
