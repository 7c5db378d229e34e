#include <tally/plan/detail/rewrites/slicer.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

Shape without(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

}  // namespace

bool Slicer::stops_at(NodeId id, graph::Block block) const {
  Node const& node = graph_[id];
  if (node.is<graph::View>()) return false;
  return !node.is<graph::Map>() || is_copy(graph_, node) || whole_.contains(id) ||
         (node.block != block && !follows_from_coordinates(graph_, id));
}

NodeId Slicer::slice(NodeId id, int axis, Index index, graph::Block block) {
  Node const& node = graph_[id];
  if (node.is_scalar()) return id;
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
    return entry->second = graph_.view(id, shape, std::move(coordinates));
  }
  std::vector<NodeId> operands = node.operands;
  for (NodeId& operand : operands) operand = slice(operand, axis, index, block);
  graph_.set_line(node.line);
  return entry->second =
             graph_.broadcast(graph_.map(node.as<graph::Map>()->operation, operands), shape);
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
