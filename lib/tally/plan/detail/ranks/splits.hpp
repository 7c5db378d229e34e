#pragma once

// What becomes of a split under a view, a reshape or a reduction.

#include <tally/graph/graph.hpp>

namespace tally::plan::detail {

using graph::Box;
using graph::Split;

/// Whether two boxes share an element. It is quick, since every rank's is tried with every other's.
bool meet(Box const& a, Box const& b);
bool divides_any(Split const& split, unsigned axes = ~0U);
bool has_any(Split const& split);
/// Whether each rank's box lies within the one that it has of `held`.
bool lies_within(Split const& split, Split const& held);
/// Whether extents differ only as those of a grid and its interior, or its faces, do.
bool are_near(Index a, Index b);

int first_long_axis(Shape const& shape);
/// The numbers below `rank` whose bits are not in `axes`.
std::vector<int> axes_outside(unsigned axes, std::size_t rank);
/// For `on_axes`: the place in `axes` of each number below `rank`, or -1.
std::vector<int> places_of(std::vector<int> const& axes, std::size_t rank);

/// The same boxes in the least block, with all origins moved alike.
Split fitted(Split split);
/// The same blocks, but with only what lies in a box.
Split narrowed(Split split, Box const& box);
/// The split of a slightly larger or smaller array around the same centre.
Split resized(Split const& split, Shape const& whole);
/// The split of an array whose axes are those of the given numbers, or for -1, are not divided.
Split on_axes(Split const& split, Shape const& whole, std::vector<int> const& sources);
/// The split in which each rank's block of a reshaped array is its block reshaped, if there is one.
std::optional<Split> reshaped(Split const& split, Shape const& whole);

/// Where a view's elements are nearest to their operand's. Each is on one rank. A shift keeps its
/// operand's split, so that a stencil's terms all have the same.
Split split_of_view(graph::Node const& view, Split const& operand);

/// Gives each rank the elements of an array whose places in another, by a view's coordinates, it
/// has.
Split preimage_of(Shape const& shape, std::vector<graph::Coordinate> const& coordinates,
                  Split const& operand);

/// What each rank needs of a view's operand, and the view that it then takes of that.
struct Image {
  Split split;
  std::vector<graph::Coordinate> coordinates;
};

/// If it takes most of one of the axes in `may_widen`, it takes all, so that views share images.
Image image_of(graph::Node const& view, Split const& split, Shape const& operand,
               unsigned may_widen);

}  // namespace tally::plan::detail
