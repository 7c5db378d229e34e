#include <tally/plan/detail/ranks/rank_nodes.hpp>

#include <tally/plan/plan.hpp>

namespace tally::plan::detail {

using graph::Reducer;
using ops::Operation;

RankNodes::RowNodes RankNodes::own_rows(graph::Split const& split) {
  auto const input = [&](Index value) {
    io::Array array = io::Array::of(std::vector{value});
    array.shape = {};
    program_.inputs.push_back({"rows", io::make_source(std::move(array))});
    return graph_.add(graph::Input{static_cast<int>(program_.inputs.size()) - 1}, Type::int64, {});
  };
  auto const [entry, is_new] = rows_.try_emplace(split.starts.back());
  if (io::Rows const rows = split.rows(rank_); is_new)
    entry->second = {input(rows.first), input(rows.count)};
  return entry->second;
}

NodeId RankNodes::add_multiple(NodeId sum, NodeId count, Index each) {
  return graph_.map(Operation::add,
                    {sum, graph_.map(Operation::multiply, {count, graph_.argument(each)})});
}

NodeId RankNodes::positions(Shape const& shape, graph::Split const& split) {
  Shape const part = split.part_of(shape);
  NodeId index = graph_.position(part);
  for (int axis = 0; axis < split.axis; ++axis) {
    index = add_multiple(index, graph_.coordinate(part, axis),
                         strides_of(shape)[axis] - strides_of(part)[axis]);
  }
  return add_multiple(index, own_rows(split).first, strides_of(shape)[split.axis]);
}

NodeId RankNodes::part_of(NodeId array, graph::Split const& split) {
  // A gather stores what it reads, so a broadcast is left until after it.
  Shape const shape = distinct_shape(graph_[array]);
  std::vector<graph::Coordinate> same(shape.size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) same[axis] = {axis, 0, 1};
  NodeId distinct = graph_.view(array, shape, std::move(same));
  if (shape[split.axis] > 1) distinct = graph_.gather(distinct, positions(shape, split));
  return graph_.broadcast(distinct, split.part_of(graph_[array].shape));
}

/// Puts terms that change nothing in the rows that this rank does not have.
void RankNodes::leave_out_padding(Node const& node, graph::Split const& split,
                                  std::vector<NodeId>& operands) {
  Type const index = split.block() < ops::greatest<std::int32_t>() ? Type::int32 : Type::int64;
  NodeId const row = graph_.coordinate(graph_[operands[0]].shape, split.axis);
  NodeId const is_real = graph_.map(
      Operation::less, {graph_.cast(row, index), graph_.cast(own_rows(split).count, index)});
  auto const* reduce = node.as<graph::Reduce>();
  for (std::size_t k = 0; k < (reduce != nullptr ? operands.size() : 1); ++k) {
    Type const type = graph_[operands[k]].type;
    operands[k] = graph_.where(is_real, operands[k],
                               reduce != nullptr ? graph_.neutral_term(reduce->reducer, type, k)
                                                 : graph_.number(-1, type));
  }
}

NodeId RankNodes::merge_states(graph::Reduce reduce, Node const& like,
                               std::vector<NodeId> const& operands) {
  std::vector<NodeId> words;
  for (reduce.word = 0; reduce.word < Total{reduce.reducer}.words(); ++reduce.word)
    words.push_back(graph_.add(reduce, Type::int64, like.shape, operands));
  return graph_.add(graph::Merge{reduce.reducer, graph_[operands[0]].type}, like.type, like.shape,
                    std::move(words));
}

NodeId RankNodes::merge(Node const& node, graph::Split const& split, std::vector<NodeId> operands) {
  if (split.is_padded()) leave_out_padding(node, split, operands);
  auto const* bins = node.as<graph::Bins>();
  if (bins == nullptr) return merge_states(*node.as<graph::Reduce>(), node, operands);
  Reducer const reducer =
      bins->binning == graph::Binning::greatest ? Reducer::maximum : Reducer::sum;
  return graph_.add(graph::Merge{reducer, node.type}, node.type, node.shape,
                    {graph_.add(node.kind, node.type, node.shape, std::move(operands))});
}

// The rank that has an element offers it, and the others offer the least value.
NodeId RankNodes::pick(Node const& view, graph::Split const& split, NodeId part) {
  Shape const shape = distinct_shape(view);
  std::vector<Index> const strides = strides_in_memory(program_, graph_[part]);
  RowNodes const rows = own_rows(split);
  NodeId index = graph_.broadcast(graph_.argument(0), shape);
  NodeId is_own = no_node;
  int source = 0;
  for (auto const& [axis, start, step] : view.as<graph::View>()->coordinates) {
    NodeId at = graph_.argument(start);
    if (axis >= 0) at = add_multiple(at, graph_.coordinate(shape, axis), step);
    if (source == split.axis) {
      at = graph_.map(Operation::subtract, {at, rows.first});
      is_own = graph_.map(Operation::bitwise_and,
                          {graph_.map(Operation::less_equal, {graph_.argument(0), at}),
                           graph_.map(Operation::less, {at, rows.count})});
    }
    index = add_multiple(index, at, strides[source++]);
  }
  NodeId const offer =
      graph_.where(is_own, graph_.gather(part, index), graph_.constant(ops::least(view.type)));
  return merge_states({Reducer::maximum, 0}, graph_[offer], {offer});
}

}  // namespace tally::plan::detail
