// A cell like `1,234` has two values, so the decimal mark is chosen for all the cells together:
// by those that can be read in only one way, else by the other columns, else by the delimiter.

#include <tally/io/detail/table/values.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/table/advice.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace tally::io::detail::table {

/// A cell, with what a message says of it.
struct Place : Cell {
  Index line = 0;
  std::size_t column = 0;
};

namespace {

std::string describe(Grid const& grid, Place const& place) {
  std::string const name = grid.name_of(place.column);
  return fmt::format("line {}, column {}: {}", place.line,
                     name.empty() ? std::to_string(place.column + 1) : excerpt(name),
                     excerpt(place.text));
}

[[noreturn]] void fail_ambiguous(Grid const& grid, Place const& place) {
  Readings const readings(place.text);
  fail("{} is ambiguous: it may be {} or {}; pass decimal=\".\" or decimal=\",\" to say which",
       describe(grid, place), readings.point.value_or(0), readings.comma.value_or(0));
}

/// `usecols=(0, 2)`, for those of the columns that are numeric.
std::string choice_of_columns(Grid const& grid, std::size_t end) {
  std::vector<std::string> numbers;
  for (std::size_t i = grid.begin; i < end; ++i)
    if (grid.is_numeric[i]) numbers.push_back(std::to_string(i));
  return fmt::format("{}choose the numeric columns, as with usecols={}",
                     grid.headers.empty() ? "" : "name a column, or ",
                     numbers.size() == 1 ? numbers[0] : '(' + join(numbers) + ')');
}

[[noreturn]] void fail_not_number(Grid const& grid, Row const& row, Place const& place,
                                  bool has_choice) {
  bool const may_be_words =
      grid.look_of(row) == Look::prose || (&row == grid.rows.data() && !grid.headers.empty());
  auto const way = may_be_words ? way_past(grid, row) : std::nullopt;
  fail("{} is not a number; {}", describe(grid, place),
       has_choice && !grid.is_numeric[place.column]
           ? choice_of_columns(grid, grid.end)
           : fmt::format("correct it, or pass na_values={} if it is missing{}", excerpt(place.text),
                         way ? "; " + *way : ""));
}

/// The integer that all of a cell spells, if int64 holds it.
std::optional<Index> integer_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Index value = 0;
  auto const [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

/// As pandas, R and spreadsheets write bools.
std::optional<double> truth_in(std::string_view text) {
  if (text == "True" || text == "TRUE") return 1;
  if (text == "False" || text == "FALSE") return 0;
  return {};
}

constexpr double least_inexact = 0x1p53;

/// Calls `f(row, place)` for some columns, row by row.
void for_each_cell(Grid const& grid, std::vector<std::size_t> const& columns, auto const& f) {
  for (Row const& row : grid.rows)
    for (std::size_t const column : columns)
      f(row, Place{grid.cell(row, column), row.line, column});
}

/// `values` has the cells as floats, which may have lost digits.
Array integers_of(Grid const& grid, std::vector<std::size_t> const& columns,
                  std::vector<double> const& values) {
  std::vector<Index> integers;
  integers.reserve(values.size());
  for_each_cell(grid, columns, [&](Row const&, Place const& place) {
    double const value = values[integers.size()];
    bool const is_exact = std::abs(value) < least_inexact && value == std::floor(value);
    auto const integer = is_exact ? static_cast<Index>(value) : integer_in(place.text);
    if (!integer)
      fail("{} is not an integer that int64 holds; leave out dtype to read floats",
           describe(grid, place));
    integers.push_back(*integer);
  });
  return Array::of(integers);
}

}  // namespace

/// What the numbers show of how they are spelled: the first cell of each sort.
struct Values::Evidence {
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

Values::Values(Grid const& grid) : grid_(grid) {}

Values::~Values() = default;

void Values::check_widths(bool ignores_flags) {
  if (has_one_width_) return;
  std::size_t const columns = grid_.end - grid_.begin;
  std::size_t numbers = grid_.end;
  while (numbers > grid_.begin && !grid_.is_numeric[numbers - 1]) --numbers;
  for (Row const& row : grid_.rows) {
    if (row.width == grid_.end && grid_.begin == 0) continue;
    Cells const cells = grid_.cells_of(row);
    if (lies_within(cells, 0, 0) ||
        (cells.size() >= grid_.end && lies_within(cells, grid_.begin, grid_.end)))
      continue;
    bool const has_flags =
        cells.size() >= numbers && numbers > grid_.begin && cells[numbers - 1].is_number() &&
        std::none_of(cells.begin() + Index(numbers), cells.end(), std::mem_fn(&Cell::is_number));
    if (has_flags && ignores_flags) continue;
    auto const way = way_past(grid_, row);
    fail("line {}: {} has {} cell{}, but the table has {} column{}{}{}", row.line,
         excerpt_of_line(row.text), cells.size(), cells.size() == 1 ? "" : "s", columns,
         columns == 1 ? "" : "s",
         has_flags ? "; to pass over flags, " + choice_of_columns(grid_, numbers) : "",
         way ? "; " + *way : "");
  }
  has_one_width_ = !ignores_flags;
}

Values::Evidence Values::evidence_of(std::size_t begin, std::size_t end) const {
  std::vector<std::size_t> columns;
  for (std::size_t i = begin; i < end; ++i)
    if (grid_.is_numeric[i]) columns.push_back(i);
  Evidence evidence;
  for_each_cell(grid_, columns,
                [&](Row const&, Place const& place) { evidence.add(place, Readings(place.text)); });
  return evidence;
}

/// For the cells that are ambiguous. Throws InputError if the cells disagree, or leave it open.
bool Values::uses_decimal_comma(Evidence const& own) {
  if (own.point && own.comma) {
    auto const [earlier, later] = std::ranges::minmax(*own.point, *own.comma, {}, &Place::line);
    fail("{} has another decimal mark than {} on line {}; use one throughout",
         describe(grid_, later), excerpt(earlier.text), earlier.line);
  }
  if (!own.doubtful_point && !own.doubtful_comma) return false;
  if (!own.point && !own.comma && !all_)
    all_ = std::make_unique<Evidence>(evidence_of(grid_.begin, grid_.end));
  Evidence const& all = own.point || own.comma ? own : *all_;
  bool const is_settled = all.point.has_value() != all.comma.has_value();
  bool const is_comma =
      is_settled ? all.comma.has_value() : own.doubtful_comma && grid_.delimiter == ';';
  // A lone `1,234` among `1.5`s is as likely a slip as a thousand, unless a spreadsheet quoted it.
  auto const& grouped = is_comma ? own.doubtful_point : own.doubtful_comma;
  if (grouped && !(is_settled && (all.has_groups || (!is_comma && grid_.delimiter == ','))))
    fail_ambiguous(grid_, *grouped);
  // Those who write semicolons often write 1.234 for a thousand, beside 987.
  if (auto const& cell = own.doubtful_point;
      cell && !is_settled && !is_comma && grid_.delimiter == ';' &&
      evidence_of(cell->column, cell->column + 1).has_integer)
    fail_ambiguous(grid_, *cell);
  return is_comma;
}

Array Values::read(std::vector<std::size_t> const& columns, bool are_integers, bool ignores_flags,
                   std::vector<std::string>& warnings) {
  check_widths(ignores_flags);
  auto const mark = grid_.layout.decimal_mark;
  std::vector<double> values;
  values.reserve(grid_.rows.size() * columns.size());
  std::vector<std::pair<std::size_t, double>> with_comma;  // The other values of ambiguous cells.
  std::optional<Place> rounded;
  Evidence evidence;
  for_each_cell(grid_, columns, [&](Row const& row, Place const& place) {
    Readings const readings(place.text);
    auto value = mark == ',' || (!mark && !readings.point) ? readings.comma : readings.point;
    if (!value) value = truth_in(place.text);
    if (!value && place.is_filled() && place.kind() != Kind::missing)
      fail_not_number(grid_, row, place, columns.size() > 1);
    if (!mark) evidence.add(place, readings);
    if (readings.is_ambiguous()) with_comma.emplace_back(values.size(), *readings.comma);
    values.push_back(value.value_or(std::numeric_limits<double>::quiet_NaN()));
    if (rounded || !(std::abs(values.back()) >= least_inexact)) return;
    if (auto const integer = integer_in(place.text);
        integer && static_cast<long double>(*integer) != *value)
      rounded = place;
  });
  if (uses_decimal_comma(evidence))
    for (auto const& [position, value] : with_comma) values[position] = value;
  if (are_integers) return integers_of(grid_, columns, values);
  if (rounded) {
    warnings.push_back(describe(grid_, *rounded) +
                       " loses digits as a float; load its column with dtype=int64 to keep them");
  }
  return Array::of(values);
}

}  // namespace tally::io::detail::table
