#pragma once

// The form in which a loop carries a variable: its shape, its type, and what Python knows of it.

#include <tally/graph/detail/statements/variables.hpp>

namespace tally::graph::detail {

/// Thrown by a loop that is better off with its first iteration written out.
struct Unsettled {};

/// A variable that passes from one iteration to the next.
struct State {
  Variable before;             ///< As the deck left it before the loop.
  Value initial;               ///< The same, in the form that the loop has made of it so far.
  Variable top;                ///< As an iteration finds it.
  Value source;                ///< What `before` was loaded from. The three above hold no Alias.
  Value unfitted;              ///< The first value of `before`.
  int cell = Memory::no_cell;  ///< If it is the content of one, and not a name's value.
  /// Of a cell, which of its arrays change. The others are not carried, and so stay constants.
  std::vector<bool> varies;
  int refits = 0;
  bool has_grown = false;  ///< Whether an array of it has been given room.
};

struct Stages {
  Value before, top, end;
};

/// In growth.cpp: `initial` with room in its lists for all that the open loop appends. Where that
/// is certain, `lengths` gets what the last iteration's count of them is.
Value reserve(Context& context, Value const& initial, Stages const& stages,
              std::map<NodeId, Array>& lengths);

/// Likewise: `initial` with room in each array that is longer in `end`, if any is.
std::optional<Value> with_room_to_grow(Context& context, Value const& initial, Value const& end);
/// `end` with no more room than `initial` has. The run starts again if that is too little.
Value cut_to_room(Context& context, Value const& end, Value const& initial);

/// Gives a state a structure that can hold `next` too, as `fit` does. Says whether it has changed.
bool refit_state(Context& context, State& state, Value const& next,
                 std::map<NodeId, Array>& lengths);

/// Lets each plain number of `state.before` grow to hold `next` too. Says whether any did.
bool widen_state(Context& context, State& state, Value const& next);

/// Why `next` cannot be carried in place of the state's value, or nothing if it can.
std::optional<Unusable> mismatch(std::string const& name, State const& state, Variable const& next);

}  // namespace tally::graph::detail
