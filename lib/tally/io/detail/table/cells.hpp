#pragma once

// Cutting text into cells, and what one cell can mean.

#include <tally/ops/types.hpp>

#include <optional>
#include <string_view>
#include <vector>

namespace tally::io::detail::table {

/// As a delimiter: any run of spaces and tabs.
inline constexpr char blanks = ' ';

struct Cell {
  std::string_view text;  ///< Trimmed, and without its quotes.
  bool is_quoted = false;
};

using Cells = std::vector<Cell>;

/// Removes one row from `text`: a line, or several where a quoted cell has line ends in it.
void take_row(std::string_view& text, char delimiter, Cells& cells);

Cells split(std::string_view line, char delimiter);

bool is_comment(std::string_view line);

/// A cell's value if the decimal mark is a point, and if it is a comma. The other mark, a space or
/// an apostrophe may group thousands, so `1,234` has two values.
struct Readings {
  explicit Readings(std::string_view text);

  bool is_ambiguous() const { return point && comma && *point != *comma && *point == *point; }

  std::optional<double> point, comma;
};

enum class Kind {
  empty,
  missing,  ///< `NA`, `***` and the like.
  number,
  typo,  ///< Not a number, but too near one to be a name: `1.2.3`, `12O`.
  text
};

Kind kind_of(std::string_view text);

}  // namespace tally::io::detail::table
