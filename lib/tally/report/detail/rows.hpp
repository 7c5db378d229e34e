#pragma once

// Results as rows along their first axis. A saved scalar is one row.

#include <tally/io/results.hpp>
#include <tally/ops/scalar.hpp>

namespace tally::report::detail {

/// The element at a row-major position.
ops::Scalar element(io::Array const& array, Index position);

Index row_count(io::Array const& array);
Shape row_shape(io::Array const& array);

/// A record's iteration for this row, or for a saved array the row itself.
Index row_label(io::Result const& result, Index row);

/// A row-major position as `[1][2]`, which needs no quotes in CSV. Empty for a scalar.
std::string subscripts(Shape const& shape, Index position);

/// Null if there is none of that name.
io::Result const* find_result(io::Results const& results, std::string const& name);

/// Throws InputError, with the names that there are, if there is none of that name.
io::Result const& require_result(io::Results const& results, std::string const& name);

}  // namespace tally::report::detail
