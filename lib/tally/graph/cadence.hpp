#pragma once

#include <tally/graph/graph.hpp>

namespace tally::graph {

/// Whether a value is arithmetic on constants and one loop's `counter`.
bool follows_from(Graph const& graph, NodeId value, NodeId counter);

/// The iterations in which a guard holds. It depends on the index alone, so the host can tell.
class Cadence {
 public:
  Cadence(Graph const& graph, NodeId guard);

  bool holds(Index iteration) const;
  void extend(Index iterations);
  /// How many of the first `iterations` have a row. The cadence must have been extended that far.
  Index rows(Index iterations) const;
  Index iteration(Index row) const { return nodes_.empty() ? row : held_[row - forgotten_]; }

  /// Counts the rows under a guard from this iteration on, as if none had come before.
  void start_at(Index iteration) { known_ = iteration; }
  /// Frees the memory of the rows before an iteration. Nothing may be asked of them again.
  void forget_before(Index iteration);

 private:
  struct Step {
    Node const* node;
    std::vector<std::size_t> operands;
  };

  std::vector<Step> nodes_;
  mutable std::vector<ops::Scalar> values_;  ///< Of the nodes, while `holds` works.
  std::vector<Index> held_;
  Index known_ = 0, forgotten_ = 0;
};

}  // namespace tally::graph
