#include <tally/io/detail/table/values.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <limits>

namespace tally::io::detail::table {
namespace {

/// A cell, for messages.
struct Place {
  Index line = 0;
  std::size_t column = 0;
  std::string_view text;
};

/// What the numbers show of how they are spelled: the first cell of each sort.
struct Evidence {
  void add(Readings const& readings, Place const& place) {
    auto const keep = [&](std::optional<Place>& first) {
      if (!first) first = place;
    };
    bool const has_point = place.text.find('.') != std::string_view::npos;
    bool const has_comma = place.text.find(',') != std::string_view::npos;
    if (readings.is_ambiguous()) {
      keep(has_point ? doubtful_point : doubtful_comma);
    } else if (readings.point && readings.comma) {
      if (*readings.point != 0 && *readings.point == *readings.point) keep(integer);
    } else {
      keep(readings.point ? point : comma);
      has_groups = has_groups || (readings.point ? has_comma : has_point);
    }
  }

  std::optional<Place> point, comma;                    ///< `1.5`, `1,5`
  std::optional<Place> doubtful_point, doubtful_comma;  ///< `1.234`, `1,234`
  std::optional<Place> integer;
  bool has_groups = false;  ///< Some cell certainly groups thousands: `1,234.5`.
};

class ValueReader {
 public:
  ValueReader(Grid const& grid, std::size_t begin, std::size_t end)
      : grid_(grid), begin_(begin), end_(end) {}

  std::vector<double> read() {
    values_.reserve(grid_.rows.size() * (end_ - begin_));
    Cells cells;
    for (Row const& row : grid_.rows) {
      grid_.split_row(row, cells);
      for (std::size_t i = begin_; i < end_; ++i) add({row.line, i, cells[i].text});
    }
    if (uses_decimal_comma())
      for (auto const& [position, value] : alternatives_) values_[position] = value;
    return std::move(values_);
  }

 private:
  void add(Place const& place) {
    Readings const readings(place.text);
    if (readings.is_ambiguous()) alternatives_.emplace_back(values_.size(), *readings.comma);
    if (readings.point || readings.comma) {
      evidence_.add(readings, place);
      values_.push_back(readings.point ? *readings.point : *readings.comma);
    } else if (Kind const kind = kind_of(place.text);
               kind == Kind::empty || kind == Kind::missing) {
      values_.push_back(std::numeric_limits<double>::quiet_NaN());
    } else {
      bool const has_choice = end_ - begin_ > 1 && !grid_.is_numeric[place.column];
      fail("{} is not a number; {}", describe(place),
           has_choice ? "load the numeric columns one at a time, by name"
                      : "correct it, or write NA if it is missing");
    }
  }

  /// Throws InputError if the cells disagree, or leave it open.
  bool uses_decimal_comma() const {
    Evidence const& own = evidence_;
    if (own.point && own.comma) {
      bool const comma_is_later = own.comma->line >= own.point->line;
      Place const& earlier = comma_is_later ? *own.point : *own.comma;
      fail("{} has another decimal mark than {} on line {}; use one throughout",
           describe(comma_is_later ? *own.comma : *own.point), excerpt(earlier.text), earlier.line);
    }
    if (alternatives_.empty()) return false;
    Evidence const all = own.point || own.comma ? own : evidence_of_all_columns();
    bool const is_settled = all.point.has_value() != all.comma.has_value();
    bool const is_comma =
        is_settled ? all.comma.has_value() : own.doubtful_comma && grid_.delimiter == ';';
    // A lone `1,234` among `1.5`s is as likely a slip as a thousand, unless a spreadsheet quoted
    // it.
    auto const& grouped = is_comma ? own.doubtful_point : own.doubtful_comma;
    if (grouped && !(is_settled && (all.has_groups || (!is_comma && grid_.delimiter == ','))))
      fail_ambiguous(*grouped);
    // Those who write semicolons often write 1.234 for a thousand, beside 987.
    if (!is_settled && !is_comma && grid_.delimiter == ';' && own.doubtful_point &&
        has_integer_in(own.doubtful_point->column))
      fail_ambiguous(*own.doubtful_point);
    return is_comma;
  }

  Evidence evidence_of(std::size_t begin, std::size_t end) const {
    Evidence evidence;
    Cells cells;
    for (Row const& row : grid_.rows) {
      grid_.split_row(row, cells);
      for (std::size_t i = begin; i < end; ++i) {
        Readings const readings(cells[i].text);
        if (grid_.is_numeric[i] && (readings.point || readings.comma))
          evidence.add(readings, {row.line, i, cells[i].text});
      }
    }
    return evidence;
  }

  Evidence evidence_of_all_columns() const { return evidence_of(grid_.begin, grid_.end); }

  bool has_integer_in(std::size_t column) const {
    return evidence_of(column, column + 1).integer.has_value();
  }

  [[noreturn]] void fail_ambiguous(Place const& place) const {
    Readings const readings(place.text);
    fail(
        "{} is ambiguous: it may be {} or {}; save the file with decimal points and no thousands "
        "separators",
        describe(place), readings.point.value_or(0), readings.comma.value_or(0));
  }

  std::string describe(Place const& place) const {
    std::string const name = grid_.headers.empty() ? "" : grid_.headers[0].names[place.column];
    return fmt::format("line {}, column {}: {}", place.line,
                       name.empty() ? std::to_string(place.column + 1) : excerpt(name),
                       excerpt(place.text));
  }

  Grid const& grid_;
  std::size_t begin_, end_;
  std::vector<double> values_;
  std::vector<std::pair<std::size_t, double>> alternatives_;  ///< With a decimal comma.
  Evidence evidence_;
};

bool is_total(Grid const& grid, Row const& row) {
  for (Cell const& cell : split(row.text, grid.delimiter)) {
    std::string const label = lower_case(cell.text.substr(0, cell.text.find(':')));
    if (!label.empty())
      return label == "total" || label == "totals" || label == "grand total" || label == "sum";
  }
  return false;
}

/// A spreadsheet's closing total would double every sum.
void refuse_total(Grid const& grid) {
  auto const& rows = grid.rows;
  if (rows.size() < 2 || !is_total(grid, rows.back())) return;
  if (std::none_of(rows.begin(), rows.end() - 1,
                   [&](Row const& row) { return is_total(grid, row); }))
    fail(
        "line {}: the last row looks like a total of the others; start it with # to leave it out, "
        "or give it another label",
        rows.back().line);
}

}  // namespace

std::vector<double> read_values(Grid const& grid, std::size_t begin, std::size_t end) {
  refuse_total(grid);
  return ValueReader(grid, begin, end).read();
}

}  // namespace tally::io::detail::table
