#pragma once

// The typed array graph. It has few kinds of node: everything else in the language is built from
// them. Nodes never change, operands come before their users, and equal nodes are one node.

#include <tally/graph/split.hpp>
#include <tally/kernels/reductions.hpp>
#include <tally/ops/routines.hpp>
#include <tally/ops/scalar.hpp>
#include <tally/ops/shape.hpp>

#include <deque>
#include <unordered_map>
#include <variant>

namespace tally::graph {

using Reducer = kernels::Reduction;
using NodeId = int;
inline constexpr NodeId no_node = -1;

/// A stretch of a region with no loop in it. Blocks are numbered in the order of the deck's text,
/// so a value can first be made in the latest of its operands' blocks.
using Block = int;

/// A scalar. One that follows from a parameter or an extent is not `literal`: it reaches compiled
/// kernels as an argument, so that changing it compiles nothing.
struct Constant {
  ops::Scalar value;
  bool literal;
  bool operator==(Constant const&) const = default;
};

/// The number of iterations that a loop has finished: an int64 scalar.
struct Counter {
  Block block;  ///< The loop's first.
  Index count;  ///< It is less than this.
  bool operator==(Counter const&) const = default;
};

/// Each element's row-major index, as an int64.
struct Position {
  bool operator==(Position const&) const = default;
};

/// Floats, uniform in [0, 1) or standard normal. Operands: the seed, and the tick (0 outside a
/// loop, 1 in its first iteration), both int64 scalars.
struct Random {
  bool normal;
  int call;           ///< Which random call of the deck, in the order of its text.
  SharedSplit split;  ///< If it is one rank's part of a larger array.
  bool operator==(Random const&) const = default;
};

/// One of Program::inputs. With an operand, the frame of that number.
struct Input {
  int input;
  Block block = 0;       ///< An external array changes, so there is a node for each time.
  bool strided = false;  ///< Whether its elements may lie otherwise than in row-major order.
  bool operator==(Input const&) const = default;
};

/// A variable as an iteration finds it. Loop::carries says how it starts and changes.
struct Carried {
  Block block;  ///< The loop's first.
  int variable;
  bool operator==(Carried const&) const = default;
};

/// After a loop, the value that the operand had in its last iteration.
struct Final {
  Block block;           ///< That follows the loop.
  bool is_side = false;  ///< As for a Carry.
  bool operator==(Final const&) const = default;
};

/// An elementwise operation. Each operand is a scalar or has the node's shape.
struct Map {
  ops::Operation operation;
  bool operator==(Map const&) const = default;
};

/// A coordinate of a view's operand: `start + step * c`, where c is the view's own coordinate along
/// `axis`, or `start` alone if `axis` is -1.
struct Coordinate {
  int axis;
  Index start, step;
  bool operator==(Coordinate const&) const = default;
};

/// A broadcast, slice or transpose. Elements that fall outside the operand have unspecified values,
/// so a view and a `where` also make padding, concatenation and assignment to a slice.
struct View {
  std::vector<Coordinate> coordinates;  ///< One for each axis of the operand.
  bool operator==(View const&) const = default;
};

struct Reshape {
  bool operator==(Reshape const&) const = default;
};

/// Elements of the first operand at the int64 row-major indices in the second, clamped into range.
struct Gather {
  bool operator==(Gather const&) const = default;
};

/// The first operand, with the third at the distinct row-major indices in the second, if the
/// fourth, a bool scalar, is true. Indices out of range are left out. It takes over the first
/// operand's memory, so only the planner makes one.
struct Scatter {
  Block block;  ///< The last of its loop.
  bool operator==(Scatter const&) const = default;
};

/// Operands have one shape; the node has that shape without `axes`.
struct Reduce {
  Reducer reducer;
  unsigned axes;  ///< One bit for each axis.
  int word = -1;  ///< If not negative, the node is this int64 of the state, for a Merge to finish.
  bool operator==(Reduce const&) const = default;
};

enum class Binning : std::uint8_t {
  count,     ///< How many elements fall in each bin, as int64.
  weights,   ///< The float64 sum of a second operand, of either float type.
  integers,  ///< The wrapping sum of a second, int64 operand.
  pairs,     ///< Likewise of two, in neighbouring bins. Only a GPU's compiled engine has these.
  greatest   ///< The greatest of 0 and a second, int64 operand.
};

/// A vector of bins. The first operand, int32 or int64, is each element's bin, or out of range.
struct Bins {
  Binning binning;
  bool is_rare = false;  ///< Whether few elements are expected to have a bin.
  bool operator==(Bins const&) const = default;
};

/// The inclusive cumulative sum along an axis of a float64 or int64 operand.
struct Scan {
  int axis;
  bool operator==(Scan const&) const = default;
};

/// A matrix times a vector or a matrix, all of one float type. With a `sparse` matrix, one of
/// Program::matrices, the only operand is the float64 right-hand side.
struct Product {
  int sparse = -1;
  bool transposes_left = false, transposes_right = false;  ///< Whether an operand is to be turned.
  bool operator==(Product const&) const = default;
};

/// A library's routine. The node has its operand's shape.
struct Library {
  ops::Routine routine;
  int axes = 1;  ///< That a Fourier transform is along.
  bool operator==(Library const&) const = default;
};

/// A reduction finished across ranks. The operands are the words of each rank's state.
struct Merge {
  Reducer reducer;
  Type terms;
  SharedSplit split;       ///< If each rank has the states of only a box of the results.
  bool is_prefix = false;  ///< Whether it is of the ranks before this one, and not of all.
  bool operator==(Merge const&) const = default;
};

/// This rank's part of an array in one split, given each rank's in another, whose boxes are apart.
struct Move {
  SharedSplit from, to;
  bool operator==(Move const&) const = default;
};

using Kind =
    std::variant<Constant, Counter, Position, Random, Input, Carried, Final, Map, View, Reshape,
                 Gather, Scatter, Reduce, Bins, Scan, Product, Library, Merge, Move>;

struct Node {
  Kind kind;
  Type type;
  Shape shape;
  std::vector<NodeId> operands;
  Block block = 0;  ///< Set by the graph: the earliest in which its operands exist.
  int line = 0;     ///< Set by the graph: where the deck first asked for it.
  /// The earliest node that it stands for. Rewrites change the order of ids, but not of these.
  NodeId birth = 0;

  template <class K>
  K const* as() const {
    return std::get_if<K>(&kind);
  }
  template <class K>
  bool is() const {
    return std::holds_alternative<K>(kind);
  }
  bool is_scalar() const { return shape.empty(); }
  bool rearranges() const { return is<View>() || is<Reshape>(); }
  bool is_map(ops::Operation operation) const {
    return is<Map>() && as<Map>()->operation == operation;
  }
};

/// Makes nodes, folding constants and sharing equal ones. It applies none of the language's rules:
/// a caller that breaks what a function here asks for gets std::logic_error.
class Graph {
 public:
  /// References stay valid as the graph grows.
  Node const& operator[](NodeId id) const { return nodes_[id]; }
  int size() const { return static_cast<int>(nodes_.size()); }

  /// The deck line of the nodes made from now on.
  void set_line(int line) { line_ = line; }

  /// Any node, as it is given. The functions below also simplify.
  NodeId add(Kind kind, Type type, Shape shape, std::vector<NodeId> operands = {});
  /// A node like `id` on other operands of the same types and shapes.
  NodeId with_operands(NodeId id, std::vector<NodeId> operands);

  void stand_for(NodeId id, NodeId old) {
    nodes_[id].birth = std::min(nodes_[id].birth, nodes_[old].birth);
  }

  NodeId constant(ops::Scalar value, bool literal = true);
  /// A literal of the given type.
  NodeId number(double value, Type type);
  /// An int64 that is not a literal.
  NodeId argument(Index value) { return constant(ops::Scalar::of(value), false); }
  NodeId position(Shape const& shape);
  /// Each element's coordinate along one axis.
  NodeId coordinate(Shape const& shape, int axis);

  /// Operands must have types that the operation accepts, and shapes that broadcast.
  NodeId map(ops::Operation operation, std::vector<NodeId> operands);
  NodeId cast(NodeId x, Type type) {
    return nodes_[x].type == type ? x : map(ops::cast_to(type), {x});
  }
  /// The same values, as a node that is not `x` and can have a buffer of its own.
  NodeId copy(NodeId x);
  NodeId where(NodeId condition, NodeId a, NodeId b) {
    return map(ops::Operation::where, {condition, a, b});
  }

  NodeId view(NodeId x, Shape shape, std::vector<Coordinate> coordinates);
  NodeId broadcast(NodeId x, Shape const& shape);
  NodeId reshape(NodeId x, Shape const& shape);
  NodeId gather(NodeId x, NodeId indices);

  /// The value of a reduction's operand of this number and type that leaves its result unchanged.
  NodeId neutral_term(Reducer reducer, Type type, std::size_t operand = 0);
  /// These two broadcast their operands together.
  NodeId reduce(Reducer reducer, std::vector<NodeId> operands, unsigned axes);
  NodeId bins(Binning binning, std::vector<NodeId> operands, Index length);

  /// The value of a constant node.
  std::optional<ops::Scalar> value_of(NodeId id) const;
  /// The node that has a view's or a reshape's elements. Any other has its own.
  NodeId source_of(NodeId id) const {
    return nodes_[id].rearranges() ? source_of(nodes_[id].operands[0]) : id;
  }
  /// Whether any element of a view falls outside its operand.
  bool overhangs(Node const& view) const;

 private:
  Shape broadcast_all(std::vector<NodeId>& operands);
  NodeId simplify(ops::Operation operation, std::vector<NodeId> const& operands, Type type);

  std::deque<Node> nodes_;
  std::unordered_multimap<std::size_t, NodeId> by_hash_;
  int line_ = 0;
};

/// The value of Graph::neutral_term.
ops::Scalar neutral_value(Reducer reducer, Type type, std::size_t operand);

/// The shape that NumPy broadcasts these to, if it does.
std::optional<Shape> broadcast_shapes(Shape const& a, Shape const& b);

inline Shape squeeze(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// The bits of every axis of a shape.
inline unsigned all_axes(Shape const& shape) { return (1U << shape.size()) - 1; }

}  // namespace tally::graph
