#pragma once

// What a `for` runs over: range(), frames(), and enumerate() and zip() of them.

#include <tally/graph/detail/expressions/evaluator.hpp>

namespace tally::graph::detail {

/// The head of a loop that has been opened.
struct Head {
  Array has_iteration;  ///< A bool scalar.
  Value item;           ///< That an iteration sees.
  Array goes_on;        ///< A bool scalar: whether another item follows, within the loop's count.
};

Head open_for(Context& context, Evaluator& evaluator, deck::Statement const& loop);

}  // namespace tally::graph::detail
