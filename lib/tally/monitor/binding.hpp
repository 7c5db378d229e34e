#pragma once

// A View, and its place among those of other ranks.

#include <tally/ops/types.hpp>

#include <string>
#include <variant>
#include <vector>

namespace tally::monitor {

/// A View, without its type.
struct Binding {
  void const* data;
  Storage storage;
  int rank;
  Index extents[max_rank], strides[max_rank];
};

/// The ghost cells at the two ends of an axis.
struct GhostWidth {
  GhostWidth(Index both) : before(both), after(both) {}
  GhostWidth(Index at_start, Index at_end) : before(at_start), after(at_end) {}

  Index before, after;

  bool operator==(GhostWidth const&) const = default;
};

/// A rank's part of a grid. The deck sees the grid, which the ranks' interiors must tile.
struct Box {
  /// Where the interior begins in the grid, along each axis. If it is empty, the interiors follow
  /// each other along the first axis, in the order of the ranks.
  std::vector<Index> first = {};
  /// For each axis, or empty if there are none. Ghost cells are never read.
  std::vector<GhostWidth> ghosts = {};

  bool operator==(Box const&) const = default;
};

/// An axis whose extent may change between steps. Views that give it one name have one extent.
struct Varying {
  std::string name;
  int axis = 0;
  /// The most that this rank expects, if it knows. Outgrowing the room costs a new plan.
  Index room = 0;

  bool operator==(Varying const&) const = default;
};

using Placement = std::variant<std::monostate, Box, Varying>;

}  // namespace tally::monitor
