#pragma once

#include <tally/io/source.hpp>

#include <algorithm>

namespace tally::graph {

/// How one axis of an array is shared among ranks. Each holds a `block` of rows, the last of which
/// may be padding, so that all have the same shapes and so the same plan.
struct Split {
  int axis = 0;
  std::vector<Index> starts;  ///< Each rank's first row, and then the axis's extent.

  /// Blocks of one size, until the rows run out.
  static Split evenly(int axis, Index extent, int ranks) {
    Split split{axis};
    Index const block = (extent + ranks - 1) / ranks;
    for (int rank = 0; rank <= ranks; ++rank)
      split.starts.push_back(std::min(rank * block, extent));
    return split;
  }

  int ranks() const { return static_cast<int>(starts.size()) - 1; }
  io::Rows rows(int rank) const { return {starts[rank], starts[rank + 1] - starts[rank]}; }

  Index block() const {
    Index most = 0;
    for (int rank = 0; rank < ranks(); ++rank) most = std::max(most, rows(rank).count);
    return most;
  }
  bool is_padded() const { return block() * ranks() != starts.back(); }

  Shape part_of(Shape whole) const {
    whole[axis] = block();
    return whole;
  }
  Shape whole_of(Shape part) const {
    part[axis] = starts.back();
    return part;
  }

  bool operator==(Split const&) const = default;
};

}  // namespace tally::graph
