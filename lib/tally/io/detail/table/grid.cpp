// The rows that have numbers vote on the table's width. The first row of that width with only
// numbers in its numeric columns is certainly data. So is whatever looks like data right above it,
// so that a typo there is refused and not passed over. The lines above that are tried as headers.

#include <tally/io/detail/table/grid.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <map>

namespace tally::io::detail::table {
namespace {

/// How many cells. Words are text or typos.
struct Counts {
  void add(Kind kind) {
    filled += kind != Kind::empty;
    numbers += kind == Kind::number;
    words += kind == Kind::text || kind == Kind::typo;
    texts += kind == Kind::text;
  }

  Index filled = 0, numbers = 0, words = 0, texts = 0;
};

/// What the rows of one width hold, of those that have a number.
struct Profile {
  double votes = 0;
  std::vector<Counts> columns;
};

using Profiles = std::map<std::size_t, Profile>;

/// Prose has few numbers for its length, and so has little say in the table's width.
void vote(Profiles& profiles, Cells const& cells) {
  PerCell<Kind> kinds(cells.size());
  Counts counts;
  for (std::size_t i = 0; i < cells.size(); ++i) counts.add(kinds[i] = cells[i].kind());
  if (counts.numbers == 0) return;
  Profile& profile = profiles[cells.size()];
  double const share = 1 - static_cast<double>(counts.words) / static_cast<double>(counts.filled);
  profile.votes += share * share;
  profile.columns.resize(cells.size());
  for (std::size_t i = 0; i < cells.size(); ++i) profile.columns[i].add(kinds[i]);
}

/// Such as `-----` or `==== ====`. `-,-` is a row of units, or of missing values.
bool is_rule(std::string_view line) {
  if (line.find("-,-") != std::string_view::npos && line.find("--") == std::string_view::npos)
    return false;
  return line.find_first_not_of("-=_*+:|,; \t\r\n") == std::string_view::npos &&
         (has_any_of(line, "-=_") || line.find("*******") != std::string_view::npos);
}

/// `about 1.5` right under a one-word header, which would otherwise pass for a line of prose.
bool is_remark(Row const& row, Row const& above) {
  return above.line + 1 == row.line && split(above.text, blanks).size() == 1 &&
         !is_rule(above.text) && std::ranges::any_of(split(row.text, blanks), &Cell::is_number);
}

auto first_row(Grid const& grid) {
  auto const& rows = grid.rows;
  auto const look = [&](Row const& row) { return grid.look_of(row); };
  auto first = std::ranges::find(rows, Look::sound, look);
  if (first == rows.end()) first = std::ranges::find(rows, Look::doubtful, look);
  while (first != rows.begin() && look(first[-1]) != Look::prose) --first;
  bool const may_be_remark = grid.is_numeric.size() == 1 && first - rows.begin() >= 2;
  return may_be_remark && is_remark(first[-1], first[-2]) ? first - 1 : first;
}

/// With `""` as one quote, and a line end as a space.
std::string name_in(Cell const& cell) {
  std::string name;
  for (std::size_t i = 0; i < cell.text.size(); ++i) {
    std::string_view const rest = cell.text.substr(i);
    name += rest[0] == '\r' || rest[0] == '\n' ? ' ' : rest[0];
    if (rest.starts_with("\r\n") || (cell.is_quoted && rest.starts_with("\"\""))) ++i;
  }
  return name;
}

/// Names with spaces in them, set apart by wider gaps.
Cells split_at_gaps(std::string_view line) {
  Cells cells;
  for (line = trim(take_line(line)); !line.empty();) {
    std::size_t const end = std::min({line.find("  "), line.find('\t'), line.size()});
    cells.push_back({trim(line.substr(0, end))});
    line = trim(line.substr(end));
  }
  return cells;
}

}  // namespace

Lines::Lines(std::string_view whole, TableLayout const& layout) : text(whole), first(1), last(0) {
  for (; first <= layout.skipped_lines && !text.empty(); ++first) take_line(text);
  Index count = 0;
  for (std::string_view rest = text.substr(0, text.find_last_not_of(" \t\r\n") + 1); !rest.empty();
       ++count)
    take_line(rest);
  Index const kept = std::max<Index>(count - layout.footer_lines.value_or(0), 0);
  last = first + kept - 1;
  if (kept == count) return;
  std::string_view rest = text;
  for (Index line = 0; line < kept; ++line) take_line(rest);
  text.remove_suffix(rest.size());
}

Grid::Grid(Lines const& text, char divider, TableLayout given)
    : lines(text), delimiter(divider), layout(std::move(given)) {
  cut_into_rows();
  auto const header = take_given_header();
  if (!choose_columns()) rows.clear();
  if (rows.empty()) return;
  Index top = header ? header->line : 0;
  if (header) {
    if (auto names = header_from(*header))
      headers = {std::move(*names)};
    else if (!adopt_short_header(*header))
      title = header;
  } else if (!layout.header) {
    auto const first = first_row(*this);
    std::vector<Row> above(rows.cbegin(), first);
    if (!above.empty()) top = above.back().line;
    rows.erase(rows.begin(), first);
    if (rows.empty()) return;
    find_headers(std::move(above));
  }
  keep_what_is_below(headers.empty() ? top : std::max(top, headers[0].line));
  for (Header const& each : headers) {
    for (std::size_t i = 0; i < each.names.size(); ++i) {
      if (each.names[i].empty()) continue;
      begin = std::min(begin, i);
      end = std::max(end, i + 1);
    }
  }
}

void Grid::cut_into_rows() {
  std::string_view text = lines.text;
  rows.reserve(lines.last - lines.first + 1);
  if (delimiter != blanks) cells_.reserve(rows.capacity() + std::ranges::count(text, delimiter));
  for (Index line = lines.first; !text.empty(); ++line) {
    if (layout.omitted_lines.contains(line - 1)) {
      take_line(text);
      continue;
    }
    if (is_comment(text, layout.comment_mark)) {
      std::string_view const words = trim(take_line(text));
      std::size_t const start = words.find_first_not_of(layout.comment_mark.value_or("#%/!"));
      comments.push_back({words.substr(std::min(start, words.size())), line});
      continue;
    }
    char const* const start = text.data();
    Cells const cells = take_row(text, delimiter);
    Row const row{{start, text.data()}, line, cells_.size(), cells.size()};
    if (row.text.size() > INT32_MAX) fail("line {} is longer than 2 GB", line);
    for (Cell const& cell : cells) {
      auto const is_it = [&](std::string const& mark) {
        return mark == cell.text || (parse_real(mark) && parse_real(mark) == parse_real(cell.text));
      };
      bool const is_marked = std::ranges::any_of(layout.missing_marks, is_it);
      cells_.push_back({static_cast<std::uint32_t>(cell.text.data() - start),
                        static_cast<std::uint32_t>(is_marked ? 0 : cell.text.size()),
                        cell.is_quoted});
    }
    if (std::ranges::any_of(cells, &Cell::is_quoted)) {
      std::string_view own = row.text;
      for (take_line(own); !own.empty(); take_line(own)) ++line;
    }
    // pandas writes a missing value that is alone in its row as `""`.
    bool const is_filled =
        std::ranges::any_of(cells, &Cell::is_filled) || (cells.size() == 1 && cells[0].is_quoted);
    (is_filled ? rows : empty_rows).push_back(row);
  }
}

std::optional<Row> Grid::take_given_header() {
  Index const place = layout.header.value_or(TableLayout::no_header);
  if (place < 0 || rows.empty()) return {};
  // NumPy's `savetxt` writes the header as a comment.
  if (place == 0 && !comments.empty() && comments[0].line == lines.first &&
      rows[0].line == lines.first + 1 &&
      split(comments[0].text, delimiter).size() == rows[0].width &&
      std::ranges::all_of(cells_of(rows[0]), &Cell::is_number))
    return comments[0];
  auto const header = rows.begin() + std::min(place, std::ssize(rows) - 1);
  Row const taken = *header;
  rows.erase(rows.begin(), header + 1);
  return taken;
}

/// Returns whether any row has a number.
bool Grid::choose_columns() {
  Profiles profiles;
  for (Row const& row : rows) vote(profiles, cells_of(row));
  if (profiles.empty()) return false;
  Profile const* best = &profiles.begin()->second;
  for (auto const& entry : profiles)
    if (entry.second.votes >= best->votes) best = &entry.second;
  begin = best->columns.size();
  for (Counts const& counts : best->columns) {
    is_numeric.push_back(counts.numbers >= counts.words);
    if (counts.filled == 0) continue;
    end = is_numeric.size();
    begin = std::min(begin, end - 1);
  }
  return true;
}

/// `above` has the lines above the rows.
void Grid::find_headers(std::vector<Row> above) {
  // Above a single column any word would fit, so only the nearest line counts.
  std::size_t const most = end > 1 ? 3 : 1;
  auto const named = [](Header const& header) {
    return std::ssize(header.names) - std::ranges::count(header.names, "");
  };
  while (!above.empty() && is_rule(above.back().text)) above.pop_back();
  for (auto row = above.rbegin(); row != above.rend() && headers.size() < most; ++row) {
    auto header = header_from(*row);
    if (!header) break;
    bool const is_better =
        !headers.empty() && delimiter != blanks && named(*header) >= named(headers[0]);
    headers.insert(is_better ? headers.begin() : headers.end(), std::move(*header));
  }
  if (!headers.empty() || (!above.empty() && adopt_short_header(above.back()))) return;
  if (!above.empty()) title = above.back();
  for (auto row = comments.rbegin(); row != comments.rend() && headers.size() < most; ++row) {
    if (row->line > rows[0].line || is_rule(row->text)) continue;
    auto header = header_from(*row);
    if (!header) break;
    headers.push_back(std::move(*header));
  }
}

/// R gives the column of row names no header. Unless the layout says so, only R's quotes show it.
bool Grid::adopt_short_header(Row const& row) {
  Cells const cells = split(row.text, delimiter);
  auto const is_named = [&](Row const& own) { return cell(own, 0).is_quoted; };
  has_row_names = cells.size() + 1 == is_numeric.size() &&
                  (layout.header || (std::ranges::all_of(cells, &Cell::is_quoted) &&
                                     std::ranges::all_of(rows, is_named)));
  if (!has_row_names) return false;
  headers = {{row.line, {""}}};
  for (Cell const& name : cells) headers[0].names.push_back(name_in(name));
  end = is_numeric.size();
  begin = 0;
  return true;
}

void Grid::keep_what_is_below(Index line) {
  std::erase_if(comments, [&](Row const& row) { return row.line <= line; });
  std::erase_if(empty_rows, [&](Row const& row) {
    return row.line <= line ||
           (row.width < 2 && (row.line < rows[0].line || row.line > rows.back().line));
  });
  if (layout.skips_empty_rows.value_or(true)) return;
  auto const added = rows.insert(rows.end(), empty_rows.begin(), empty_rows.end());
  std::ranges::inplace_merge(rows, added, {}, &Row::line);
}

Cell Grid::cell(Row const& row, std::size_t column) const {
  if (column >= row.width) return {};
  Extent const own = cells_[row.first_cell + column];
  return {{row.text.data() + own.start, own.size}, own.is_quoted != 0};
}

Cells Grid::cells_of(Row const& row) const {
  Cells cells(row.width);
  for (std::size_t i = 0; i < row.width; ++i) cells[i] = cell(row, i);
  return cells;
}

bool Grid::fits(Cells const& cells) const {
  return cells.size() >= end && lies_within(cells, 0, is_numeric.size());
}

Look Grid::look_of(Row const& row) const {
  if (is_rule(row.text)) return Look::prose;
  Cells const cells = cells_of(row);
  bool const is_fit = fits(cells);
  Counts counts;
  for (std::size_t i = 0; i < cells.size(); ++i)
    if (!is_fit || (cells[i].is_filled() && is_numeric[i])) counts.add(cells[i].kind());
  if (!is_fit) return 2 * counts.texts < counts.filled ? Look::doubtful : Look::prose;
  if (counts.numbers > 0 && counts.words == 0) return Look::sound;
  return counts.numbers > 0 || counts.texts == 0 ? Look::doubtful : Look::prose;
}

std::optional<Header> Grid::header_from(Row const& row) const {
  Cells cells = split(row.text, delimiter);
  if (delimiter == blanks && cells.size() > is_numeric.size()) cells = split_at_gaps(row.text);
  if (!fits(cells)) return {};
  cells.resize(is_numeric.size());
  Header header{row.line, {}, row.width == 0};
  for (Cell const& cell : cells) header.names.push_back(name_in(cell));
  return header;
}

bool lies_within(Cells const& cells, std::size_t begin, std::size_t end) {
  for (std::size_t i = 0; i < cells.size(); ++i)
    if ((i < begin || i >= end) && cells[i].is_filled()) return false;
  return true;
}

}  // namespace tally::io::detail::table
