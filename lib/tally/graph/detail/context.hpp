#pragma once

// The program under construction, and the deck's view of one of its nodes.

#include <tally/deck/syntax.hpp>
#include <tally/error.hpp>
#include <tally/graph/detail/aliases.hpp>
#include <tally/graph/detail/facts.hpp>

#include <fmt/core.h>

#include <set>

namespace tally::graph::detail {

/// Refuses the deck. `lower` adds the place, which is Context::here.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// Refuses more axes than an array may have.
void check_rank(std::size_t rank);

class Context;

using Label = std::shared_ptr<io::Axis const>;
using Labels = std::vector<Label>;

/// Says that an array sometimes only repeats something smaller: see stretched.hpp.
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

  // What Python and NumPy would know of it, and its node does not say.
  std::optional<Type> numpy_type;  ///< Of a plain number that is a scalar of NumPy's.
  NodeId beyond = no_node;         ///< Of a Python integer: see numbers.hpp.
  bool is_fractional = false;      ///< Whether the deck itself makes that a float at times.
  std::optional<Stretch> stretch;
  Reference reference;
  std::optional<Storage> narrow;  ///< The stored type, if a deck reads it as a wider one.
  bool is_table = false;  ///< Whether it is a histogram, which NumPy would return with its edges.
  bool is_0d_array = false;  ///< Unlike a scalar, it can be changed in place.

  Graph& graph() const;
  Type type() const { return graph()[id].type; }
  Shape const& shape() const { return graph()[id].shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  bool has_memory() const { return rank() > 0 || is_0d_array; }
  Index size() const { return element_count(shape()); }
  Label label(int axis) const { return axis < std::ssize(labels) ? labels[axis] : nullptr; }

  std::optional<ops::Scalar> constant() const {
    return beyond == no_node ? graph().value_of(id) : std::nullopt;
  }
  /// Whether it is a constant equal to `value`.
  bool is(double value) const;
  /// Whether the deck itself spells that constant, so that no parameter can change it.
  bool is_literal(double value) const { return is(value) && graph()[id].as<Constant>()->literal; }
  /// Whether it may differ from one iteration of a loop to the next.
  bool varies() const { return is_loop(graph()[id].scope); }
  Fact fact() const;
};

class Context {
 public:
  Context(Program& target, deck::Source const& text);

  Program& program;
  Graph& graph;
  deck::Source const& source;
  Facts facts;
  Aliases aliases;
  deck::Imports imports;
  Externals const* externals = nullptr;  ///< Null unless a host program steps the deck.

  deck::Location here;  ///< What is being lowered: where a refusal or a failed check points.
  int caller_line = 0;  ///< Inside a `def`, the line of the outermost call.
  bool in_loop = false;
  Array condition;  ///< Whether the enclosing `if`s and conditional expressions lead here.
  Array unbroken;   ///< Whether this iteration has passed every `break` so far.

  /// What has been opened or uploaded already, by a key that describes it whole.
  std::map<std::string, Array> inputs;
  std::map<std::string, int> matrices;
  /// The labels made so far: of bins by their edges, of slices by their start, step and count.
  std::map<std::vector<double>, Label> bin_labels;
  std::map<std::pair<Label, std::vector<Index>>, Label> slice_labels;

  /// A warning, to be given if a result depends on its node.
  struct Doubt {
    Place place;
    NodeId node;
    std::string message;
  };
  std::vector<Doubt> doubts;
  /// The items of the lists that `+=` has replaced, and where.
  std::map<std::shared_ptr<void const>, Place> grown_lists;

  Array array(NodeId id, Labels labels = {}) { return {this, id, false, std::move(labels)}; }
  Array plain(NodeId id) { return {this, id, true}; }

  /// A plain literal.
  template <class T>
  Array number(T value) {
    using Wide = std::conditional_t<ops::is_real<T>, double,
                                    std::conditional_t<ops::is_bool<T>, bool, Index>>;
    return plain(graph.constant(ops::Scalar::of<Wide>(value)));
  }
  /// A plain integer that follows from a shape, and so is not a literal.
  Array extent(Index value) { return plain(graph.argument(value)); }
  Array position(Shape const& shape) { return array(graph.position(shape)); }
  Array coordinate(Shape const& shape, int axis) { return array(graph.coordinate(shape, axis)); }

  /// Adds a feed to the program, and returns its number.
  int add_input(Feed feed);

  /// The innermost, and only, open loop.
  Loop& loop() { return program.loops.back(); }
  int loop_number() const { return static_cast<int>(program.loops.size()) - 1; }
  Scope scope() const { return inside(loop_number()) + (in_loop ? 0 : 1); }
  Array counter() { return plain(graph.counter(loop_number())); }
  /// A new carry of that loop, as an iteration finds it. `advance` gives its next value.
  Array carry(std::string const& name, Array const& initial);
  void advance(Array const& carried, Array const& next);
  /// After the loop, what an array held when the loop ended.
  Array final_value(Array last);

  Place place() const { return {here, caller_line}; }
  /// A whole message.
  std::string diagnostic(Place const& where, std::string_view severity,
                         std::string_view message) const;
  std::string diagnostic(std::string_view message) const {
    return diagnostic(place(), "error", message);
  }

  /// Warns of `here`, if a result turns out to depend on `node`.
  template <class... Arguments>
  void warn(NodeId node, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    doubts.push_back({place(), node, fmt::format(message, std::forward<Arguments>(arguments)...)});
  }

  /// Fails the run if it gets here and any element of `failed` is true.
  void check(Array const& failed, std::string_view message);
  /// Keeps only the first `count` checks.
  void truncate_checks(std::size_t count);

  /// Counts work towards the limit on a deck's inlined size, which also bounds the graph.
  void spend(Index steps = 1);

 private:
  std::set<NodeId> checked_;
  Index spent_ = 0;
};

inline Graph& Array::graph() const { return context->graph; }
inline Fact Array::fact() const { return context->facts[id]; }

}  // namespace tally::graph::detail
