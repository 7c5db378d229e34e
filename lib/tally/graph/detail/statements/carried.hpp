#pragma once

// The form in which a loop carries a variable: its shape, its type, and what Python knows of it.

#include <tally/graph/detail/statements/variables.hpp>

namespace tally::graph::detail {

/// A variable that passes from one iteration to the next.
struct State {
  Variable before;  ///< As the deck left it before the loop.
  Value initial;    ///< The same, in the form that the loop has made of it so far.
  Variable top;     ///< As an iteration finds it.
};

/// Lets each plain number of `state.before` grow to hold `next` too. Says whether any did.
bool widen_state(Context& context, State& state, Value const& next);

/// Why `next` cannot be carried in place of the state's value, or nothing if it can.
std::optional<Unusable> mismatch(std::string const& name, State const& state, Variable const& next);

}  // namespace tally::graph::detail
