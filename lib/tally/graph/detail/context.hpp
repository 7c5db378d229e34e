#pragma once

// The program under construction, and what lowering knows of the place that it has got to.

#include <tally/deck/syntax.hpp>
#include <tally/error.hpp>
#include <tally/graph/detail/dialect.hpp>
#include <tally/graph/detail/statements/nest.hpp>

#include <fmt/core.h>

#include <functional>
#include <set>

namespace tally::graph::detail {

/// Refuses the deck. `lower` adds the place, which is Context::here.
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// A refusal that may go away if the loops around it are written out.
class NotStatic : public InputError {
 public:
  using InputError::InputError;
};

/// A refusal of a function or of syntax, wherever it stands.
class Lacking : public InputError {
 public:
  using InputError::InputError;
};

/// A failure that is certain, and that Python would have too.
class Raised : public InputError {
 public:
  Raised(std::string const& message, std::string_view name)
      : InputError(message), exception(name) {}

  std::string exception;
};

inline constexpr std::string_view cannot_catch =
    ", and tally cannot go on in an 'except': test for the case with 'if'";

/// What earlier attempts to lower a program have found: see survey.hpp.
struct Refusals {
  std::set<deck::Statement const*> statements;
  std::map<Place, std::string> messages;
};

class Memory;
struct Value;

/// Refuses more axes than an array may have.
void check_rank(std::size_t rank);

class Context {
 public:
  Context(Program& target, std::span<deck::Source const> texts);
  Context(Context const&) = delete;
  Context& operator=(Context const&) = delete;
  ~Context();

  Program& program;
  Graph& graph;
  std::span<deck::Source const> sources;
  Facts facts;
  Aliases aliases;
  deck::Imports imports;
  Externals const* externals = nullptr;  ///< Null unless a host program steps the deck.

  deck::Location here;  ///< What is being lowered: where a refusal or a failed check points.
  int caller_line = 0;  ///< Inside a `def`, the line of the outermost call.
  deck::Location library_call;  ///< That stands for `here` within the functions of graph/numpy.
  deck::Statement const* statement = nullptr;  ///< The innermost of the user's.
  Dialect const* dialect = &deck_dialect;
  Flow flow;
  Nest nest;
  std::unique_ptr<Memory> memory;
  Index unrolled = 0;  ///< The copies of this statement, if loops around it are being written out.
  bool is_deck = true;
  bool is_in_try = false;
  Refusals* refusals = nullptr;

  /// Calls one of graph/numpy's functions, by its whole name.
  std::function<Value(std::string const&, std::vector<Value> const&)> call_function;
  /// Likewise, with the objects in its result loaded.
  Value call_library(std::string const& name, std::vector<Value> const& arguments);

  /// How many times the usual room to give what has no bound, such as a list in a `while`.
  Index room = 1;
  /// Likewise for what costs all its room at each change: a list that also shrinks, or an array
  /// that grows.
  Index short_room = 1;
  /// The floats of this call. A program is for any others too, as long as `assumptions` hold.
  std::span<double const> reals;
  std::map<NodeId, ops::Scalar> assumptions;
  bool assumes_branches = false;  ///< Whether an `if` on those floats is decided now.
  bool unrolls_eagerly = false;   ///< Whether every loop within the limit is written out.
  /// Whether an array that a branch or a loop gives other lengths becomes a Ragged.
  bool varies_lengths = false;
  /// Whether a loop may list Ragged arrays without being written out. Few functions take that list.
  bool may_list_ragged = false, has_listed_ragged = false;

  /// What has been opened or uploaded already, by a key that describes it whole.
  std::map<std::string, Array> inputs;
  std::map<io::Request, Array> loaded;
  std::map<io::Request, int> matrices;
  std::map<std::pair<Label, std::string>, Array> coordinates;
  std::map<NodeId, Array> chosen_places;  ///< Where each mask that was foreseen is true.
  io::OpenTables tables;
  std::set<std::string> warned_of;  ///< What files have had to say.
  /// The units and names that files and `label` give to nodes: see quantities.hpp. A count has
  /// none.
  std::map<NodeId, io::Attributes> quantities;
  std::map<NodeId, NodeId> statistics;  ///< The array that each quantile is of.
  /// The labels made so far: of bins by their edges, and of parts by their indices.
  std::map<std::vector<double>, Label> bin_labels;
  std::map<std::pair<Label, std::vector<Index>>, Label> part_labels;
  std::map<Label, std::string> origins;  ///< The first file that each coordinate came from.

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

  Place place() const {
    return {here.source == deck::library_source ? library_call : here, caller_line};
  }
  /// Moves `here` to a statement, which the nodes made from now on are of.
  void begin(deck::Location const& at);
  /// A whole message.
  std::string diagnostic(Place const& where, std::string_view severity,
                         std::string_view message) const;
  std::string diagnostic(std::string_view message) const {
    return diagnostic(place(), "error", message);
  }

  /// Warns of `here`, if a result turns out to depend on `node`.
  template <class... Arguments>
  void warn(NodeId node, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
    if (dialect->numpy_types) return;
    doubts.push_back({place(), node, fmt::format(message, std::forward<Arguments>(arguments)...)});
  }

  /// Fails the run if it gets here and any element of `failed` is true.
  void check(Array const& failed, std::string_view message, std::string_view exception = {});
  /// A scalar as a constant, if it follows from constants and, where they `may_be_assumed`,
  /// `reals`.
  Array settle(Array const& scalar, bool may_be_assumed = true);
  /// The elements of an array that a deck derives from constants, coordinates and loaded arrays.
  /// It reads files, so it is for what cannot be left to the run.
  std::optional<std::vector<ops::Scalar>> foresee(Array const& x) const;
  /// Keeps only the first `count` checks.
  void truncate_checks(std::size_t count);

  /// Counts work towards the limit on a deck's inlined size, which also bounds the graph.
  void spend(Index steps = 1);
  bool is_spent() const;

 private:
  std::set<NodeId> checked_;
  Index spent_ = 0;
};

/// Where lowering has got to and, in a `catch`, the refusal that it has met there.
class Failure {
 public:
  explicit Failure(Context& context);

  void go_back() const;
  [[noreturn]] void raise() const;

 private:
  Context& context_;
  std::exception_ptr error_;
  deck::Location here_, library_call_;
  int caller_line_;
  deck::Statement const* statement_;
};

inline Graph& Array::graph() const { return context->graph; }
inline bool Array::varies() const { return context->program.owners[graph()[id].block] != no_loop; }
inline Fact Array::fact() const { return context->facts[id]; }

}  // namespace tally::graph::detail
