#pragma once

#include <tally/graph/graph.hpp>
#include <tally/ranks/communicator.hpp>

namespace tally::engine {

/// The unfinished states of some Merge nodes, side by side in host memory, so that one collective
/// merges all with the kernels' own reducers.
class States {
 public:
  /// Makes room for this many values of a node. Returns its number here.
  int add(graph::Node const& merge, Index rows = 1);
  Index bytes() const { return bytes_; }
  /// Where the array of one word of an item's states begins.
  Index offset_of(int item, std::size_t word) const;

  /// Writes states that change nothing, for the results of which a rank has no terms.
  void clear(std::byte* own) const;
  /// All ranks make the call.
  void merge(ranks::Transport const& transport, std::byte const* own, std::byte* all) const;
  void finish(int item, std::byte const* all, std::byte* results) const;

 private:
  struct Item {
    graph::Merge const* merge;
    Index offset, count;
  };

  std::vector<Item> items_;
  Index bytes_ = 0;
};

}  // namespace tally::engine
