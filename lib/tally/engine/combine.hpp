#pragma once

// Makes one result of what each rank has, on the host and in the order of the ranks.

#include <tally/graph/graph.hpp>

namespace tally::engine {

/// The same array from each rank, `stride` bytes apart.
struct Shares {
  std::byte const* first;
  Index stride;
};

/// Writes an array of this shape from its parts.
void join(graph::Split const& split, Shape const& shape, Type type, Shares parts, std::byte* out);

/// Writes the value of a Merge or a Join, given its operands.
void combine(graph::Node const& node, std::span<Shares const> operands, int ranks, std::byte* out);

}  // namespace tally::engine
