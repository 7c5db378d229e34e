#pragma once

// The arguments of `load` that would leave some lines out, as a message gives them.

#include <tally/io/detail/table/grid.hpp>

namespace tally::io::detail::table {

/// The `skipfooter` that ends the table above a row.
Index lines_from(Grid const& grid, Row const& row);

/// `skiprows=[1]`, with the lines that are left out already.
std::string omission_of(Grid const& grid, std::set<Index> const& lines);

/// What a message says of a line under the header that has `word` where a number should be.
std::string units_or_missing(Grid const& grid, Index line, std::string_view word);

/// How to leave out a row that does not fit, if it may be part of a preamble or of a footer.
std::optional<std::string> way_past(Grid const& grid, Row const& row);

}  // namespace tally::io::detail::table
