// The part of `partition` for work that a library does on whole blocks.

#include <tally/plan/detail/ranks/partition.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

/// The columns that each rank's rows of a matrix have entries in. For a banded one, they are the
/// rank's own and a halo.
Split columns_of(io::SparseMatrix const& matrix, Split const& rows) {
  std::vector<Box> boxes;
  for (auto const& [origin, box] : rows.parts) {
    std::span const columns(matrix.column_indices.begin() + matrix.row_starts[box.first[0]],
                            matrix.column_indices.begin() + matrix.row_starts[box.end[0]]);
    boxes.push_back(columns.empty()
                        ? Box{{0}, {0}}
                        : Box{{std::ranges::min(columns)}, {Index{std::ranges::max(columns)} + 1}});
  }
  Split split = Split::of_boxes({matrix.columns}, std::move(boxes));
  // The same boxes, in blocks that lie as the rows' do, if that takes little more room.
  Split beside = split;
  for (int rank = 0; rank < rows.ranks(); ++rank)
    beside.parts[rank].origin = rows.parts[rank].origin;
  beside = fitted(std::move(beside));
  if (2 * split.block[0] > matrix.columns + rows.block[0] && beside.block[0] >= matrix.columns)
    return Split::everywhere({matrix.columns}, rows.ranks());
  return beside.block[0] <= 2 * split.block[0] ? beside : split;
}

io::SparseMatrix part_of(io::SparseMatrix const& matrix, Split const& rows, Split const& columns,
                         int rank) {
  auto const& [origin, box] = rows.parts[rank];
  io::SparseMatrix part{.rows = rows.block[0], .columns = columns.block[0], .file = matrix.file};
  std::int32_t const first = matrix.row_starts[box.first[0]];
  for (Index row = 0; row <= part.rows; ++row)
    part.row_starts.push_back(
        matrix.row_starts[std::clamp(origin[0] + row, box.first[0], box.end[0])] - first);
  for (Index entry = first; entry < first + part.row_starts.back(); ++entry) {
    part.column_indices.push_back(
        static_cast<std::int32_t>(matrix.column_indices[entry] - columns.parts[rank].origin[0]));
    part.values.push_back(matrix.values[entry]);
  }
  // The choice of engine looks at the size, and must be the same on all ranks.
  for (auto const& other : rows.parts) {
    std::size_t const entries =
        matrix.row_starts[other.box.end[0]] - matrix.row_starts[other.box.first[0]];
    part.values.resize(std::max(part.values.size(), entries));
  }
  return part;
}

}  // namespace

NodeId Partition::for_call(NodeId operand) {
  return suits_call(program_, graph_[operand]) ? operand : graph_.copy(operand);
}

NodeId Partition::make_call(NodeId id) {
  Node const& node = graph_[id];
  Form const& home = distribution_.home(id);
  if (node.is<graph::Scan>()) return make_scan(node, home);
  if (node.is<graph::Product>())
    return node.operands.size() == 2 ? make_product(node, *distribution_.terms(id))
                                     : make_sparse_product(node, *home);
  return graph_.add(node.kind, node.type, home->block, {for_call(operands_in(node, home)[0])});
}

NodeId Partition::make_product(Node const& node, Split const& terms) {
  ProductAxes const axes(node);
  bool const is_shared = terms.divides(1);
  std::vector<NodeId> factors;
  for (std::size_t k = 0; k < 2; ++k) {
    Split const split =
        on_axes(terms, graph_[node.operands[k]].shape, k == 0 ? axes.left : axes.right);
    NodeId factor = made(node.operands[k], divides_any(split) ? forms_.form_of(split) : nullptr);
    graph_.set_line(node.line);
    if (is_shared)
      factor = nodes_.without_padding(factor, split, k == 0 ? 2 : 1, graph_.number(0, node.type));
    factors.push_back(for_call(factor));
  }
  Split const results = on_axes(terms, node.shape, axes.result);
  NodeId const product = graph_.add(node.kind, node.type, results.block, std::move(factors));
  if (!is_shared) return product;
  graph::Merge const sum{graph::Reducer::sum, Type::float64,
                         divides_any(results) ? forms_.form_of(results) : nullptr};
  return graph_.cast(
      graph_.add(sum, Type::float64, node.shape, {graph_.cast(product, Type::float64)}), node.type);
}

NodeId Partition::make_sparse_product(Node const& node, Split const& split) {
  std::vector<int> sources(node.shape.size(), -1);
  sources.back() = 0;
  auto const matrix = program_.matrices[node.as<graph::Product>()->sparse];
  Split const rows = on_axes(split, {matrix->rows}, {static_cast<int>(sources.size()) - 1});
  Split const columns = columns_of(*matrix, rows);
  auto const [entry, is_new] =
      matrices_.try_emplace({matrix.get(), rows}, static_cast<int>(program_.matrices.size()));
  if (is_new)
    program_.matrices.push_back(std::make_shared<io::SparseMatrix const>(
        part_of(*matrix, rows, columns, plan_.options.rank.index)));
  NodeId const factor = node.operands[0];
  NodeId const block =
      made(factor, forms_.form_of(on_axes(columns, graph_[factor].shape, sources)));
  graph_.set_line(node.line);
  return graph_.add(graph::Product{entry->second}, node.type, split.block, {for_call(block)});
}

NodeId Partition::make_scan(Node const& node, Form const& form) {
  int const axis = node.as<graph::Scan>()->axis;
  NodeId terms = operands_in(node, form)[0];
  bool const is_shared = form->divides(axis);
  if (is_shared)
    terms = nodes_.without_padding(terms, *form, 1U << axis, graph_.number(0, node.type));
  NodeId const sums = graph_.add(node.kind, node.type, form->block, {for_call(terms)});
  if (!is_shared) return sums;

  Shape shape = form->block;
  std::vector<graph::Coordinate> last(shape.size());
  for (int own = 0; own < std::ssize(shape); ++own)
    last[own] = {own, own == axis ? shape[axis] - 1 : 0, 1};
  shape[axis] = 1;
  NodeId const before = graph_.add(graph::Merge{graph::Reducer::sum, node.type, nullptr, true},
                                   node.type, shape, {graph_.view(sums, shape, std::move(last))});
  return graph_.map(ops::Operation::add, {before, sums});
}

}  // namespace tally::plan::detail
