#pragma once

// The program under construction, and what lowering knows of the place that it has got to.

#include <tally/deck/syntax.hpp>
#include <tally/error.hpp>
#include <tally/graph/detail/statements/nest.hpp>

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
  Flow flow;
  Nest nest;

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
inline bool Array::varies() const { return context->program.owners[graph()[id].block] != no_loop; }
inline Fact Array::fact() const { return context->facts[id]; }

}  // namespace tally::graph::detail
