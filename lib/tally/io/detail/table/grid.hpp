#pragma once

// Finding the table in a text file. Lines above it may be passed over, but never one that could be
// a row; from its first row on, every line must fit.

#include <tally/io/detail/table/cells.hpp>
#include <tally/ops/types.hpp>

#include <string>
#include <vector>

namespace tally::io::detail::table {

struct Row {
  std::string_view text;
  Index line = 0;
};

struct Header {
  Index line = 0;
  std::vector<std::string> names;  ///< One for each cell of a row; some may be empty.
};

/// A text as one delimiter divides it.
struct Grid {
  Grid(std::string_view text, char delimiter);

  Cells cells_of(Row const& row) const { return split(row.text, delimiter); }
  /// A row's cells as names, if there are as many as columns.
  std::optional<Header> header_from(Row const& row) const;
  /// In the likeliest header; empty if it has none.
  std::string name_of(std::size_t column) const {
    return headers.empty() ? "" : headers[0].names[column];
  }

  char delimiter;
  std::vector<Row> rows;           ///< Of data; none if no line has a number.
  std::vector<Header> headers;     ///< The likeliest first: there may be a row of units, say.
  std::optional<Row> title;        ///< The line above the rows, if it is not a header.
  std::size_t begin = 0, end = 0;  ///< The columns, without empty ones at either side.
  std::vector<bool> is_numeric;    ///< Whether most cells of a column are numbers.
};

/// Chooses the delimiter. `column` is the name asked for, if any, which settles some doubts. Throws
/// InputError if there is no table, or there are two ways to read it.
Grid find_grid(std::string_view text, std::optional<std::string> const& column);

/// The numbers in the columns [begin, end), row-major. Throws InputError, naming the line, for a
/// row of another width, and for a cell that is not a number or could be two.
std::vector<double> read_values(Grid const& grid, std::size_t begin, std::size_t end);

/// Whether all that is filled of a row lies in the columns [begin, end).
bool lies_within(Cells const& cells, std::size_t begin, std::size_t end);

}  // namespace tally::io::detail::table
