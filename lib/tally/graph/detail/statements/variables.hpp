#pragma once

// What names hold, and what they hold after control flow that is decided while the deck runs.

#include <tally/deck/syntax.hpp>
#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/detail/objects/structure.hpp>

namespace tally::graph::detail {

struct Variable {
  Value value;
  deck::Location at;  ///< Of its last assignment.
  Array assigned;     ///< A bool: false while no assignment to the name has run.
};

/// Why a name whose `assigned` is false throughout cannot be read.
inline std::string never_ran(std::string const& name, deck::Location const& loop) {
  return fmt::format("'{}' has no value, because the loop on line {} runs no iteration", name,
                     loop.line);
}

using Variables = std::map<std::string, Variable, std::less<>>;

/// What a name holds, or a call gives, if a bool scalar is true.
struct Outcome {
  Array guard;
  Variable variable;
};

/// A `break` or a `continue`.
struct Jump {
  Array taken;
  Variables variables;  ///< The loop's, as they are there.
};

/// What lowering a loop's body has found of its names.
struct Iteration {
  std::set<std::string> names;      ///< That the loop may assign.
  std::set<std::string> untouched;  ///< Those that no assignment has reached.
  /// Those that have no value before the loop, yet may keep one from an earlier iteration.
  std::set<std::string> lingering;
  std::vector<Jump> breaks, continues;
  std::vector<Outcome> returns;
  std::vector<std::pair<Array, Memory::State>> memories;  ///< At each `break` and `return`.
  bool is_unrolled = false;
};

/// The names of the deck, or of one inlined call.
struct Frame {
  int number = 0;
  std::string call;         ///< As `f()`: what messages call the result.
  Frame* parent = nullptr;  ///< Whose names it can read.
  Dialect const* dialect = nullptr;
  Variables variables;
  std::set<std::string> borrowed;  ///< The names whose values are still those of its caller.
  std::vector<Iteration*>
      loops;  ///< Its own that are open and not written out, the innermost last.
  Iteration* innermost = nullptr;  ///< Of either kind.
  std::vector<Outcome> returns;    ///< Outside those loops.
  bool has_returned = false;       ///< Whether all that gets into this block has, by now.
  bool has_jumped =
      false;  ///< Likewise for a `break` or a `continue` in a loop that is written out.
  bool is_captured = false;  ///< Whether a function that it has made may outlast it.

  /// Notes that a name has a value now only if an earlier iteration gave it one.
  void linger(std::string const& name) const {
    if (!loops.empty()) loops.back()->lingering.insert(name);
  }
};

/// The names that a statement, with its body, may assign.
void collect_assigned(deck::Statement const& statement, Dialect const& dialect,
                      std::set<std::string>& names);
void collect_assigned(deck::Expression const& target, Dialect const& dialect,
                      std::set<std::string>& names);

[[noreturn]] void refuse_unusable(Context& context, Unusable const& unusable);
/// The value of a `maybe`, which fails the run if that is not there. Any other value as it is.
Value present(Context& context, Value const& value);

/// `a` where a bool scalar is true and `b` otherwise, if one shape and type can hold either. They
/// hold no Alias: see Memory::select.
std::optional<Value> select_values(Array const& condition, Value const& a, Value const& b);
std::string explain_mismatch(std::string const& what, Value const& a, Value const& b);

/// The same for a name's value, which becomes Unusable if not.
Variable select(std::string const& name, Array const& condition, Variable const& a,
                Variable const& b);

/// The first outcome whose guard holds, if any does. The planner can skip the first value of a
/// selection, so `is_usual` says to make that `otherwise`.
Variable select_first(std::string const& name, std::span<Outcome const> outcomes,
                      Variable otherwise, bool is_usual = false);

/// The same where the last outcome holds if no other does.
inline Variable select_one(std::string const& name, std::span<Outcome const> outcomes) {
  return select_first(name, outcomes.first(outcomes.size() - 1), outcomes.back().variable);
}

/// What a name holds at those jumps where it has a value.
std::vector<Outcome> outcomes_at(std::string const& name, std::span<Jump const> jumps);

}  // namespace tally::graph::detail
