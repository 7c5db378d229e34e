#include <tally/io/detail/table/doubts.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <set>

namespace tally::io::detail::table {
namespace {

using std::ranges::all_of;

bool is_whole_number(std::string_view text) { return !text.empty() && all_of(text, is_digit); }

Index lines_from(Grid const& grid, Row const& row) {
  return grid.layout.footer_lines.value_or(0) + grid.lines.last - row.line + 1;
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
  return grid.is_numeric[grid.begin] && grid.cell(row, grid.begin).kind() == Kind::text;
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

/// Among rows that start with labels, `#1` and `#red` may be labels too.
void doubt_comments(Grid const& grid, std::vector<std::string>& warnings) {
  if (grid.is_numeric[0]) return;
  for (Row const& comment : grid.comments) {
    Cells const cells = split(comment.text, grid.delimiter);
    bool is_row = !comment.text.empty() && !is_blank(comment.text[0]) &&
                  comment.text.data()[-1] == '#' && grid.fits(cells);
    for (std::size_t i = 0; is_row && i < grid.end; ++i)
      is_row = !grid.is_numeric[i] || cells[i].kind() != Kind::text;
    if (!is_row) continue;
    std::string const message = fmt::format(
        "line {}: {} may be a comment or a row; pass comments=None to read it, or comments=\"#\" "
        "to leave it out",
        comment.line, excerpt('#' + std::string(comment.text)));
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
  if (!given.header && grid.headers.empty()) doubt_first_row(grid, warnings);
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

std::optional<std::string> way_past(Grid const& grid, Row const& row) {
  auto const is_sound = [&](Row const& other) { return grid.look_of(other) == Look::sound; };
  auto const& rows = grid.rows;
  auto const own = rows.begin() + (&row - rows.data());
  Index const above = std::count_if(rows.begin(), own, is_sound),
              below = std::count_if(own, rows.end(), is_sound);
  if (above > below || (above > 0 && below == 0))
    return fmt::format("if the table ends above it, pass skipfooter={}", lines_from(grid, row));
  // The preamble ends with the last such row before the longest stretch of sound ones.
  auto start = own + 1;
  for (auto next = start, end = start; next != rows.end();) {
    auto const stop = std::find_if_not(next, rows.end(), is_sound);
    if (stop - next > end - start) start = next, end = stop;
    next = stop == rows.end() ? stop : stop + 1;
  }
  if (below == 0 || !grid.headers.empty()) return {};
  auto const is_header = [&](Row const& other) {
    Cells const cells = grid.cells_of(other);
    return grid.look_of(other) == Look::prose &&
           (grid.fits(cells) || std::ranges::none_of(cells, &Cell::is_number));
  };
  while (start != rows.begin() && is_header(start[-1])) --start;
  return fmt::format("if the table starts below line {0}, pass skiprows={0}",
                     start == rows.begin() ? row.line : start[-1].line);
}

}  // namespace tally::io::detail::table
