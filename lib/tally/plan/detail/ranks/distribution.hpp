#pragma once

// Along which axis each array is split among ranks, and what its operands must then be.

#include <tally/graph/program.hpp>
#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/options.hpp>

namespace tally::plan::detail {

/// How a rank holds an array: its part along the axis of this number, or `whole`.
using Form = int;
inline constexpr Form whole = max_rank;

class Distribution {
 public:
  Distribution(graph::Program const& program, std::span<NodeId const> live, Rank const& rank);

  /// The form in which a node is made without an exchange, or after its Merge.
  Form home(NodeId id) const { return facts_[id].home; }
  /// The same, but split too if the nodes are large and any rank can compute any part of them.
  Form cheapest(std::span<NodeId const> alike) const;
  /// Whether a node is split, and too large to be put together for the asking.
  bool is_spread(NodeId id) const;
  /// Whether a node is a view of a few elements of such an array, which every rank then gets.
  bool picks(NodeId id) const;

  /// The forms of the operands from which a node's part along an axis follows, if there are any.
  std::optional<std::vector<Form>> operand_forms(NodeId id, Form axis) const;

  graph::Split split(Shape const& shape, Form axis) const;

 private:
  struct Facts {
    Form home = whole;
    Index weight = 0;       ///< Elements of the split array that decides `home`.
    bool anchored = false;  ///< Whether it follows from a large array that each rank has whole.
  };

  bool is_large(Shape const& shape) const { return element_count(shape) >= rank_.split_from; }
  /// The axis to split a large array along.
  Form first_long_axis(Shape const& shape) const;
  void add_host_cut(graph::Feed const& feed);
  void add_reshape_cuts(std::span<NodeId const> live);
  /// The axis of `to` whose parts hold the same elements as those of an axis of `from`.
  Form through_reshape(Shape const& from, Shape const& to, Form axis) const;
  Facts deduce(Node const& node) const;
  Facts combine(std::span<NodeId const> alike) const;
  Form home_of_source(Node const& node) const;

  graph::Program const& program_;
  Graph const& graph_;
  Rank rank_;
  std::vector<Facts> facts_;
  std::map<Index, std::vector<Index>> cuts_;  ///< The starts of extents that are not split evenly.
  std::map<Index, std::string> host_names_;   ///< A View for each extent that the host has split.
};

}  // namespace tally::plan::detail
