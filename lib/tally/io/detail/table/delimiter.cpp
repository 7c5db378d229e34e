// Choosing the delimiter. The last lines decide, since prose comes first.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/table/grid.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>

namespace tally::io::detail::table {
namespace {

using Lines = std::vector<std::string_view>;

/// Those that have a digit and are not comments, the last one first.
Lines last_lines(std::string_view text) {
  constexpr std::size_t most = 24;
  Lines lines;
  while (!text.empty() && lines.size() < most) {
    std::size_t const start = text.find_last_of("\r\n") + 1;
    std::string_view const line = text.substr(start);
    if (std::any_of(line.begin(), line.end(), is_digit) && !is_comment(line)) lines.push_back(line);
    text = text.substr(0, start == 0 ? 0 : start - 1);
  }
  return lines;
}

double share_of_numbers(Cells const& cells) {
  auto const numbers = std::count_if(cells.begin(), cells.end(), [](Cell const& cell) {
    return kind_of(cell.text) == Kind::number;
  });
  return static_cast<double>(numbers) / static_cast<double>(std::max<std::size_t>(cells.size(), 1));
}

bool divides(std::string_view line, char delimiter) {
  Cells cells = split(line, delimiter);
  if (delimiter == '\t') {
    // Tabs may only be indentation, or padding after another delimiter.
    std::erase_if(cells, [](Cell const& cell) { return cell.text.empty(); });
    for (Cell const& cell : cells)
      if (!cell.is_quoted && (cell.text.ends_with(',') || cell.text.ends_with(';'))) return false;
  }
  return cells.size() > 1 && share_of_numbers(cells) > 0;
}

/// The weight of the lines that it divides, less that of the lines of numbers that lack it.
double score(Lines const& lines, char delimiter) {
  constexpr double decay = 0.8;
  double total = 0;
  double weight = 1;
  for (std::string_view const line : lines) {
    if (divides(line, delimiter))
      total += weight;
    else if (line.find(delimiter) == std::string_view::npos)
      total -= weight * share_of_numbers(split(line, blanks));
    weight *= decay;
  }
  return total;
}

/// Whether each comma is inside a number when the lines are cut at blanks.
bool commas_could_be_in_numbers(Lines const& lines) {
  return std::all_of(lines.begin(), lines.end(), [](std::string_view line) {
    Cells const cells = split(line, blanks);
    return std::all_of(cells.begin(), cells.end(), [](Cell const& cell) {
      return cell.text.find(',') == std::string_view::npos || kind_of(cell.text) == Kind::number;
    });
  });
}

Lines lines_of(Grid const& grid) {
  Lines lines;
  lines.reserve(grid.rows.size());
  for (Row const& row : grid.rows) lines.push_back(row.text);
  return lines;
}

bool has_name(Grid const& grid, std::string const& column) {
  for (Header const& header : grid.headers)
    for (std::string const& name : header.names)
      if (is_same_name(name, column)) return true;
  return false;
}

/// `7,1` is two columns unless something suggests one with a decimal comma. Then it is refused.
void refuse_doubtful_commas(Grid const& grid) {
  auto const has_padded_group = [](Row const& row) {
    std::size_t const zero = row.text.find(",0");
    return zero != std::string_view::npos && zero + 2 < row.text.size() &&
           is_digit(row.text[zero + 2]);
  };
  auto doubtful = std::find_if(grid.rows.begin(), grid.rows.end(), has_padded_group);
  if (doubtful == grid.rows.end() && !grid.title) return;
  if (doubtful == grid.rows.end()) doubtful = grid.rows.begin();
  std::string_view text = doubtful->text;
  fail(
      "line {}: {} is ambiguous: its comma may divide columns or be a decimal comma; put a header "
      "with a name for each column above the rows, and load a single column by its name",
      doubtful->line, excerpt(trim(take_line(text))));
}

/// Commas divide the lines, and no header confirms that they should.
Grid settle_commas(Grid grid, std::string_view text, std::optional<std::string> const& column) {
  if (!commas_could_be_in_numbers(lines_of(grid))) return grid;
  Grid other(text, blanks);
  if (other.end > 1 || (column && has_name(other, *column))) return other;
  refuse_doubtful_commas(grid);
  return grid;
}

/// `a,b` above `1,5,2,5`. A title has a space after its comma.
void refuse_misfit_header(Grid const& grid) {
  if (!grid.title || grid.delimiter == blanks ||
      grid.title->text.find(", ") != std::string_view::npos)
    return;
  if (std::size_t const names = split(grid.title->text, grid.delimiter).size(); names > 1) {
    fail("line {}: the header has {} names, but line {} has {} cells", grid.title->line, names,
         grid.rows[0].line, split(grid.rows[0].text, grid.delimiter).size());
  }
}

/// Columns aligned with tabs have more of them after a short cell.
bool is_ragged(Grid const& grid) {
  return std::any_of(grid.rows.begin(), grid.rows.end(), [&](Row const& row) {
    return split(row.text, grid.delimiter).size() != grid.is_numeric.size();
  });
}

bool has_empty_column(Grid const& grid) {
  std::vector<bool> is_filled(grid.is_numeric.size());
  for (Row const& row : grid.rows) {
    Cells const cells = split(row.text, grid.delimiter);
    for (std::size_t i = 0; i < std::min(cells.size(), is_filled.size()); ++i)
      is_filled[i] = is_filled[i] || !cells[i].text.empty();
  }
  for (std::size_t i = grid.begin; i < grid.end; ++i)
    if (!is_filled[i] && (grid.headers.empty() || grid.headers[0].names[i].empty())) return true;
  return false;
}

/// Tabs divide the lines, but they may be there to align them.
Grid settle_tabs(Grid grid, std::string_view text) {
  bool const is_misfit = grid.title && grid.title->text.find('\t') != std::string_view::npos;
  if (!is_misfit && !is_ragged(grid) && !has_empty_column(grid)) return grid;
  Grid other(text, blanks);
  bool const keeps_header = grid.headers.empty() || !other.headers.empty();
  return other.rows.size() == grid.rows.size() && keeps_header && !is_ragged(other) ? other : grid;
}

/// The likeliest first. A file of semicolons and decimal commas is also divided by commas, so the
/// order here matters more than a small difference in score.
std::string candidates(std::string_view text) {
  if (std::string_view first = text;
      (first = take_line(first)).size() == 5 && first.starts_with("sep="))
    return {first[4]};  // Excel's declaration.
  Lines const lines = last_lines(text);
  std::string delimiters = "\t;|,";
  double best = 0;
  for (char const delimiter : delimiters) best = std::max(best, score(lines, delimiter));
  std::erase_if(delimiters, [&](char delimiter) { return score(lines, delimiter) <= best / 2; });
  return delimiters.empty() ? std::string{blanks} : delimiters;
}

/// The first candidate under which a header fits, or else the first of all.
Grid choose_grid(std::string_view text) {
  std::string const delimiters = candidates(text);
  Grid grid(text, delimiters[0]);
  for (std::size_t i = 1; i < delimiters.size() && grid.headers.empty(); ++i)
    if (Grid other(text, delimiters[i]); !other.headers.empty()) return other;
  return grid;
}

}  // namespace

Grid find_grid(std::string_view text, std::optional<std::string> const& column) {
  Grid grid = choose_grid(text);
  if (grid.rows.empty())
    fail("it is not HDF5, netCDF, .npy or Matrix Market, and as text it has no row of numbers");
  if (grid.delimiter == '\t') grid = settle_tabs(std::move(grid), text);
  if (grid.delimiter == ',' && grid.headers.empty())
    grid = settle_commas(std::move(grid), text, column);
  if (!text.starts_with("sep=") || (grid.title && grid.title->line > 1)) refuse_misfit_header(grid);
  return grid;
}

}  // namespace tally::io::detail::table
