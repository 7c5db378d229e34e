#include <tally/io/detail/table/doubts.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/table/advice.hpp>
#include <tally/io/detail/text.hpp>

#include <set>

namespace tally::io::detail::table {
namespace {

using std::ranges::all_of;

bool is_whole_number(std::string_view text) { return !text.empty() && all_of(text, is_digit); }

/// `2020-01-31` or `12:00:00`: text that no header or unit starts like.
bool is_stamp(std::string_view text) {
  return text.size() >= 7 && is_digit(text[0]) && has_any_of(text, "-/:.");
}

/// Whether a column has numbers, or else dates.
bool has_digits(Grid const& grid, std::size_t column) {
  return grid.is_numeric[column] ||
         is_stamp(grid.cell(grid.rows[grid.rows.size() / 2], column).text);
}

/// Whether a row has a word where the others have a number or a date.
bool has_word_in(Grid const& grid, Row const& row, std::size_t column) {
  Cell const cell = grid.cell(row, column);
  return has_digits(grid, column) && cell.kind() == Kind::text &&
         (grid.is_numeric[column] || !is_digit(cell.text[0]));
}

enum class Summary { no, perhaps, likely };

Summary summary_in(Grid const& grid, Row const& row) {
  static std::set<std::string_view> const likely = {
      "total",    "totals",  "grand total", "subtotal",
      "sum",      "average", "averages",    "avg",
      "mean",     "means",   "median",      "std",
      "stdev",    "stddev",  "std dev",     "standard deviation",
      "variance", "summe",   "gesamt",      "mittelwert",
      "moyenne",  "promedio"};
  static std::set<std::string_view> const possible = {"min",   "max", "minimum", "maximum",
                                                      "count", "all", "overall", "sd"};
  for (std::size_t column = 0; column < row.width; ++column) {
    std::string_view const text = grid.cell(row, column).text;
    if (text.empty()) continue;
    if (!is_letter(text[0])) break;
    std::string const label = lower_case(trim(text.substr(0, text.find_first_of(":(.="))));
    if (likely.contains(label)) return Summary::likely;
    std::string_view words = label;
    bool const has_word =
        likely.contains(take_word(words)) || likely.contains(label.substr(label.rfind(' ') + 1));
    return has_word || possible.contains(label) ? Summary::perhaps : Summary::no;
  }
  return Summary::no;
}

/// Whether a row starts with words, or with nothing, where the others have a number or a label.
bool is_odd_one(Grid const& grid, Row const& row) {
  auto const is_bare = [&](Row const& own) { return !grid.cell(own, grid.begin).is_filled(); };
  if (grid.end - grid.begin < 2 || lies_within(grid.cells_of(row), 0, 0)) return false;
  if (is_bare(row)) return std::ranges::count_if(grid.rows, is_bare) == 1;
  return has_word_in(grid, row, grid.begin);
}

/// A spreadsheet's closing total would double every sum. Notes may follow it.
void doubt_last_rows(Grid const& grid, std::vector<std::string>& warnings) {
  constexpr Index longest_footer = 8;
  auto const& rows = grid.rows;
  auto const is_likely = [&](Row const& row) { return summary_in(grid, row) == Summary::likely; };
  auto first = rows.end();
  while (first != rows.begin() &&
         (summary_in(grid, first[-1]) != Summary::no || is_odd_one(grid, first[-1])))
    --first;
  auto const start = std::find_if(
      std::min(first, rows.end() - std::min(longest_footer, std::ssize(rows))), first, is_likely);
  if (first == rows.begin() || start == rows.end()) return;
  std::string const message = fmt::format(
      "line {}: {} looks like a summary or a note; {}, or pass skipfooter=0 if it is data",
      start->line, excerpt_of_line(start->text),
      start == rows.begin()
          ? "start it with # to leave it out"
          : fmt::format("pass skipfooter={} to end the table above it", lines_from(grid, *start)));
  // A label that other rows have too is more likely a category.
  if (std::any_of(first, rows.end(), is_likely) && std::none_of(rows.begin(), first, is_likely))
    fail("{}", message);
  if (start == first || std::ranges::count_if(rows, is_likely) == 1) warnings.push_back(message);
}

/// Whether there are several, and each is a whole number that is one more than the last.
template <class At>
bool counts_up(std::size_t count, At const& at) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!is_whole_number(at(i)) || (i > 0 && parse_real(at(i)) != *parse_real(at(i - 1)) + 1))
      return false;
  }
  return count > 1;
}

/// pandas numbers the columns that have no names, and years are common names too.
void doubt_first_row(Grid const& grid, std::vector<std::string>& warnings) {
  if (grid.rows.size() < 2) return;
  Row const &first = grid.rows[0], &second = grid.rows[1];
  bool const has_corner = has_bare_corner(grid);
  std::size_t const from = grid.begin + (has_corner || !grid.is_numeric[grid.begin] ? 1 : 0);
  std::size_t const count = grid.end - from;
  bool const is_series = counts_up(count, [&](auto i) { return grid.cell(first, from + i).text; });
  bool const is_from_zero =
      count > 0 && grid.cell(first, from).text == "0" && (is_series || count == 1);
  bool is_unlike = count > 0;
  for (std::size_t i = from; i < grid.end; ++i)
    is_unlike = is_unlike && is_whole_number(grid.cell(first, i).text) &&
                !is_whole_number(grid.cell(second, i).text);
  auto const index = [&](auto i) { return grid.cell(grid.rows[i + 1], grid.begin).text; };

  std::string const message = fmt::format(
      "line {}: {} may be a header or a row; pass {}header=True or header=False to say which",
      first.line, excerpt_of_line(first.text),
      grid.title ? fmt::format("skiprows={}, and ", first.line - 1) : "");
  if (has_corner && (is_from_zero || is_unlike || counts_up(grid.rows.size() - 1, index)))
    fail("{}", message);
  bool const continues = counts_up(count, [&](auto i) { return grid.cell(second, from + i).text; });
  bool const is_numbering =
      is_series && !continues &&
      (from > grid.begin || (is_from_zero ? is_unlike || count > 2 : is_unlike && count > 2));
  // What writes `5.0` would not write `0`.
  auto const has_point_zero = [&](Row const& row) {
    return grid.cell(row, from).text.ends_with(".0");
  };
  if (has_corner || is_numbering ||
      (is_from_zero && std::ranges::any_of(grid.rows, has_point_zero))) {
    warnings.push_back(message);
  } else if (is_odd_one(grid, first)) {
    auto const rest =
        std::ranges::find_if_not(grid.rows, [&](Row const& row) { return is_odd_one(grid, row); });
    warnings.push_back(
        fmt::format("line {}: {} starts unlike the rows below; pass skiprows={} to leave it out, "
                    "or header=False if it is data",
                    first.line, excerpt_of_line(first.text), rest[-1].line));
  }
}

/// A row whose values are all marked as missing has no number, and so passes for names or units.
void doubt_headers(Grid const& grid, std::vector<std::string>& warnings) {
  std::vector<Header> headers = grid.headers;
  std::ranges::sort(headers, {}, &Header::line);
  std::optional<std::string> warning;
  for (Header const& header : headers) {
    std::vector<std::string> words;
    bool is_dated = false;
    for (std::size_t i = grid.begin; i < grid.end; ++i) {
      if (grid.is_numeric[i] && !header.names[i].empty()) words.push_back(header.names[i]);
      is_dated |= !grid.is_numeric[i] && has_digits(grid, i) && is_stamp(header.names[i]);
    }
    if (header.is_comment || words.empty() || has_any_of(words[0], "([")) continue;
    std::string const message = units_or_missing(grid, header.line, words[0]);
    if (is_dated && header.line > headers[0].line) fail("{}", message);
    if (!warning && words.size() > 1 && std::ranges::count(words, words[0]) == std::ssize(words))
      warning = message;
  }
  if (warning) warnings.push_back(*warning);
}

/// A unit may be a number, as salinity's is, which makes a row of units pass for data.
void doubt_units(Grid const& grid, std::vector<std::string>& warnings) {
  Row const& first = grid.rows[0];
  std::set<std::string_view> words;
  for (std::size_t i = grid.begin; i < grid.end; ++i)
    if (has_word_in(grid, first, i)) words.insert(grid.cell(first, i).text);
  std::size_t lead = grid.begin;
  while (lead + 1 < grid.end && !has_digits(grid, lead)) ++lead;
  auto const is_odd = [&](Row const& row) { return has_word_in(grid, row, lead); };
  if (has_digits(grid, lead) && !grid.is_numeric[lead] && !grid.cell(first, lead).is_filled()) {
    return warnings.push_back(fmt::format("line {}: {} has no date; if it holds units, pass {}",
                                          first.line, excerpt_of_line(first.text),
                                          omission_of(grid, {first.line})));
  }
  if (words.size() < (is_odd(first) ? 1 : 2)) return;
  std::set<Index> lines{first.line};
  for (auto row = grid.rows.begin(); row != grid.rows.end() && is_odd(*row); ++row)
    lines.insert(row->line);
  std::string const message = fmt::format(
      "line {}: {} has words where the rows below have none; pass {} to leave it out, or "
      "na_values={} if it is data",
      first.line, excerpt_of_line(first.text), omission_of(grid, lines), excerpt(*words.begin()));
  if (is_odd(first) && words.size() > 1 && (lead == grid.begin || !grid.is_numeric[lead]))
    fail("{}", message);
  warnings.push_back(message);
}

/// A program that appends to a file writes its header again, perhaps in another order.
void doubt_later_headers(Grid const& grid, std::vector<std::string>& warnings) {
  auto const& names = grid.headers[0].names;
  for (Row const& comment : grid.comments) {
    auto const later = grid.header_from(comment);
    if (!later || later->names == names || !std::ranges::is_permutation(later->names, names))
      continue;
    return warnings.push_back(fmt::format(
        "line {}: it names the columns in another order than line {}; read each part with skiprows "
        "and skipfooter",
        comment.line, grid.headers[0].line));
  }
}

/// Among rows that start with labels, `#1`, `#red` and `% fat` may be labels too.
void doubt_comments(Grid const& grid, std::vector<std::string>& warnings) {
  if (grid.is_numeric[0]) return;
  for (Row const& comment : grid.comments) {
    Cells const cells = split(comment.text, grid.delimiter);
    if (comment.text.empty()) continue;
    char const mark = comment.text.data()[-1];
    bool is_row =
        (mark == '#' ? !is_blank(comment.text[0]) : mark == '%' && grid.delimiter != blanks) &&
        grid.fits(cells);
    for (std::size_t i = 0; is_row && i < grid.end; ++i)
      is_row = !grid.is_numeric[i] || cells[i].kind() != Kind::text;
    if (!is_row) continue;
    std::string const message = fmt::format(
        "line {}: {} may be a comment or a row; pass comments=None to read it, or comments=\"{}\" "
        "to leave it out",
        comment.line, excerpt(mark + std::string(comment.text)), mark);
    if (is_whole_number(cells[0].text)) fail("{}", message);
    return warnings.push_back(message);
  }
}

/// An empty line is a row's whole width only in a table of one column.
void doubt_empty_rows(Grid const& grid, std::vector<std::string>& warnings) {
  auto const is_row = [&](Row const& row) { return row.width >= grid.end || grid.end == 1; };
  auto const first = std::ranges::find_if(grid.empty_rows, is_row);
  if (first == grid.empty_rows.end()) return;
  Index const others = std::count_if(first + 1, grid.empty_rows.end(), is_row);
  warnings.push_back(fmt::format(
      "line {} has no values, and is skipped{}; pass skip_blank_lines=False to read NaN there, or "
      "skip_blank_lines=True if it is a spacer",
      first->line, others > 0 ? fmt::format(", as are {} more", others) : ""));
}

}  // namespace

bool has_bare_corner(Grid const& grid) {
  auto const is_bare = [&](Row const& row) { return !grid.cell(row, grid.begin).is_filled(); };
  return grid.headers.empty() && grid.end - grid.begin > 1 && is_bare(grid.rows[0]) &&
         std::ranges::count_if(grid.rows, is_bare) == 1;
}

std::vector<std::string> raise_doubts(Grid const& grid) {
  std::vector<std::string> warnings;
  TableLayout const& given = grid.layout;
  if (!given.footer_lines) doubt_last_rows(grid, warnings);
  if (grid.headers.empty()) {
    if (!given.header) doubt_first_row(grid, warnings);
  } else {
    if (!given.header) doubt_headers(grid, warnings);
    doubt_units(grid, warnings);
    doubt_later_headers(grid, warnings);
  }
  if (grid.has_row_names && !grid.cell(grid.rows[0], 0).is_quoted && grid.is_numeric[0]) {
    warnings.push_back(
        fmt::format("line {}: the header is one name short, so its names are taken for the columns "
                    "after the first; "
                    "if they are not, number the columns with usecols",
                    grid.headers[0].line));
  }
  if (!given.comment_mark) doubt_comments(grid, warnings);
  if (!given.skips_empty_rows) doubt_empty_rows(grid, warnings);
  return warnings;
}

}  // namespace tally::io::detail::table
