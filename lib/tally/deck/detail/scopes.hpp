#pragma once

// What a Python function means by its names, where that is not all in one statement.

#include <tally/deck/syntax.hpp>

namespace tally::deck::detail {

/// What is left of `nonlocal` until the function that owns its names has been parsed.
Statement declare_nonlocal(Location at, std::vector<Expression> names);

/// Moves each name of a `def` that one within it declares `nonlocal` into a dict, which they share,
/// and gives `super()` the first parameter.
void resolve_names(Statement& definition);

}  // namespace tally::deck::detail
