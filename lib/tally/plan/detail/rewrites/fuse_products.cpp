// A library's product pays where each element is used very many times. Any other is bound by
// memory, and as a sum of products it is a sweep like the rest: it reads a transpose where it lies,
// and takes in the work before and after it.

#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr Index skinny = 16;
constexpr Index few_columns = 2;
constexpr Index long_sum = 1024;

bool is_transpose(Graph const& graph, Node const& node) {
  auto const* view = node.as<graph::View>();
  return view != nullptr &&
         view->coordinates == std::vector<graph::Coordinate>{{1, 0, 1}, {0, 0, 1}} &&
         Shape{node.shape[1], node.shape[0]} == graph[node.operands[0]].shape;
}

/// A sweep has each load serve only a few terms, so with more than a few columns it pays only if it
/// spares memory an array: a result of short sums, or a factor that is cheap to compute.
bool suits_sweep(Graph const& graph, Node const& product, Options const& options) {
  Index const m = product.shape[0], n = element_count(product.shape) / m;
  Index const k = graph[product.operands[0]].shape[1];
  // Kernels' product with a vector gives each sum a team, which beats a GPU's interpreter on long
  // ones.
  if (std::min(m, n) == 1) return !options.has_few_registers() || k < long_sum;
  if (options.interpreted) return false;
  Node const& large = graph[graph.source_of(product.operands[m > n ? 0 : 1])];
  bool const is_computed = large.is<graph::Map>() && large.block == product.block;
  // Between two wide factors, each term of a GPU's sweep takes two loads.
  bool const is_short =
      k <= (options.machine.gpu && std::min(m, n) > 4 * skinny ? skinny / 2 : skinny);
  return is_short || std::min(m, n) <= (is_computed || !options.machine.gpu ? skinny : few_columns);
}

/// A library reads a transpose where it lies, if that is a plain buffer.
NodeId without_transposes(graph::Program& program, NodeId id) {
  Graph& graph = program.graph;
  Node const& node = graph[id];
  graph::Product kind;
  std::vector<NodeId> operands = node.operands;
  for (int k = 0; k < 2; ++k) {
    Node const& operand = graph[operands[k]];
    if (!is_transpose(graph, operand) || !suits_call(program, graph[operand.operands[0]])) continue;
    operands[k] = operand.operands[0];
    (k == 0 ? kind.transposes_left : kind.transposes_right) = true;
  }
  return graph.add(kind, node.type, node.shape, std::move(operands));
}

}  // namespace

// Its first two axes are those of the left factor before any transpose, so that it can share a
// pass with other work on that matrix.
NodeId sum_of_products(Graph& graph, Node const& product, Options const& options) {
  NodeId left = product.operands[0];
  NodeId right = product.operands[1];
  Index const m = graph[left].shape[0], k = graph[left].shape[1];
  bool const is_transposed = is_transpose(graph, graph[left]);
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
  if (!options.reproducible && options.has(Optimisation::contract_products) && k > 1)
    return graph.cast(graph.add(sum, Type::float64, product.shape, {left, right}), product.type);
  NodeId const terms = graph.map(ops::Operation::multiply, {left, right});
  return graph.cast(
      options.reproducible
          ? graph.reduce(graph::Reducer::binned_sum, {graph.cast(terms, Type::float64)}, sum.axes)
          : graph.reduce(sum.reducer, {terms}, sum.axes),
      product.type);
}

bool fuse_products(Draft& draft) {
  Options const& options = draft.plan.options;
  Graph& graph = draft.plan.program.graph;
  return rewrite(draft.plan.program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    if (!node.is<graph::Product>() || node.operands.size() != 2) return id;
    // The reproducible mode has made its sweeps already.
    if (options.reproducible || !suits_sweep(graph, node, options))
      return without_transposes(draft.plan.program, id);
    return sum_of_products(graph, node, options);
  });
}

}  // namespace tally::plan::detail
