// A library's product pays where each element is used very many times. Any other is bound by
// memory, and as a sum of products it is a sweep like the rest: it reads a transpose where it lies,
// and takes in the work before and after it.

#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr Index skinny = 16;
/// Kokkos Kernels' own product gives each team a block of the result, so it needs a large one.
constexpr Index least_side = 128, least_outputs = Index{1} << 18;

bool suits_library(Index m, Index k, Index n, Options const& options) {
  if (std::min({m, k, n}) <= skinny) return false;
  return options.has_vendor_products || (std::min(m, n) >= least_side && m * n >= least_outputs);
}

/// Its first two axes are those of the left factor before any transpose, so that it can share a
/// pass with other work on that matrix.
NodeId sum_of_products(Graph& graph, Node const& product, bool contracts) {
  NodeId left = product.operands[0];
  NodeId right = product.operands[1];
  Index const m = graph[left].shape[0], k = graph[left].shape[1];
  auto const* view = graph[left].as<graph::View>();
  bool const is_transposed =
      view != nullptr && view->coordinates.size() == 2 && view->coordinates[0].axis == 1;
  int const summed = is_transposed ? 0 : 1;
  Shape shape = is_transposed ? Shape{k, m} : Shape{m, k};
  std::vector<graph::Coordinate> of_right{{summed, 0, 1}};
  if (product.shape.size() == 2) {
    Index const n = product.shape[1];
    shape.push_back(n);
    of_right.push_back({2, 0, 1});
    // Each of a few columns meets every long row, so it had better lie as those do.
    if (!is_transposed && n <= most_words_on_axes && k > skinny && m > 8 * k) {
      right = graph.copy(graph.view(right, {n, k}, {{1, 0, 1}, {0, 0, 1}}));
      std::swap(of_right[0], of_right[1]);
    }
  }
  left = graph.view(left, shape, {{1 - summed, 0, 1}, {summed, 0, 1}});
  right = graph.view(right, shape, of_right);
  graph::Reduce const sum{graph::Reducer::sum, 1U << summed};
  return graph.cast(
      contracts && k > 1
          ? graph.add(sum, Type::float64, product.shape, {left, right})
          : graph.reduce(sum.reducer, {graph.map(ops::Operation::multiply, {left, right})},
                         sum.axes),
      product.type);
}

}  // namespace

bool fuse_products(Draft& draft) {
  Options const& options = draft.plan.options;
  Graph& graph = draft.plan.program.graph;
  return rewrite(draft.plan.program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    if (!node.is<graph::Product>() || node.operands.size() != 2) return id;
    Shape const& left = graph[node.operands[0]].shape;
    if (suits_library(left[0], left[1], element_count(node.shape) / left[0], options)) return id;
    return sum_of_products(graph, node, options.has(Optimisation::contract_products));
  });
}

}  // namespace tally::plan::detail
