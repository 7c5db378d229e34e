#pragma once

// A node's cone is what a kernel evaluates to get one of its elements: all that lies between it and
// the arrays in memory.

#include <tally/graph/program.hpp>
#include <tally/graph/queries.hpp>

#include <functional>
#include <unordered_set>

namespace tally::plan::detail {

using graph::Graph;
using graph::no_node;
using graph::Node;
using graph::NodeId;
using graph::squeeze;

constexpr int most_cone_nodes = 400;    ///< Bounds compile time, and the planner's recursion.
constexpr int most_cone_loads = 32;     ///< Bounds registers.
constexpr int most_words_on_axes = 12;  ///< Of the totals of a pass that has many outputs.
constexpr int repeat_cost = 8;  ///< Work that may be repeated under a broadcast or in a stencil.

constexpr int random_cost(bool normal) { return normal ? 80 : 30; }

/// Whether a node's elements are known only when a whole kernel has finished.
bool is_barrier(Node const& node);
/// Whether a node is made from whole buffers, by a library or by an exchange.
bool is_call(Node const& node);
/// Whether a node is an array in memory, or a part of random numbers, whose order may not be
/// row-major.
bool is_strided(Node const& node);
/// Whether a node is there only to give its operand's values a buffer.
bool is_copy(Graph const& graph, Node const& node);
/// Whether a node is a short formula of coordinates and constants, such as the mask of a slice.
bool follows_from_coordinates(Graph const& graph, NodeId id);
/// A node's shape, with extent 1 along the axes that it is a broadcast over.
Shape distinct_shape(Node const& node);
/// The distances between a node's elements in its buffer.
std::vector<Index> strides_in_memory(graph::Program const& program, Node const& node);

struct Leaf {
  NodeId node;
  bool aligned;  ///< Whether each element of the root reads only its own counterpart.
};

/// Nodes, each as seen through one chain of views.
using Sightings = std::unordered_set<std::uint64_t>;

struct Cone {
  Sightings sightings;
  std::vector<Leaf> leaves;
  std::vector<NodeId> views;
  std::vector<int> lines;
  int cost = 0;     ///< Of the work on arrays; that on scalars is done once.
  int loads = 0;    ///< Of arrays.
  int scalars = 0;  ///< Computed ones that work on arrays reads: each takes a register.
  Index leaf_bytes = 0;
  bool has_view = false;

  int size() const { return static_cast<int>(sightings.size()); }
};

struct ConeLimits {
  Sightings const* known = nullptr;  ///< Left out, with all that lies below them.
  int size = 1 << 30;                ///< The walk gives up past this many nodes.
};

/// The cone of `roots`, down to barriers, given nodes and those that are `stored`.
Cone measure(Graph const& graph, std::span<NodeId const> roots,
             std::function<bool(NodeId)> const& stored, ConeLimits const& limits = {});

}  // namespace tally::plan::detail
