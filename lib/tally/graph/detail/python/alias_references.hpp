#pragma once

// Tells Aliases what happens to the arrays of a value, inside tuples too.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// A variable of the deck, in frame 0, or of one inlined call.
struct Name {
  int frame;
  std::string const& text;
};

/// A variable's value, with each array referring to its slot.
Value refer_to(Context& context, Name const& name, Value const& value);
void bind_to(Context& context, Name const& name, Value const& value);

/// The same value in slots of its own, so that it outlasts assignments to the names that it is
/// from.
Value hold(Context& context, Value const& value);

/// Makes `result` refer to whatever `a` or `b` does. All three have one structure.
Value refer_to_either(Context& context, Value const& result, Value const& a, Value const& b);

/// Notes that `result` is new memory, made from the elements of `operands`. A tuple is left alone.
Value made_from(Context& context, Value result, std::span<Value const> operands);

}  // namespace tally::graph::detail
