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
  /// Likewise, but it gives only the elements at these coordinates, which lie in the boxes of `to`.
  NodeId gather(NodeId block, Split const& from, Split const& to,
                std::span<NodeId const> coordinates);
  /// Gives the block of `to` by one exchange.
  NodeId send(NodeId block, Split const& from, Split const& to);

 private:
  /// How elements are taken from a piece, and whether they lie before some faces in the block
  /// wanted.
  struct Reader {
    std::function<NodeId(NodeId, Split const&)> take;
    std::function<NodeId(int, std::vector<Leeway> const&)> is_before;
  };

  NodeId assemble(NodeId block, Split const& from, Split const& to, Fetch const& fetch,
                  Reader const& reader);
  NodeId computed_apart(NodeId window);
  graph::SharedSplit share(Split const& split);

  graph::Program& program_;
  Graph& graph_;
  RankNodes& nodes_;
  std::map<Split, graph::SharedSplit> shared_;
};

}  // namespace tally::plan::detail
