#pragma once

// Subscripts of every kind of value. No value here is an Alias, though the items of one may be.

#include <tally/graph/detail/expressions/indexing.hpp>

namespace tally::graph::detail {

/// `value[index]`.
Value subscript(Context& context, Value const& value, Value const& index);

/// The whole, as `whole[index] = given` leaves it.
Value replaced(Context& context, Value const& whole, Value const& index, Value const& given);

/// Whether NumPy makes a view with this index, if the result has any axes.
bool is_basic(Value const& index);

/// What a deck's warnings know of the memory of `whole[index]`.
Reference reference_to(Array const& whole, Value const& index);

}  // namespace tally::graph::detail
