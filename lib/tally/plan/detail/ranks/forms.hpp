#pragma once

// The splits of one program. Arrays of the same extent, or nearly, are cut in the same places, so
// that they can meet without moving.

#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/detail/ranks/splits.hpp>
#include <tally/plan/options.hpp>

namespace tally::plan::detail {

/// How the ranks hold an array. Null stands for whole, on every one.
using Form = graph::SharedSplit;

/// An axis this short holds components, and is split only if no other is longer.
inline constexpr Index short_extent = 32;

class Forms {
 public:
  Forms(graph::Program const& program, std::span<NodeId const> live, Rank const& rank);

  bool is_large(Shape const& shape) const {
    return element_count(shape) >= std::max<Index>(rank_.split_from, 2);
  }

  /// The one form of this split.
  Form form_of(Split split);
  /// Splits that differ only in their padding would store an array twice.
  Form first_with_its_boxes(Split split);

  /// For an array that nothing ties to a split.
  Form usual(Shape const& shape);
  Form along(Shape const& shape, int axis);
  /// A file is read by rows, which begin each rank's block.
  Form as_read(Shape const& shape);

 private:
  void add_host_splits(graph::Program const& program);
  void add_reshape_cuts(std::span<NodeId const> live);
  void add_picked_axes(Node const& node);

  Graph const& graph_;
  Rank rank_;
  std::map<Split, Form> forms_;
  std::map<std::pair<Shape, std::vector<Box>>, Form> by_boxes_;
  std::vector<Form> host_splits_;
  std::map<Shape, unsigned> picked_;  ///< The axes of tables along which an index picks rows.
  std::map<Index, Split> cuts_;       ///< Of each extent that has been split.
};

}  // namespace tally::plan::detail
