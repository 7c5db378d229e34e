#pragma once

// Arithmetic on the graph before the run, for the lengths and shapes that a program computes.

#include <tally/graph/program.hpp>

namespace tally::graph::detail {

/// The elements of an array that follows from constants and loaded arrays, unless it is large.
std::optional<std::vector<ops::Scalar>> fold_array(Program const& program, NodeId array);

/// An int64 scalar as a sum of nodes, each times a number. no_node stands for 1, and a bool for
/// whether it is true.
using Terms = std::map<NodeId, Index>;

/// Of `a - b`.
Terms difference(Graph const& graph, NodeId a, NodeId b);
std::optional<Index> constant_of(Terms const& terms);

/// A number that `a - b` cannot exceed, where that follows from their forms alone.
std::optional<Index> greatest_difference(Graph const& graph, NodeId a, NodeId b);

}  // namespace tally::graph::detail
