#pragma once

// The flat indices of a Gather or Scatter, taken apart into a coordinate for each axis of its
// table. That shows where `u[t % 3, 2:]` or `f[opposite]` reads, so that it can stay on its ranks.

#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/detail/ranks/splits.hpp>

namespace tally::plan::detail {

/// A coordinate in the table: a sum over the indices' own shape.
struct Digit {
  struct Term {
    NodeId node;
    std::vector<graph::Coordinate> coordinates;  ///< Of the view of it that has the indices' shape.
    Index factor;
  };

  Index offset = 0;
  std::vector<Index> steps;  ///< For each axis of the indices.
  std::vector<Term> terms;   ///< What is not linear.

  /// As a view's coordinate, if it is one that varies.
  std::optional<graph::Coordinate> as_coordinate() const;
};

/// Nothing unless it is certain, for the indices in a box, that no digit carries into the next.
std::optional<std::vector<Digit>> digits_of(Graph const& graph, Node const& node, Box const& box);

/// What the indices in each rank's box may reach of the table.
Split reach_of(Graph const& graph, std::span<Digit const> digits, Split const& indices,
               Shape const& table);

/// The axes of the table whose digits do not follow the indices' own coordinates.
unsigned picked_axes(Graph const& graph, std::span<Digit const> digits, Shape const& indices);

}  // namespace tally::plan::detail
