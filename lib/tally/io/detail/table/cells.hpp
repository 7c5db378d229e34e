#pragma once

// Cutting text into cells, and what one cell can mean.

#include <boost/container/small_vector.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace tally::io::detail::table {

/// As a delimiter: any run of spaces and tabs.
inline constexpr char blanks = ' ';

/// `missing` is `NA`, `***` and the like. A `typo` is too near a number to be a name: `1.2.3`.
enum class Kind { empty, missing, number, typo, text };

struct Cell {
  Kind kind() const;
  bool is_filled() const { return !text.empty(); }
  bool is_number() const { return kind() == Kind::number; }

  std::string_view text;  ///< Trimmed, and without its quotes.
  bool is_quoted = false;
};

/// Most rows need no allocation.
template <class T>
using PerCell = boost::container::small_vector<T, 16>;
using Cells = PerCell<Cell>;

/// Removes one row from `text`: a line, or several where a quoted cell has line ends in it.
Cells take_row(std::string_view& text, char delimiter);

inline Cells split(std::string_view line, char delimiter) { return take_row(line, delimiter); }

/// By the `mark` if one is given, of which an empty one starts none.
bool is_comment(std::string_view line, std::optional<std::string> const& mark = {});

/// A cell's value if the decimal mark is a point, and if it is a comma. The other mark, a space or
/// an apostrophe may group thousands, so `1,234` has two values.
struct Readings {
  explicit Readings(std::string_view text);

  bool is_ambiguous() const { return point && comma && *point != *comma && *point == *point; }

  std::optional<double> point, comma;
};

}  // namespace tally::io::detail::table
