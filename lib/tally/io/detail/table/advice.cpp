#include <tally/io/detail/table/advice.hpp>

#include <tally/io/detail/text.hpp>

#include <fmt/ranges.h>

#include <algorithm>

namespace tally::io::detail::table {

Index lines_from(Grid const& grid, Row const& row) {
  return grid.layout.footer_lines.value_or(0) + grid.lines.last - row.line + 1;
}

std::string omission_of(Grid const& grid, std::set<Index> const& lines) {
  std::set<Index> all = grid.layout.omitted_lines;
  for (Index const line : lines) all.insert(line - 1);
  Index const top = grid.layout.skipped_lines;
  return fmt::format("skiprows={}[{}]", top > 0 ? fmt::format("list(range({})) + ", top) : "",
                     fmt::join(all, ", "));
}

std::string units_or_missing(Grid const& grid, Index line, std::string_view word) {
  return fmt::format(
      "line {0}: {1} is not a number; if the line holds units, pass {2}, and if a value is "
      "missing, na_values={1}",
      line, excerpt(word), omission_of(grid, {line}));
}

std::optional<std::string> way_past(Grid const& grid, Row const& row) {
  auto const is_sound = [&](Row const& other) { return grid.look_of(other) == Look::sound; };
  auto const& rows = grid.rows;
  auto const own = rows.begin() + (&row - rows.data());
  Index const above = std::count_if(rows.begin(), own, is_sound),
              below = std::count_if(own, rows.end(), is_sound);
  if (above > below || (above > 0 && below == 0))
    return fmt::format("if the table ends above it, pass skipfooter={}", lines_from(grid, row));
  if (own == rows.begin() && !grid.headers.empty())
    return "if the line holds units, pass " + omission_of(grid, {row.line});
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
