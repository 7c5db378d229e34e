#pragma once

#include <tally/plan/detail/passes/element_work.hpp>

#include <map>

namespace tally::plan::detail {

inline Shape without(Shape shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

/// Arrays of one shape, side by side along a new axis.
NodeId stack(Graph& graph, std::span<NodeId const> parts, int axis);

/// Takes one index along an axis of a node, by doing the node's work on slices of its operands. So
/// the slices of `d / norm[:, None]` share `norm`, and those of a stack are its parts.
class Slicer {
 public:
  /// It does not look inside the `whole` nodes, which will be in memory anyway.
  explicit Slicer(Graph& graph, std::unordered_set<NodeId> whole = {})
      : graph_(graph), whole_(std::move(whole)) {}

  void keep_whole(NodeId id) { whole_.insert(id); }
  /// Makes it look inside a node even for a user in a later block.
  void open(NodeId id) { open_.insert(id); }
  /// Tells it the elements of a vector.
  void learn(NodeId id, std::span<NodeId const> elements);
  /// Whether slices for a user in `block` stop at a node.
  bool stops_at(NodeId id, graph::Block block) const;
  /// The result lacks the axis.
  NodeId slice(NodeId id, int axis, Index index, graph::Block block);
  /// All of them, in order.
  std::vector<NodeId> slices(NodeId id, int axis, graph::Block block);
  /// Those along all of `axes`, in row-major order.
  std::vector<NodeId> slices_along(NodeId id, unsigned axes, graph::Block block);

 private:
  NodeId slice_view(Node const& view, int axis, Index index, graph::Block block);

  Graph& graph_;
  std::unordered_set<NodeId> whole_, open_;
  std::map<std::tuple<NodeId, int, Index, graph::Block>, NodeId> made_;
};

}  // namespace tally::plan::detail
