// A cell like `1,234` has two values, so the decimal mark is chosen for all the cells together:
// by those that can be read in only one way, else by the other columns, else by the delimiter.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/table/grid.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <limits>

namespace tally::io::detail::table {
namespace {

/// A cell, with what a message says of it.
struct Place : Cell {
  Index line = 0;
  std::size_t column = 0;
};

std::string describe(Grid const& grid, Place const& place) {
  std::string const name = grid.name_of(place.column);
  return fmt::format("line {}, column {}: {}", place.line,
                     name.empty() ? std::to_string(place.column + 1) : excerpt(name),
                     excerpt(place.text));
}

/// Calls `f(place, readings)` for the columns [begin, end), row by row.
void for_each_cell(Grid const& grid, std::size_t begin, std::size_t end, auto const& f) {
  for (Row const& row : grid.rows) {
    Cells const cells = grid.cells_of(row);
    if (cells.size() < grid.end || !lies_within(cells, grid.begin, grid.end)) {
      bool const has_text = std::ranges::count(cells, Kind::text, &Cell::kind) > 0;
      fail("line {}: {} has {} cell{}, but the table has {} column{}{}", row.line,
           excerpt_of_line(row.text), cells.size(), cells.size() == 1 ? "" : "s",
           grid.end - grid.begin, grid.end - grid.begin == 1 ? "" : "s",
           has_text ? "; if it is a note, start it with #" : "");
    }
    for (std::size_t i = begin; i < end; ++i)
      f(Place{cells[i], row.line, i}, Readings(cells[i].text));
  }
}

/// What the numbers show of how they are spelled: the first cell of each sort.
struct Evidence {
  void add(Place const& place, Readings const& readings) {
    auto const keep = [&](std::optional<Place>& first) {
      if (!first) first = place;
    };
    if (readings.is_ambiguous()) {
      keep(has_any_of(place.text, ".") ? doubtful_point : doubtful_comma);
    } else if (readings.point && readings.comma) {
      has_integer = has_integer || std::abs(*readings.point) > 0;
    } else if (readings.point || readings.comma) {
      keep(readings.point ? point : comma);
      has_groups = has_groups || has_any_of(place.text, readings.point ? "," : ".");
    }
  }

  std::optional<Place> point, comma;                    ///< `1.5`, `1,5`
  std::optional<Place> doubtful_point, doubtful_comma;  ///< `1.234`, `1,234`
  bool has_integer = false;                             ///< Other than 0.
  bool has_groups = false;  ///< Some cell certainly groups thousands: `1,234.5`.
};

Evidence evidence_of(Grid const& grid, std::size_t begin, std::size_t end) {
  Evidence evidence;
  for_each_cell(grid, begin, end, [&](Place const& place, Readings const& readings) {
    if (grid.is_numeric[place.column]) evidence.add(place, readings);
  });
  return evidence;
}

[[noreturn]] void fail_ambiguous(Grid const& grid, Place const& place) {
  Readings const readings(place.text);
  fail(
      "{} is ambiguous: it may be {} or {}; save the file with decimal points and no thousands "
      "separators",
      describe(grid, place), readings.point.value_or(0), readings.comma.value_or(0));
}

/// For the cells that are ambiguous. Throws InputError if the cells disagree, or leave it open.
bool uses_decimal_comma(Grid const& grid, Evidence const& own) {
  if (own.point && own.comma) {
    auto const [earlier, later] = std::ranges::minmax(*own.point, *own.comma, {}, &Place::line);
    fail("{} has another decimal mark than {} on line {}; use one throughout",
         describe(grid, later), excerpt(earlier.text), earlier.line);
  }
  if (!own.doubtful_point && !own.doubtful_comma) return false;
  Evidence const all = own.point || own.comma ? own : evidence_of(grid, grid.begin, grid.end);
  bool const is_settled = all.point.has_value() != all.comma.has_value();
  bool const is_comma =
      is_settled ? all.comma.has_value() : own.doubtful_comma && grid.delimiter == ';';
  // A lone `1,234` among `1.5`s is as likely a slip as a thousand, unless a spreadsheet quoted it.
  auto const& grouped = is_comma ? own.doubtful_point : own.doubtful_comma;
  if (grouped && !(is_settled && (all.has_groups || (!is_comma && grid.delimiter == ','))))
    fail_ambiguous(grid, *grouped);
  // Those who write semicolons often write 1.234 for a thousand, beside 987.
  if (auto const& cell = own.doubtful_point;
      cell && !is_settled && !is_comma && grid.delimiter == ';' &&
      evidence_of(grid, cell->column, cell->column + 1).has_integer)
    fail_ambiguous(grid, *cell);
  return is_comma;
}

/// A spreadsheet's closing total would double every sum.
void refuse_total(Grid const& grid) {
  auto const is_total = [&](Row const& row) {
    for (Cell const& cell : grid.cells_of(row)) {
      std::string const label = lower_case(cell.text.substr(0, cell.text.find(':')));
      if (!label.empty())
        return label == "total" || label == "totals" || label == "grand total" || label == "sum";
    }
    return false;
  };
  if (grid.rows.size() > 1 && is_total(grid.rows.back()) &&
      std::ranges::count_if(grid.rows, is_total) == 1)
    fail(
        "line {}: the last row looks like a total of the others; start it with # to leave it out, "
        "or give it another label",
        grid.rows.back().line);
}

}  // namespace

std::vector<double> read_values(Grid const& grid, std::size_t begin, std::size_t end) {
  refuse_total(grid);
  std::vector<double> values;
  values.reserve(grid.rows.size() * (end - begin));
  std::vector<std::pair<std::size_t, double>> with_comma;  // The other values of ambiguous cells.
  Evidence evidence;
  for_each_cell(grid, begin, end, [&](Place const& place, Readings const& readings) {
    auto const value = readings.point ? readings.point : readings.comma;
    if (!value && place.is_filled() && place.kind() != Kind::missing) {
      bool const has_choice = end - begin > 1 && !grid.is_numeric[place.column];
      fail("{} is not a number; {}", describe(grid, place),
           has_choice ? "load the numeric columns one at a time, by name"
                      : "correct it, or write NA if it is missing");
    }
    evidence.add(place, readings);
    if (readings.is_ambiguous()) with_comma.emplace_back(values.size(), *readings.comma);
    values.push_back(value.value_or(std::numeric_limits<double>::quiet_NaN()));
  });
  if (uses_decimal_comma(grid, evidence))
    for (auto const& [position, value] : with_comma) values[position] = value;
  return values;
}

}  // namespace tally::io::detail::table
