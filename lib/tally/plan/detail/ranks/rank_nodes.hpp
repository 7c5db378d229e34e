#pragma once

// The nodes that relate one rank's part of an array to the whole.

#include <tally/graph/program.hpp>
#include <tally/plan/detail/passes/element_work.hpp>

namespace tally::plan::detail {

class RankNodes {
 public:
  RankNodes(graph::Program& program, int rank)
      : program_(program), graph_(program.graph), rank_(rank) {}

  /// The row-major index in the whole array of each element of this rank's part.
  NodeId positions(Shape const& shape, graph::Split const& split);

  /// This rank's part of an array that it has whole.
  NodeId part_of(NodeId array, graph::Split const& split);

  /// A Reduce or Bins over the split axis, given the parts of its operands.
  NodeId merge(Node const& node, graph::Split const& split, std::vector<NodeId> operands);

  /// The distinct elements of a view of a split array, given that array's part.
  NodeId pick(Node const& view, graph::Split const& split, NodeId part);

 private:
  struct RowNodes {
    NodeId first, count;
  };

  RowNodes own_rows(graph::Split const& split);
  NodeId add_multiple(NodeId sum, NodeId count, Index each);
  NodeId merge_states(graph::Reduce reduce, Node const& like, std::vector<NodeId> const& operands);
  void leave_out_padding(Node const& node, graph::Split const& split,
                         std::vector<NodeId>& operands);

  graph::Program& program_;
  Graph& graph_;
  int rank_;
  std::map<Index, RowNodes> rows_;  ///< By the extent that is split.
};

}  // namespace tally::plan::detail
