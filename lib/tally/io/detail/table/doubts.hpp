#pragma once

// Lines that may or may not be data. Nothing here decides: each message names the argument of
// `load` that does.

#include <tally/io/detail/table/grid.hpp>

namespace tally::io::detail::table {

/// Throws InputError for a doubt that is more likely right than wrong, and returns the others.
std::vector<std::string> raise_doubts(Grid const& grid);

/// Whether the first row has an empty corner, as a header does above an index.
bool has_bare_corner(Grid const& grid);

}  // namespace tally::io::detail::table
