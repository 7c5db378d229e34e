#pragma once

// Finds all of a program's refusals, and not just the first. Lowering starts again with each
// refused statement left out, and with it any that reads what it would have assigned.

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

/// Calls `lower` on new contexts until one attempt goes through. Throws DeckError with every
/// refusal so far unless that is the first, or CheckError if the first is a failure of Python's.
void survey(std::span<deck::Source const> sources, std::function<void(Context&)> const& lower);

}  // namespace tally::graph::detail
