// Choosing the delimiter. The last lines decide, since prose comes first. Commas may be decimal
// marks and tabs may be alignment, so a table of either is also tried as one of blanks.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/table/grid.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>

namespace tally::io::detail::table {
namespace {

using std::ranges::any_of, std::ranges::none_of;

double share_of_numbers(Cells const& cells) {
  auto const numbers = static_cast<double>(std::ranges::count_if(cells, &Cell::is_number));
  return cells.empty() ? 0 : numbers / static_cast<double>(cells.size());
}

bool divides(std::string_view line, char delimiter) {
  Cells const cells = split(line, delimiter);
  if (none_of(cells, &Cell::is_number)) return false;
  if (delimiter != '\t') return cells.size() > 1;
  // Tabs may only be indentation, or padding after another delimiter.
  return std::ranges::count_if(cells, &Cell::is_filled) > 1 && none_of(cells, [](Cell cell) {
           return !cell.is_quoted && (cell.text.ends_with(',') || cell.text.ends_with(';'));
         });
}

/// The weight of the lines that it divides, less that of the lines of numbers that lack it.
double score(std::string_view text, char delimiter, TableLayout const& layout) {
  constexpr int most_lines = 24;
  constexpr double decay = 0.8;
  double total = 0, weight = 1;
  for (int lines = 0; !text.empty() && lines < most_lines;) {
    std::size_t const start = text.find_last_of("\r\n") + 1;
    std::string_view const line = text.substr(start);
    text = text.substr(0, start == 0 ? 0 : start - 1);
    if (none_of(line, is_digit) || is_comment(line, layout.comment_mark)) continue;
    if (divides(line, delimiter))
      total += weight;
    else if (line.find(delimiter) == std::string_view::npos)
      total -= weight * share_of_numbers(split(line, blanks));
    weight *= decay;
    ++lines;
  }
  return total;
}

/// The likeliest first. A file of semicolons and decimal commas is also divided by commas, so the
/// order here matters more than a small difference in score.
std::string candidates(std::string_view text, TableLayout const& layout) {
  if (layout.delimiter) return {*layout.delimiter};
  if (std::string_view rest = text; text.starts_with("sep=") && take_line(rest).size() == 5)
    return {text[4]};  // Excel's declaration.
  std::string delimiters = "\t;|,";
  double best = 0;
  for (char const delimiter : delimiters) best = std::max(best, score(text, delimiter, layout));
  std::erase_if(delimiters,
                [&](char delimiter) { return score(text, delimiter, layout) <= best / 2; });
  return delimiters.empty() ? std::string{blanks} : delimiters;
}

/// The first candidate under which a header fits, or else the first of all.
Grid choose_grid(Lines const& lines, TableLayout const& layout) {
  std::string const delimiters = candidates(lines.text, layout);
  Grid grid(lines, delimiters[0], layout);
  for (std::size_t i = 1; i < delimiters.size() && grid.headers.empty(); ++i)
    if (Grid other(lines, delimiters[i], layout); !other.headers.empty()) return other;
  return grid;
}

/// Commas divide the lines, and no header confirms that they should.
Grid settle_commas(Grid grid, std::optional<std::string> const& column) {
  // A comma that is not inside a number, when the lines are cut at blanks, leaves no doubt.
  for (Row const& row : grid.rows)
    for (Cell const& cell : split(row.text, blanks))
      if (has_any_of(cell.text, ",") && !cell.is_number()) return grid;
  Grid other(grid.lines, blanks, grid.layout);
  auto const is_asked_for = [&](std::string const& name) {
    return column && is_same_name(name, *column);
  };
  if (other.end > 1 || grid.layout.decimal_mark == ',' ||
      (!other.headers.empty() && any_of(other.headers[0].names, is_asked_for)))
    return other;
  // `7,1` is two columns unless a title or a `,07` suggests one with a decimal comma.
  auto const padded = std::ranges::find_if(grid.rows, [](Row const& row) {
    std::size_t const zero = row.text.find(",0");
    return zero != std::string_view::npos && zero + 2 < row.text.size() &&
           is_digit(row.text[zero + 2]);
  });
  if (grid.layout.decimal_mark || (padded == grid.rows.end() && !grid.title)) return grid;
  Row const& doubtful = padded == grid.rows.end() ? grid.rows[0] : *padded;
  fail(
      "line {}: {} is ambiguous: its comma may divide columns or be a decimal comma; pass "
      "delimiter=\",\" or decimal=\",\" to say which",
      doubtful.line, excerpt_of_line(doubtful.text));
}

/// Columns aligned with tabs have more of them after a short cell.
bool is_ragged(Grid const& grid) {
  return any_of(grid.rows, [&](Row const& row) { return row.width != grid.is_numeric.size(); });
}

/// Of a grid that is not ragged.
bool has_empty_column(Grid const& grid) {
  std::vector<bool> is_filled(grid.end);
  for (Row const& row : grid.rows) {
    Cells const cells = grid.cells_of(row);
    for (std::size_t i = 0; i < grid.end; ++i) is_filled[i] = is_filled[i] || cells[i].is_filled();
  }
  for (std::size_t i = grid.begin; i < grid.end; ++i)
    if (!is_filled[i] && grid.name_of(i).empty()) return true;
  return false;
}

/// Tabs divide the lines, but they may be there to align them.
Grid settle_tabs(Grid grid) {
  bool const is_misfit = grid.title && has_any_of(grid.title->text, "\t");
  if (!is_misfit && !is_ragged(grid) && !has_empty_column(grid)) return grid;
  Grid other(grid.lines, blanks, grid.layout);
  bool const keeps_header = grid.headers.empty() || !other.headers.empty();
  return other.rows.size() == grid.rows.size() && keeps_header && !is_ragged(other) ? other : grid;
}

/// `a,b` above `1,5,2,5`. A title has a space after its comma.
void refuse_misfit_header(Grid const& grid, Row const& title) {
  std::size_t const names = split(title.text, grid.delimiter).size(),
                    cells = grid.is_numeric.size();
  if (!grid.layout.header &&
      (names < 2 || grid.delimiter == blanks || title.text.find(", ") != std::string_view::npos))
    return;
  fail(
      "line {}: the header has {} names, but line {} has {} cells; {}if it is no header, pass "
      "skiprows={}",
      title.line, names, grid.rows[0].line, grid.layout.header ? cells : grid.rows[0].width,
      names + 1 == cells ? "if the names are of the cells after the first, pass header=True; " : "",
      title.line);
}

}  // namespace

Grid find_grid(std::string_view text, TableLayout const& layout,
               std::optional<std::string> const& column) {
  Grid grid = choose_grid({text, layout}, layout);
  if (grid.rows.empty()) {
    auto const has_digit = [](Row const& row) { return any_of(row.text, is_digit); };
    fail("it is not HDF5, netCDF, .npy or Matrix Market, and as text it has no row of numbers{}",
         layout != TableLayout{} ? " with these arguments"
         : any_of(grid.comments, has_digit)
             ? "; if its rows start as comments do, pass comments=None"
             : "");
  }
  if (grid.delimiter == '\t' && !layout.delimiter) grid = settle_tabs(std::move(grid));
  if (grid.delimiter == ',' && !layout.delimiter && grid.headers.empty())
    grid = settle_commas(std::move(grid), column);
  if (grid.title && !grid.title->text.starts_with("sep=")) refuse_misfit_header(grid, *grid.title);
  return grid;
}

}  // namespace tally::io::detail::table
