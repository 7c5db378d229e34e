#pragma once

// A host program changes its arrays in place, so NumPy's rule decides what a name sees: the array
// and its views follow the changes, and what is computed from them does not.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Whether `x` is an external array, or a view of one.
bool follows_external(Array const& x);

/// The value, with each such array in it reading what the host holds now.
Value refresh_externals(Context& context, Value const& value);

}  // namespace tally::graph::detail
