// The rows that have numbers vote on the table's width. The first row of that width with only
// numbers in its numeric columns is certainly data. So is whatever looks like data right above it,
// so that a typo there is refused and not passed over. The lines above that are tried as headers.

#include <tally/io/detail/table/grid.hpp>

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

void choose_columns(Grid& grid, Profiles const& profiles) {
  Profile const* best = &profiles.begin()->second;
  for (auto const& entry : profiles)
    if (entry.second.votes >= best->votes) best = &entry.second;
  grid.begin = best->columns.size();
  for (Counts const& counts : best->columns) {
    grid.is_numeric.push_back(counts.numbers >= counts.words);
    if (counts.filled == 0) continue;
    grid.end = grid.is_numeric.size();
    grid.begin = std::min(grid.begin, grid.end - 1);
  }
}

bool fits(Grid const& grid, Cells const& cells) {
  return cells.size() >= grid.end && lies_within(cells, 0, grid.is_numeric.size());
}

/// Such as `-----` or `==== ====`.
bool is_rule(std::string_view line) {
  return line.find_first_not_of("-=_*+:|,; \t\r\n") == std::string_view::npos &&
         (has_any_of(line, "-=_") || line.find("*******") != std::string_view::npos);
}

/// `doubtful` is a row that could be data with mistakes or missing values.
enum class Look { prose, doubtful, sound };

Look look_of(Grid const& grid, Row const& row) {
  if (is_rule(row.text)) return Look::prose;
  Cells const cells = grid.cells_of(row);
  bool const is_fit = fits(grid, cells);
  Counts counts;
  for (std::size_t i = 0; i < cells.size(); ++i)
    if (!is_fit || (cells[i].is_filled() && grid.is_numeric[i])) counts.add(cells[i].kind());
  if (!is_fit) return 2 * counts.texts < counts.filled ? Look::doubtful : Look::prose;
  if (counts.numbers > 0 && counts.words == 0) return Look::sound;
  return counts.numbers > 0 || counts.texts == 0 ? Look::doubtful : Look::prose;
}

/// `about 1.5` right under a one-word header, which would otherwise pass for a line of prose.
bool is_remark(Row const& row, Row const& above) {
  return above.line + 1 == row.line && split(above.text, blanks).size() == 1 &&
         !is_rule(above.text) && std::ranges::any_of(split(row.text, blanks), &Cell::is_number);
}

auto first_row(Grid const& grid) {
  auto const& rows = grid.rows;
  auto const look = [&](Row const& row) { return look_of(grid, row); };
  auto first = std::ranges::find(rows, Look::sound, look);
  if (first == rows.end()) first = std::ranges::find(rows, Look::doubtful, look);
  while (first != rows.begin() && look(first[-1]) != Look::prose) --first;
  bool const may_be_remark = grid.is_numeric.size() == 1 && first - rows.begin() >= 2;
  return may_be_remark && is_remark(first[-1], first[-2]) ? first - 1 : first;
}

/// `above` has the lines above the rows, and `comments` those of the whole text.
void find_headers(Grid& grid, std::vector<Row> above, std::vector<Row> comments) {
  // Above a single column any word would fit, so only the nearest line counts.
  std::size_t const most = grid.end > 1 ? 3 : 1;
  auto const named = [](Header const& header) {
    return std::ssize(header.names) - std::ranges::count(header.names, "");
  };
  auto& headers = grid.headers;
  while (!above.empty() && is_rule(above.back().text)) above.pop_back();
  for (auto row = above.rbegin(); row != above.rend() && headers.size() < most; ++row) {
    auto header = grid.header_from(*row);
    if (!header) break;
    bool const is_better =
        !headers.empty() && grid.delimiter != blanks && named(*header) >= named(headers[0]);
    headers.insert(is_better ? headers.begin() : headers.end(), std::move(*header));
  }
  if (!headers.empty()) return;
  if (!above.empty()) grid.title = above.back();
  // NumPy's `savetxt` writes the header as a comment.
  std::erase_if(comments,
                [&](Row row) { return row.line > grid.rows[0].line || is_rule(row.text); });
  if (comments.empty()) return;
  if (auto header = grid.header_from(comments.back())) headers.push_back(std::move(*header));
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

Grid::Grid(std::string_view text, char delimiter) : delimiter(delimiter) {
  std::vector<Row> comments;
  Profiles profiles;
  for (Index line = 1; !text.empty(); ++line) {
    if (is_comment(text)) {
      std::string_view const words = trim(take_line(text));
      comments.push_back(
          {words.substr(std::min(words.find_first_not_of("#%/!"), words.size())), line});
      continue;
    }
    char const* const start = text.data();
    Cells const cells = take_row(text, delimiter);
    Row const row{{start, text.data()}, line};
    if (std::ranges::any_of(cells, &Cell::is_quoted)) {
      std::string_view lines = row.text;
      for (take_line(lines); !lines.empty(); take_line(lines)) ++line;
    }
    // pandas writes a missing value that is alone in its row as `""`.
    if (std::ranges::any_of(cells, &Cell::is_filled) || (cells.size() == 1 && cells[0].is_quoted))
      rows.push_back(row);
    vote(profiles, cells);
  }
  if (!profiles.empty()) choose_columns(*this, profiles);
  auto const first = profiles.empty() ? rows.cend() : first_row(*this);
  std::vector<Row> above(rows.cbegin(), first);
  rows.erase(rows.begin(), first);
  if (!rows.empty()) find_headers(*this, std::move(above), std::move(comments));
  for (Header const& header : headers) {
    for (std::size_t i = 0; i < header.names.size(); ++i) {
      if (header.names[i].empty()) continue;
      begin = std::min(begin, i);
      end = std::max(end, i + 1);
    }
  }
}

std::optional<Header> Grid::header_from(Row const& row) const {
  Cells cells = cells_of(row);
  if (delimiter == blanks && cells.size() > is_numeric.size()) cells = split_at_gaps(row.text);
  if (!fits(*this, cells)) return {};
  cells.resize(is_numeric.size());
  Header header{row.line};
  for (Cell const& cell : cells) header.names.push_back(name_in(cell));
  return header;
}

bool lies_within(Cells const& cells, std::size_t begin, std::size_t end) {
  for (std::size_t i = 0; i < cells.size(); ++i)
    if ((i < begin || i >= end) && cells[i].is_filled()) return false;
  return true;
}

}  // namespace tally::io::detail::table
