#pragma once

// `name = param(default)`, and the command line's `name=value`.

#include <tally/deck/syntax.hpp>
#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

bool declares_parameter(deck::Statement const& statement);

/// Throws InputError, listing the deck's parameters, if an override names none of them.
void check_overrides(deck::Block const& deck, Overrides const& overrides);

/// The parameter's value, never a literal. It is also noted in the program.
Value declare_parameter(Context& context, std::string const& name, Value const& fallback,
                        Overrides const& overrides);

}  // namespace tally::graph::detail
