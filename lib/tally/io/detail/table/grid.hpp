#pragma once

// Finding the table in a text file. Lines above it may be passed over, but never one that could be
// a row; from its first row on, every line must fit.

#include <tally/io/detail/table/cells.hpp>
#include <tally/io/source.hpp>

#include <string>
#include <vector>

namespace tally::io::detail::table {

struct Row {
  std::string_view text;
  Index line = 0;
  std::size_t first_cell = 0, width = 0;  ///< Among the Grid's cells. A comment has none.
};

struct Header {
  Index line = 0;
  std::vector<std::string> names;  ///< One for each cell of a row; some may be empty.
  bool is_comment = false;
};

/// The lines that a layout leaves of a file.
struct Lines {
  Lines(std::string_view whole, TableLayout const& layout);

  std::string_view text;
  Index first, last;  ///< Their numbers in the file. Empty lines at the end do not count.
};

/// `doubtful` is a row that could be data with mistakes or missing values.
enum class Look { prose, doubtful, sound };

/// A text as one delimiter divides it.
class Grid {
 public:
  Grid(Lines const& text, char divider, TableLayout given);

  /// Empty past the row's end.
  Cell cell(Row const& row, std::size_t column) const;
  Cells cells_of(Row const& row) const;
  /// Whether a row has cells for the table's columns, and no others that are filled.
  bool fits(Cells const& cells) const;
  Look look_of(Row const& row) const;
  /// A row's cells as names, if there are as many as columns.
  std::optional<Header> header_from(Row const& row) const;
  /// In the likeliest header; empty if it has none.
  std::string name_of(std::size_t column) const {
    return headers.empty() ? "" : headers[0].names[column];
  }

  Lines lines;
  char delimiter;
  TableLayout layout;
  std::vector<Row> rows;  ///< Of data; none if no line has a number.
  /// What was passed over below the header: rows with no filled cell, and comments.
  std::vector<Row> empty_rows, comments;
  std::vector<Header> headers;     ///< The likeliest first: there may be a row of units, say.
  std::optional<Row> title;        ///< The line above the rows, if it is not a header.
  std::size_t begin = 0, end = 0;  ///< The columns, without empty ones at either side.
  bool has_row_names = false;      ///< Whether the first of them is, as R writes, none of the data.
  std::vector<bool> is_numeric;    ///< Whether most cells of a column are numbers.

 private:
  /// A cell within its row's text.
  struct Extent {
    std::uint32_t start, size : 31, is_quoted : 1;
  };

  void cut_into_rows();
  std::optional<Row> take_given_header();
  bool choose_columns();
  void find_headers(std::vector<Row> above);
  bool adopt_short_header(Row const& row);
  void keep_what_is_below(Index line);

  std::vector<Extent> cells_;
};

/// Chooses the delimiter. `column` is the name asked for, if any, which settles some doubts. Throws
/// InputError if there is no table, or there are two ways to read it.
Grid find_grid(std::string_view text, TableLayout const& layout,
               std::optional<std::string> const& column);

/// Whether all that is filled of a row lies in the columns [begin, end).
bool lies_within(Cells const& cells, std::size_t begin, std::size_t end);

}  // namespace tally::io::detail::table
