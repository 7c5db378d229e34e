#pragma once

// Short lists of numbers in a deck, such as a lattice's weights or its opposite directions, are
// inputs like any other array. Here they become constants again, a component at a time.

#include <tally/plan/detail/rewrites/slicer.hpp>

namespace tally::plan::detail {

inline constexpr Index most_components = 12;

/// A Slicer whose slices of such lists, and of arithmetic on them, are constants.
class ListSlicer : public Slicer {
 public:
  explicit ListSlicer(graph::Program& program) : Slicer(program.graph), program_(program) {}

  /// It must be shown each node before that node's users.
  void show(NodeId id);

 private:
  graph::Program& program_;
  std::unordered_set<NodeId> of_lists_;
};

/// A gather that only takes whole slices along one axis, as `f[:, :, opposite]` does.
struct Take {
  int axis;
  std::vector<Index> picks;
};

std::unordered_map<NodeId, Take> find_takes(graph::Program& program, std::span<NodeId const> nodes);

}  // namespace tally::plan::detail
