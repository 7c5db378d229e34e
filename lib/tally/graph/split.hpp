#pragma once

// How an array is shared among ranks. Each has a box of it, in a block whose shape is the same on
// all, so that all have the same plan. What a block holds outside its box is unspecified.

#include <tally/io/source.hpp>

#include <functional>

namespace tally::graph {

/// The elements from `first` up to `end` along each axis.
struct Box {
  std::vector<Index> first, end;

  static Box all_of(Shape const& shape) { return {std::vector<Index>(shape.size()), shape}; }

  Shape shape() const;
  Index size() const;
  bool is_empty() const { return size() == 0; }

  auto operator<=>(Box const&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

Box intersect(Box a, Box const& b);
/// The least box that holds both.
Box enclose(Box a, Box const& b);

struct Split {
  struct Part {
    std::vector<Index> origin;  ///< Where the block's first element is, perhaps outside the array.
    Box box;

    auto operator<=>(Part const&) const = default;  // NOLINT(modernize-use-nullptr): as above
  };

  Shape whole, block;
  std::vector<Part> parts;  ///< By rank.

  /// Each block starts where its box does.
  static Split of_boxes(Shape whole, std::vector<Box> boxes);
  /// Boxes of one size along an axis, until that runs out.
  static Split evenly(Shape const& whole, int axis, int ranks);
  /// Every rank has all of the array.
  static Split everywhere(Shape const& whole, int ranks);

  int ranks() const { return static_cast<int>(parts.size()); }
  /// False if each rank that has anything has all of this axis, and no padding along it.
  bool divides(int axis) const;
  /// Whether all ranks have the same box.
  bool is_repeated() const;
  /// Of a split along the first axis alone.
  io::Rows rows(int rank) const;
  /// Where in a rank's block an element of the array is.
  Index offset_of(int rank, std::vector<Index> const& coordinates) const;

  /// Calls `f(in_whole, in_block, count)` for each stretch of a rank's box that lies between two
  /// row-major positions of the array, in order.
  void for_each_run(int rank, Index first, Index end,
                    std::function<void(Index, Index, Index)> const& f) const;

  auto operator<=>(Split const&) const = default;  // NOLINT(modernize-use-nullptr): as above
};

/// As nodes hold one. The planner makes each only once, so they compare by address.
using SharedSplit = std::shared_ptr<Split const>;

}  // namespace tally::graph
