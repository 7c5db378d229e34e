#pragma once

// Gives a rank its block of an array in another split. If most of that is on the rank already, it
// stays where it is, and only thin slabs beside it travel: a shift by one row is
//
//   where(row < 1, the neighbour's last row, a view of the rank's own block)
//
// A slab's elements are computed apart from the rest of their array, so they can leave before it.

#include <tally/plan/detail/ranks/rank_nodes.hpp>

namespace tally::plan::detail {

class Mover {
 public:
  /// Gives the block of a slab.
  using Fetch = std::function<NodeId(Split const&)>;

  Mover(graph::Program& program, RankNodes& nodes)
      : program_(program), graph_(program.graph), nodes_(nodes) {}

  /// `from` has each element on one rank. By default, slabs are sent when they are needed.
  NodeId move(NodeId block, Split const& from, Split const& to, Fetch const& fetch = {});
  /// Likewise, but all of it by one exchange.
  NodeId send(NodeId block, Split const& from, Split const& to);

 private:
  NodeId computed_apart(NodeId window);
  graph::SharedSplit share(Split const& split);

  graph::Program& program_;
  Graph& graph_;
  RankNodes& nodes_;
  std::map<Split, graph::SharedSplit> shared_;
};

}  // namespace tally::plan::detail
