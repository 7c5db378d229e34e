#pragma once

#include <tally/io/detail/table/grid.hpp>

namespace tally::io::detail::table {

/// The numbers in the columns [begin, end), row-major. Throws InputError, naming the line, for a
/// cell that is not a number or could be two.
std::vector<double> read_values(Grid const& grid, std::size_t begin, std::size_t end);

}  // namespace tally::io::detail::table
