#pragma once

// The deck's view of one node.

#include <tally/graph/detail/bounds.hpp>
#include <tally/graph/detail/dtype.hpp>
#include <tally/graph/detail/python/alias_trace.hpp>

namespace tally::graph::detail {

class Context;

using Label = std::shared_ptr<io::Axis const>;
using Labels = std::vector<Label>;

/// Says that an array sometimes only repeats something smaller: see python/stretched_numbers.cpp.
struct Stretch {
  NodeId when;  ///< A bool scalar. It is not followed once it is promised.
  Shape shape;  ///< That Python then has.
  bool is_zero = false;
  /// Whether it is a number that a loop widens, of which the manual promises every element.
  bool is_promised = false;
};

/// A scalar or an array.
struct Array {
  Context* context = nullptr;
  NodeId id = no_node;
  /// A Python number: a bool, int64 or float64 scalar that takes the type of an array it meets.
  bool plain = false;
  Labels labels;  ///< For the leading axes; null, like the rest, where an axis has no name.
  /// What `label` said of it, and its node then.
  std::shared_ptr<std::pair<NodeId, io::Attributes> const> attributes;

  // What Python and NumPy would know of it, and its node does not say.
  std::optional<Type> numpy_type;  ///< Of a plain number that is a scalar of NumPy's.
  NodeId beyond = no_node;         ///< Of a Python integer: see python/plain_numbers.cpp.
  bool is_fractional = false;      ///< Whether the deck itself makes that a float at times.
  std::optional<Stretch> stretch;
  Reference reference;
  std::optional<Dtype> narrow;  ///< NumPy's type, if the graph holds it in another.
  bool is_table = false;  ///< Whether it is a histogram, which NumPy would return with its edges.
  bool is_0d_array = false;  ///< Unlike a scalar, it can be changed in place.
  bool is_mixed = false;     ///< Python's integer on some paths, and NumPy's on others.

  Graph& graph() const;
  Type type() const { return graph()[id].type; }
  Shape const& shape() const { return graph()[id].shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  bool has_memory() const { return rank() > 0 || is_0d_array; }
  Index size() const { return element_count(shape()); }
  Label label(int axis) const { return axis < std::ssize(labels) ? labels[axis] : nullptr; }

  io::Attributes given_attributes() const {
    return attributes && attributes->first == id ? attributes->second : io::Attributes{};
  }

  std::optional<ops::Scalar> constant() const {
    return beyond == no_node ? graph().value_of(id) : std::nullopt;
  }
  /// Whether it is a constant equal to `value`.
  bool is(double value) const;
  /// Whether the deck itself spells that constant, so that no parameter can change it.
  bool is_literal(double value) const { return is(value) && graph()[id].as<Constant>()->literal; }
  /// Whether it may differ from one iteration of a loop to the next.
  bool varies() const;
  Fact fact() const;
};

}  // namespace tally::graph::detail
