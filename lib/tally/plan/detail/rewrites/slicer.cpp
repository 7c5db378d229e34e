#include <tally/plan/detail/rewrites/slicer.hpp>

#include <algorithm>
#include <utility>

namespace tally::plan::detail {

NodeId stack(Graph& graph, std::span<NodeId const> parts, int axis) {
  Shape shape = graph[parts[0]].shape;
  std::vector<graph::Coordinate> spread(shape.size());
  for (int own = 0; own < std::ssize(shape); ++own)
    spread[own] = {own < axis ? own : own + 1, 0, 1};
  shape.insert(shape.begin() + axis, std::ssize(parts));
  NodeId const index = graph.cast(graph.coordinate(shape, axis), Type::int32);
  NodeId result = graph.view(parts[0], shape, spread);
  for (std::size_t k = 1; k < parts.size(); ++k) {
    NodeId const number = graph.number(static_cast<double>(k), Type::int32);
    result = graph.where(graph.map(ops::Operation::equal, {index, number}),
                         graph.view(parts[k], shape, spread), result);
  }
  return result;
}

void Slicer::learn(NodeId id, std::span<NodeId const> elements) {
  open(id);
  for (Index k = 0; k < std::ssize(elements); ++k)
    made_[{id, 0, k, graph_[id].block}] = elements[k];
}

bool Slicer::stops_at(NodeId id, graph::Block block) const {
  Node const& node = graph_[id];
  if (node.is<graph::View>()) return false;
  return !node.is<graph::Map>() || is_copy(graph_, node) || whole_.contains(id) ||
         (node.block != block && !follows_from_coordinates(graph_, id));
}

NodeId Slicer::slice(NodeId id, int axis, Index index, graph::Block block) {
  Node const& node = graph_[id];
  if (node.is_scalar()) return id;
  if (open_.contains(id)) block = node.block;
  auto const [entry, is_new] = made_.try_emplace({id, axis, index, block});
  if (!is_new) return entry->second;
  if (node.is<graph::View>()) return entry->second = slice_view(node, axis, index, block);
  if (node.is<graph::Position>() && node.shape.size() == 1)
    return entry->second = graph_.constant(ops::Scalar::of(index));

  Shape const shape = without(node.shape, axis);
  if (stops_at(id, block)) {
    std::vector<graph::Coordinate> coordinates(shape.size());
    for (int own = 0; own < std::ssize(shape); ++own) coordinates[own] = {own, 0, 1};
    coordinates.insert(coordinates.begin() + axis, {-1, index, 0});
    // Random numbers come in blocks of neighbours, which each slice would draw again.
    bool const is_drawn = node.is<graph::Random>() && axis == std::ssize(shape);
    return entry->second =
               graph_.view(is_drawn ? graph_.copy(id) : id, shape, std::move(coordinates));
  }
  std::vector<NodeId> operands = node.operands;
  // The slice of a stack needs only one of its parts.
  if (node.is_map(ops::Operation::where)) {
    NodeId const condition = graph_.source_of(slice(operands[0], axis, index, block));
    if (auto const known = graph_.value_of(condition)) {
      NodeId const part = slice(operands[known->as<bool>() ? 1 : 2], axis, index, block);
      return entry->second = graph_.broadcast(part, shape);
    }
  }
  for (NodeId& operand : operands) operand = slice(operand, axis, index, block);
  graph_.set_line(node.line);
  return entry->second =
             graph_.broadcast(graph_.map(node.as<graph::Map>()->operation, operands), shape);
}

std::vector<NodeId> Slicer::slices(NodeId id, int axis, graph::Block block) {
  std::vector<NodeId> parts;
  for (Index k = 0; k < graph_[id].shape[axis]; ++k) parts.push_back(slice(id, axis, k, block));
  return parts;
}

std::vector<NodeId> Slicer::slices_along(NodeId id, unsigned axes, graph::Block block) {
  std::vector<NodeId> parts{id};
  for (int axis = 0, gone = 0; axis < std::ssize(graph_[id].shape); ++axis) {
    if ((axes >> axis & 1) == 0) continue;
    for (NodeId const part : std::exchange(parts, {}))
      std::ranges::copy(slices(part, axis - gone, block), std::back_inserter(parts));
    ++gone;
  }
  return parts;
}

NodeId Slicer::slice_view(Node const& view, int axis, Index index, graph::Block block) {
  NodeId source = view.operands[0];
  std::vector<graph::Coordinate> coordinates = view.as<graph::View>()->coordinates;
  for (auto k = static_cast<int>(coordinates.size()); k-- > 0;) {
    auto& [own, start, step] = coordinates[k];
    if (own != axis) {
      own -= own > axis ? 1 : 0;
    } else if (Index const extent = graph_[source].shape[k]; extent == 0) {
      return graph_.broadcast(graph_.number(0, view.type), without(view.shape, axis));
    } else {
      // Where a view overhangs, any element will do.
      source = slice(source, k, std::clamp<Index>(start + step * index, 0, extent - 1), block);
      coordinates.erase(coordinates.begin() + k);
    }
  }
  return graph_.view(source, without(view.shape, axis), std::move(coordinates));
}

}  // namespace tally::plan::detail
