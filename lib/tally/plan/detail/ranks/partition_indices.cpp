// The part of `partition` for elements that indices choose.

#include <tally/plan/detail/ranks/partition.hpp>

namespace tally::plan::detail {

std::vector<NodeId> Partition::make_digits(std::span<Digit const> digits, Split const& split) {
  std::vector<NodeId> coordinates;
  for (auto const& [offset, steps, terms] : digits) {
    NodeId sum = graph_.argument(offset);
    auto const add = [&](NodeId term, Index factor) {
      sum = nodes_.add_multiple(
          sum, term, factor == 1 ? graph_.number(1, Type::int64) : graph_.argument(factor));
    };
    for (auto const& [node, at, factor] : terms) {
      Node const view{graph::View{at}, Type::int64, split.whole, {node}, 0, graph_[node].line};
      add(make_view(view, split), factor);
    }
    for (int axis = 0; axis < std::ssize(steps); ++axis) {
      if (steps[axis] != 0) add(nodes_.coordinate_in_whole(split, axis), steps[axis]);
    }
    coordinates.push_back(graph_.broadcast(sum, split.block));
  }
  return coordinates;
}

NodeId Partition::make_gather(Node const& node, Form const& form) {
  NodeId const table = node.operands[0];
  auto const digits = distribution_.local_digits(node, *form);
  if (!digits) {
    NodeId const whole = made(table, nullptr);
    return graph_.gather(whole, made(node.operands[1], form));
  }
  Form const& home = distribution_.home(table);
  NodeId const block = made(table, home);
  std::vector<NodeId> coordinates = make_digits(*digits, *form);
  graph_.set_line(node.line);
  if (home->divides(0)) {  // A block's own ends are not those that an index is clamped to.
    NodeId const low = graph_.map(ops::Operation::maximum, {coordinates[0], graph_.argument(0)});
    coordinates[0] =
        graph_.map(ops::Operation::minimum, {low, graph_.argument(home->whole[0] - 1)});
  }
  return mover_.gather(block, *home, reach_of(graph_, *digits, *form, home->whole), coordinates);
}

// If the part is a slice along the divided axes, each rank gets the values that land in its box.
// Otherwise it gets all, and leaves out the others'.
NodeId Partition::make_scatter(Node const& node, Form const& form) {
  NodeId const block = made(node.operands[0], form), guard = made(node.operands[3], nullptr);
  Shape const& shape = graph_[node.operands[1]].shape;
  auto const digits =
      element_count(shape) > 0 ? digits_of(graph_, node, Box::all_of(shape)) : std::nullopt;
  std::vector<graph::Coordinate> places;
  for (int axis = 0; digits && axis < std::ssize(*digits); ++axis) {
    auto const own = (*digits)[axis].as_coordinate();
    if (own || !form->divides(axis)) places.push_back(own.value_or(graph::Coordinate{-1, 0, 0}));
  }
  Form const part = digits && places.size() == digits->size()
                        ? forms_.form_of(preimage_of(shape, places, *form))
                        : nullptr;
  NodeId const values =
      made(node.operands[2], graph_[node.operands[2]].is_scalar() ? nullptr : part);
  NodeId const none = graph_.number(-1, Type::int64);
  NodeId indices = no_node;
  if (part) {
    indices = nodes_.without_padding(nodes_.indices_in(block, *form, make_digits(*digits, *part)),
                                     *part, ~0U, none);
  } else {
    auto const [is_own, own] = nodes_.locate(block, *form, made(node.operands[1], nullptr));
    indices = graph_.where(is_own, own, none);
  }
  graph_.set_line(node.line);
  return graph_.add(node.kind, node.type, form->block, {block, indices, values, guard});
}

NodeId Partition::make_offer(Node const& node) {
  NodeId const operand = node.operands[0];
  Form const& home = distribution_.home(operand);
  NodeId const block = made(operand, home);
  NodeId const indices = node.is<graph::Gather>()
                             ? made(node.operands[1], nullptr)
                             : graph_.view(graph_.position(home->whole), distinct_shape(node),
                                           node.as<graph::View>()->coordinates);
  graph_.set_line(node.line);
  return graph_.broadcast(nodes_.offer(block, *home, indices), node.shape);
}

NodeId Partition::make_stretch_of_bins(Node const& node, Split const& split) {
  std::vector<NodeId> operands = operands_in(node, nullptr);
  operands[0] = nodes_.from_origin(graph_.cast(operands[0], Type::int64), split, 0);
  return graph_.add(node.kind, node.type, split.block, std::move(operands));
}

}  // namespace tally::plan::detail
