#pragma once

#include <tally/graph/detail/statements/statements.hpp>

namespace tally::graph::detail {

/// Appends a loop to the program, and leaves each variable as it is after the loop.
void lower_loop(Context& context, Evaluator& evaluator, Statements& statements,
                deck::Statement const& loop);

}  // namespace tally::graph::detail
