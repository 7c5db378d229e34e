#pragma once

// What NumPy would know of a result, beyond its node: its own type, and whose memory it has.

#include <tally/deck/syntax.hpp>
#include <tally/graph/detail/builtins/signatures.hpp>

namespace tally::graph::detail {

/// The type that NumPy gives a result, if that is a stored one that a deck widens.
std::optional<Storage> narrow_type_of(Array const& result, std::span<Array const> operands);

/// The result of a built-in function, with all that filled in.
Array as_in_numpy(deck::Expression const& callee, Array result,
                  std::span<Argument const> arguments);

}  // namespace tally::graph::detail
