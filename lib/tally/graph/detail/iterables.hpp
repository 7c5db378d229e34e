#pragma once

// What a `for` runs over: range(), frames(), and enumerate() and zip() of them.

#include <tally/graph/detail/evaluator.hpp>

namespace tally::graph::detail {

/// Appends a loop over `iterable` to the program, and returns the item that an iteration sees.
Value open_loop(Context& context, Evaluator& evaluator, deck::Expression const& iterable, int line);

}  // namespace tally::graph::detail
