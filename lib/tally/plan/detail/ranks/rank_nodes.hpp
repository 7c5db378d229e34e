#pragma once

// The nodes that relate one rank's block of an array to the whole. What differs between ranks is
// data, not constants that might fold, so every rank gets the same passes and the same exchanges.

#include <tally/graph/program.hpp>
#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/detail/ranks/splits.hpp>
#include <tally/plan/options.hpp>

namespace tally::plan::detail {

/// The values of an integer that would do on one rank.
struct Leeway {
  Index least = -max_elements, most = max_elements;

  static Leeway exactly(Index value) { return {value, value}; }
};

/// One that does on all ranks, as near to 0 as can be.
std::optional<Index> common_value(std::span<Leeway const> leeways);

class RankNodes {
 public:
  RankNodes(graph::Program& program, Options const& options)
      : program_(program), graph_(program.graph), options_(options) {}

  /// An int64 scalar: a constant, if one does on all ranks.
  NodeId number(std::vector<Leeway> const& leeways);
  /// Whether each element of a block has a coordinate less than such a number.
  NodeId is_before(Shape const& block, int axis, std::vector<Leeway> const& bounds);

  /// The row-major index in the whole array of each element of this rank's block.
  NodeId positions(Split const& split);
  /// What a rank has of `to` in its block of `from`, each element in its place. Any other is
  /// unspecified.
  NodeId window(NodeId block, Split const& from, Split const& to);
  /// Puts `neutral` in the padding along some axes, and everywhere on a rank that has nothing.
  NodeId without_padding(NodeId block, Split const& split, unsigned axes, NodeId neutral);

  /// For some row-major indices of an array, whether this rank has each, and where in its block.
  std::pair<NodeId, NodeId> locate(NodeId block, Split const& split, NodeId indices);
  /// The indices in a block of the elements with these coordinates in the whole.
  NodeId indices_in(NodeId block, Split const& split, std::span<NodeId const> coordinates);
  /// A coordinate in the whole as one in this rank's block, and the reverse for each element of
  /// that.
  NodeId from_origin(NodeId coordinate, Split const& split, int axis);
  NodeId coordinate_in_whole(Split const& split, int axis);
  /// `sum + count * each`.
  NodeId add_multiple(NodeId sum, NodeId count, NodeId each);

  /// A reduction of every rank's operands. With `results`, each has only a box of those.
  NodeId merge(graph::Reduce reduce, Node const& like, std::vector<NodeId> const& operands,
               graph::SharedSplit const& results = {});
  /// The elements of a split array at some row-major indices, which all ranks have.
  NodeId offer(NodeId block, Split const& split, NodeId indices);
  /// Whether the ranks differ in a scalar.
  NodeId differs(NodeId scalar);

 private:
  NodeId add_input(Index value);
  NodeId origin_of(Split const& split, int axis);
  /// The distance between neighbours along an axis of a block, in its buffer.
  NodeId stride_of(NodeId block, int axis);

  graph::Program& program_;
  Graph& graph_;
  Options const& options_;
  std::map<std::vector<Index>, NodeId> numbers_;  ///< By their values on all ranks.
};

}  // namespace tally::plan::detail
