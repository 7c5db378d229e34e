#include <tally/io/detail/table/grid.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <map>

namespace tally::io::detail::table {
namespace {

/// How many cells of each Kind.
struct Counts {
  void add(Kind kind) { ++of[static_cast<int>(kind)]; }
  Index operator[](Kind kind) const { return of[static_cast<int>(kind)]; }
  Index words() const { return (*this)[Kind::typo] + (*this)[Kind::text]; }
  Index filled() const { return (*this)[Kind::missing] + (*this)[Kind::number] + words(); }

  Index of[5] = {};
};

Counts count_kinds(Cells const& cells) {
  Counts counts;
  for (Cell const& cell : cells) counts.add(kind_of(cell.text));
  return counts;
}

bool are_empty(Cells const& cells, std::size_t from) {
  return std::all_of(cells.begin() + static_cast<Index>(std::min(from, cells.size())), cells.end(),
                     [](Cell const& cell) { return cell.text.empty(); });
}

/// Such as `-----` or `==== ====`.
bool is_rule(std::string_view line) {
  return line.find_first_not_of("-=_*+:|,; \t\r\n") == std::string_view::npos &&
         (line.find_first_of("-=_") != std::string_view::npos ||
          line.find("*******") != std::string_view::npos);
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

Index count_named(Header const& header) {
  return std::count_if(header.names.begin(), header.names.end(),
                       [](std::string const& name) { return !name.empty(); });
}

class GridFinder {
 public:
  GridFinder(Grid& grid, std::string_view text) : grid_(grid) {
    take_rows(text);
    if (profiles_.empty()) return;
    choose_columns();
    std::size_t const first = first_row();
    find_headers(first);
    grid_.rows.erase(grid_.rows.begin(), grid_.rows.begin() + static_cast<Index>(first));
    for (Header const& header : grid_.headers) {
      for (std::size_t i = 0; i < header.names.size(); ++i) {
        if (header.names[i].empty()) continue;
        grid_.begin = std::min(grid_.begin, i);
        grid_.end = std::max(grid_.end, i + 1);
      }
    }
  }

 private:
  /// What the rows of one width hold, of those that have a number.
  struct Profile {
    double votes = 0;
    std::vector<Counts> columns;
  };

  void take_rows(std::string_view text) {
    for (Index line = 1; !text.empty(); ++line) {
      if (is_comment(text)) {
        comments_.push_back({trim(take_line(text)), line});
        continue;
      }
      char const* const start = text.data();
      take_row(text, grid_.delimiter, cells_);
      Row const row{{start, text.data()}, line};
      if (std::any_of(cells_.begin(), cells_.end(), [](Cell cell) { return cell.is_quoted; })) {
        std::string_view lines = row.text;
        for (take_line(lines); !lines.empty(); take_line(lines)) ++line;
      }
      // pandas writes a missing value that is alone in its row as `""`.
      if (are_empty(cells_, 0) && !(cells_.size() == 1 && cells_[0].is_quoted)) continue;
      grid_.rows.push_back(row);
      add_to_profile();
    }
  }

  /// Prose has few numbers for its length, and so has little say in the table's width.
  void add_to_profile() {
    kinds_.clear();
    Counts counts;
    for (Cell const& cell : cells_) counts.add(kinds_.emplace_back(kind_of(cell.text)));
    if (counts[Kind::number] == 0) return;
    Profile& profile = profiles_[cells_.size()];
    double const share =
        1 - static_cast<double>(counts.words()) / static_cast<double>(counts.filled());
    profile.votes += share * share;
    profile.columns.resize(cells_.size());
    for (std::size_t i = 0; i < kinds_.size(); ++i) profile.columns[i].add(kinds_[i]);
  }

  void choose_columns() {
    Profile const* best = &profiles_.begin()->second;
    for (auto const& entry : profiles_)
      if (entry.second.votes >= best->votes) best = &entry.second;
    grid_.begin = best->columns.size();
    for (std::size_t i = 0; i < best->columns.size(); ++i) {
      Counts const& counts = best->columns[i];
      grid_.is_numeric.push_back(counts[Kind::number] >= counts.words());
      if (counts.filled() == 0) continue;
      grid_.begin = std::min(grid_.begin, i);
      grid_.end = i + 1;
    }
  }

  /// Of the cells in numeric columns; nothing if the row has another width.
  std::optional<Counts> count_numeric_cells(Row const& row) const {
    Cells const cells = split(row.text, grid_.delimiter);
    if (cells.size() < grid_.end || !are_empty(cells, grid_.is_numeric.size())) return {};
    Counts counts;
    for (std::size_t i = 0; i < std::min(cells.size(), grid_.is_numeric.size()); ++i)
      if (grid_.is_numeric[i]) counts.add(kind_of(cells[i].text));
    return counts;
  }

  bool is_sound(Row const& row) const {
    auto const counts = count_numeric_cells(row);
    return counts && (*counts)[Kind::number] > 0 && counts->words() == 0;
  }

  /// Whether it could be a row with mistakes or missing values.
  bool could_be_data(Row const& row) const {
    if (is_rule(row.text)) return false;
    if (auto const counts = count_numeric_cells(row))
      return (*counts)[Kind::number] > 0 || (*counts)[Kind::text] == 0;
    Counts const counts = count_kinds(split(row.text, grid_.delimiter));
    return 2 * counts[Kind::text] < counts.filled();
  }

  std::size_t first_row() const {
    auto const& rows = grid_.rows;
    auto first =
        std::find_if(rows.begin(), rows.end(), [this](auto& row) { return is_sound(row); });
    if (first == rows.end())
      first =
          std::find_if(rows.begin(), rows.end(), [this](auto& row) { return could_be_data(row); });
    while (first != rows.begin() && could_be_data(first[-1])) --first;
    if (grid_.is_numeric.size() == 1 && first - rows.begin() >= 2 &&
        is_remark(first[-1], first[-2]))
      --first;
    return first - rows.begin();
  }

  /// `about 1.5` right under a one-word header, which would otherwise pass for a line of prose.
  static bool is_remark(Row const& row, Row const& above) {
    return above.line + 1 == row.line && split(above.text, blanks).size() == 1 &&
           !is_rule(above.text) && count_kinds(split(row.text, blanks))[Kind::number] > 0;
  }

  void find_headers(std::size_t first) {
    constexpr std::size_t most = 3;
    if (first == grid_.rows.size()) return;
    Index const first_line = grid_.rows[first].line;
    while (first > 0 && is_rule(grid_.rows[first - 1].text)) --first;
    auto& headers = grid_.headers;
    // Above a single column any word would fit, so only the nearest line counts.
    for (auto i = first; i-- > 0 && headers.size() < (grid_.end > 1 ? most : 1);) {
      auto header = grid_.header_from(grid_.rows[i]);
      if (!header) break;
      bool const is_better = !headers.empty() && grid_.delimiter != blanks &&
                             count_named(*header) >= count_named(headers[0]);
      headers.insert(is_better ? headers.begin() : headers.end(), std::move(*header));
    }
    if (!headers.empty()) return;
    if (first > 0) grid_.title = grid_.rows[first - 1];
    find_commented_header(first_line);
  }

  /// As NumPy's `savetxt` writes it.
  void find_commented_header(Index first_line) {
    std::erase_if(comments_, [&](Row const& row) {
      return row.line > first_line || is_rule(row.text.substr(std::min(
                                          row.text.find_first_not_of("#%/!"), row.text.size())));
    });
    if (comments_.empty()) return;
    Row row = comments_.back();
    row.text.remove_prefix(std::min(row.text.find_first_not_of("#%/!"), row.text.size()));
    if (auto header = grid_.header_from(row)) grid_.headers.push_back(std::move(*header));
  }

  Grid& grid_;
  std::vector<Row> comments_;
  std::map<std::size_t, Profile> profiles_;
  Cells cells_;
  std::vector<Kind> kinds_;
};

}  // namespace

Grid::Grid(std::string_view text, char delimiter) : delimiter(delimiter) {
  GridFinder const finder(*this, text);
  if (is_numeric.empty()) rows.clear();
}

void Grid::split_row(Row const& row, Cells& cells) const {
  std::string_view text = row.text;
  take_row(text, delimiter, cells);
  auto const is_filled = [](Cell const& cell) { return !cell.text.empty(); };
  if (cells.size() >= end && are_empty(cells, end) &&
      std::none_of(cells.begin(), cells.begin() + static_cast<Index>(begin), is_filled))
    return;
  text = row.text;
  fail("line {}: {} has {} cell{}, but the table has {} column{}{}", row.line,
       excerpt(trim(take_line(text))), cells.size(), cells.size() == 1 ? "" : "s", end - begin,
       end - begin == 1 ? "" : "s",
       count_kinds(cells)[Kind::text] > 0 ? "; if it is a note, start it with #" : "");
}

std::optional<Header> Grid::header_from(Row const& row) const {
  std::size_t const width = is_numeric.size();
  Cells cells = split(row.text, delimiter);
  if (delimiter == blanks && cells.size() > width) cells = split_at_gaps(row.text);
  if (cells.size() < end || !are_empty(cells, width)) return {};
  cells.resize(width);
  Header header{row.line};
  for (Cell const& cell : cells) header.names.push_back(name_in(cell));
  return header;
}

bool is_same_name(std::string_view a, std::string_view b) {
  return lower_case(trim(a)) == lower_case(trim(b));
}

}  // namespace tally::io::detail::table
