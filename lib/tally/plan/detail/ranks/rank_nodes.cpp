#include <tally/plan/detail/ranks/rank_nodes.hpp>

#include <tally/plan/plan.hpp>

#include <numeric>
#include <utility>

namespace tally::plan::detail {
namespace {

using graph::Reducer;
using ops::Operation;

/// `f(part)` for each rank that has anything, and `otherwise` for the others.
template <class F>
std::vector<Leeway> of_parts(Split const& split, F const& f, Leeway otherwise = {}) {
  std::vector<Leeway> leeways;
  for (Split::Part const& part : split.parts)
    leeways.push_back(part.box.is_empty() ? otherwise : Leeway::exactly(f(part)));
  return leeways;
}

}  // namespace

std::optional<Index> common_value(std::span<Leeway const> leeways) {
  Leeway all;
  for (auto const& [least, most] : leeways)
    all = {std::max(all.least, least), std::min(all.most, most)};
  return all.least <= all.most ? std::optional(std::clamp<Index>(0, all.least, all.most))
                               : std::nullopt;
}

NodeId RankNodes::add_input(Index value) {
  io::Array array = io::Array::of(std::vector{value});
  array.shape = {};
  program_.inputs.push_back({"rank", io::make_source(std::move(array))});
  return graph_.add(graph::Input{static_cast<int>(program_.inputs.size()) - 1}, Type::int64, {});
}

NodeId RankNodes::number(std::vector<Leeway> const& leeways) {
  if (auto const value = common_value(leeways)) return graph_.argument(*value);
  std::vector<Index> values;
  values.reserve(leeways.size());
  for (Leeway const& own : leeways) values.push_back(*common_value({&own, 1}));
  auto const [entry, is_new] = numbers_.try_emplace(values);
  if (is_new) entry->second = add_input(values[options_.rank.index]);
  return entry->second;
}

NodeId RankNodes::is_before(Shape const& block, int axis, std::vector<Leeway> const& bounds) {
  bool const narrows = options_.narrows_positions() && block[axis] < ops::greatest<std::int32_t>();
  Type const type = narrows ? Type::int32 : Type::int64;
  return graph_.map(Operation::less, {graph_.cast(graph_.coordinate(block, axis), type),
                                      graph_.cast(number(bounds), type)});
}

NodeId RankNodes::add_multiple(NodeId sum, NodeId count, NodeId each) {
  return graph_.map(Operation::add, {sum, graph_.map(Operation::multiply, {count, each})});
}

// The layout of a host program's array may differ between ranks.
NodeId RankNodes::stride_of(NodeId block, int axis) {
  Node const& node = graph_[block];
  Index const stride = strides_in_memory(program_, node)[axis];
  return is_given(node) && is_strided(node) ? add_input(stride) : graph_.argument(stride);
}

NodeId RankNodes::positions(Split const& split) {
  std::vector<Index> const strides = strides_of(split.whole), own = strides_of(split.block);
  NodeId index = graph_.position(split.block);
  for (int axis = 0; axis < std::ssize(strides); ++axis) {
    if (strides[axis] != own[axis])
      index = add_multiple(index, graph_.coordinate(split.block, axis),
                           graph_.argument(strides[axis] - own[axis]));
  }
  auto const first = [&](Split::Part const& part) {
    return std::inner_product(strides.begin(), strides.end(), part.origin.begin(), Index{0});
  };
  return graph_.map(Operation::add, {index, number(of_parts(split, first))});
}

// It is a view if the blocks lie alike on all ranks, and otherwise a gather.
NodeId RankNodes::window(NodeId block, Split const& from, Split const& to) {
  std::vector<std::vector<Leeway>> shifts(to.whole.size(), std::vector<Leeway>(to.ranks()));
  std::vector<graph::Coordinate> coordinates;
  Shape distinct = to.block;
  for (int axis = 0; axis < std::ssize(shifts); ++axis) {
    for (int rank = 0; rank < to.ranks() && from.block[axis] > 1; ++rank) {
      Split::Part const &held = from.parts[rank], &wanted = to.parts[rank];
      if (meet(held.box, wanted.box))
        shifts[axis][rank] = Leeway::exactly(wanted.origin[axis] - held.origin[axis]);
    }
    if (from.block[axis] == 1) distinct[axis] = 1;
    if (auto const shift = common_value(shifts[axis]))
      coordinates.push_back({axis, *shift, from.block[axis] == 1 ? 0 : 1});
  }
  if (coordinates.size() == shifts.size()) return graph_.view(block, to.block, coordinates);
  NodeId index = graph_.broadcast(graph_.number(0, Type::int64), distinct);
  for (int axis = 0; axis < std::ssize(shifts); ++axis) {
    if (from.block[axis] == 1) continue;
    NodeId const at =
        graph_.map(Operation::add, {graph_.coordinate(distinct, axis), number(shifts[axis])});
    index = add_multiple(index, at, stride_of(block, axis));
  }
  return graph_.broadcast(graph_.gather(block, index), to.block);
}

NodeId RankNodes::without_padding(NodeId block, Split const& split, unsigned axes, NodeId neutral) {
  Leeway if_empty{.most = 0};  // One axis is enough to leave a rank nothing.
  for (int axis = 0; axis < std::ssize(split.block); ++axis) {
    if ((axes >> axis & 1) == 0) continue;
    Index const extent = split.block[axis];
    auto const firsts =
        of_parts(split, [&](auto& part) { return part.box.first[axis] - part.origin[axis]; });
    auto const ends = of_parts(
        split, [&](auto& part) { return part.box.end[axis] - part.origin[axis]; },
        std::exchange(if_empty, {}));
    if (common_value(firsts) != 0)
      block = graph_.where(is_before(split.block, axis, firsts), neutral, block);
    if (common_value(ends) != extent)
      block = graph_.where(is_before(split.block, axis, ends), block, neutral);
  }
  return block;
}

NodeId RankNodes::merge(graph::Reduce reduce, Node const& like, std::vector<NodeId> const& operands,
                        graph::SharedSplit const& results) {
  std::vector<NodeId> words;
  for (reduce.word = 0; reduce.word < Total{reduce.reducer}.words(); ++reduce.word)
    words.push_back(
        graph_.add(reduce, Type::int64, results ? results->block : like.shape, operands));
  return graph_.add(graph::Merge{reduce.reducer, graph_[operands[0]].type, results}, like.type,
                    like.shape, std::move(words));
}

std::pair<NodeId, NodeId> RankNodes::locate(NodeId block, Split const& split, NodeId indices) {
  auto const map = [&](Operation operation, NodeId a, NodeId b) {
    return graph_.map(operation, {a, b});
  };
  std::vector<NodeId> coordinates;
  NodeId is_own = graph_.number(1, Type::boolean);
  for (int axis = 0; axis < std::ssize(split.whole); ++axis) {
    NodeId at =
        map(Operation::floor_divide, indices, graph_.argument(strides_of(split.whole)[axis]));
    if (axis > 0) at = map(Operation::remainder, at, graph_.argument(split.whole[axis]));
    if (axis == 0 || split.divides(axis)) {
      NodeId const first =
          number(of_parts(split, [&](auto& part) { return part.box.first[axis]; }));
      NodeId const end =
          number(of_parts(split, [&](auto& part) { return part.box.end[axis]; }, {.most = 0}));
      is_own = map(Operation::bitwise_and, is_own,
                   map(Operation::bitwise_and, map(Operation::less_equal, first, at),
                       map(Operation::less, at, end)));
    }
    coordinates.push_back(at);
  }
  return {is_own, indices_in(block, split, coordinates)};
}

NodeId RankNodes::origin_of(Split const& split, int axis) {
  return number(of_parts(split, [&](auto& part) { return part.origin[axis]; }));
}

NodeId RankNodes::from_origin(NodeId coordinate, Split const& split, int axis) {
  return split.divides(axis) ? graph_.map(Operation::subtract, {coordinate, origin_of(split, axis)})
                             : coordinate;
}

NodeId RankNodes::coordinate_in_whole(Split const& split, int axis) {
  NodeId const own = graph_.coordinate(split.block, axis);
  return split.divides(axis) ? graph_.map(Operation::add, {own, origin_of(split, axis)}) : own;
}

NodeId RankNodes::indices_in(NodeId block, Split const& split,
                             std::span<NodeId const> coordinates) {
  NodeId index = graph_.number(0, Type::int64);
  for (int axis = 0; axis < std::ssize(coordinates); ++axis)
    index =
        add_multiple(index, from_origin(coordinates[axis], split, axis), stride_of(block, axis));
  return index;
}

// The rank that has an element offers it, and the others offer the least value.
NodeId RankNodes::offer(NodeId block, Split const& split, NodeId indices) {
  indices = graph_.map(Operation::maximum, {indices, graph_.argument(0)});
  indices =
      graph_.map(Operation::minimum, {indices, graph_.argument(element_count(split.whole) - 1)});
  auto const [is_own, own] = locate(block, split, indices);
  NodeId const offered = graph_.where(is_own, graph_.gather(block, own),
                                      graph_.constant(ops::least(graph_[block].type)));
  return merge({Reducer::maximum, 0}, graph_[offered], {offered});
}

NodeId RankNodes::differs(NodeId scalar) {
  auto const varies = [&](NodeId x) {
    return graph_.map(Operation::less, {merge({Reducer::minimum, 0}, graph_[x], {x}),
                                        merge({Reducer::maximum, 0}, graph_[x], {x})});
  };
  if (!is_float(graph_[scalar].type)) return varies(graph_.cast(scalar, Type::int64));
  NodeId const is_nan = graph_.cast(graph_.map(Operation::isnan, {scalar}), Type::int64);
  return graph_.map(Operation::bitwise_or, {varies(scalar), varies(is_nan)});
}

}  // namespace tally::plan::detail
