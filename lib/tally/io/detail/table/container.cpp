// A text table: one array, whose columns can be named or numbered.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/table/advice.hpp>
#include <tally/io/detail/table/doubts.hpp>
#include <tally/io/detail/table/values.hpp>
#include <tally/io/detail/text.hpp>

#include <algorithm>
#include <numeric>

namespace tally::io::detail {
namespace table {
namespace {

/// An exact match wins, so that `t` and `T` can both be columns.
std::optional<std::size_t> find_in(Header const& header, std::string const& name) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> similar;
  for (std::size_t i = 0; i < header.names.size() && !trim(name).empty(); ++i) {
    if (header.names[i] == trim(name)) exact.push_back(i);
    if (is_same_name(header.names[i], name)) similar.push_back(i);
  }
  std::vector<std::size_t> const& found = exact.empty() ? similar : exact;
  if (found.size() > 1) {
    fail("line {}: columns {} and {} are both called '{}'", header.line, found[0] + 1, found[1] + 1,
         name);
  }
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

/// A line of words under the header is a row of units. But where only one column is numeric, a
/// single typo in the first row would look the same.
void refuse_doubtful_units(Grid const& grid, Header const& header, std::size_t column) {
  if (std::count(grid.is_numeric.begin() + Index(grid.begin),
                 grid.is_numeric.begin() + Index(grid.end), true) > 1)
    return;
  for (Header const& other : grid.headers) {
    std::string const& cell = other.names[column];
    if (other.line <= header.line || other.is_comment || cell.empty() || cell[0] == '(' ||
        cell[0] == '[')
      continue;
    fail("{}", units_or_missing(grid, other.line, cell));
  }
}

std::optional<std::size_t> find_column(Grid const& grid, std::string const& name) {
  for (Header const& header : grid.headers) {
    if (auto const column = find_in(header, name)) {
      refuse_doubtful_units(grid, header, *column);
      return column;
    }
  }
  return {};
}

Header known_names(Grid const& grid) {
  Header known = grid.headers.empty() ? Header{} : grid.headers[0];
  std::erase(known.names, "");
  return known;
}

/// A header like `Country,2019,2020` looks like a row until one of its names is asked for.
bool is_named_by_first_row(Grid const& grid, std::string const& name) {
  if (grid.layout.header || known_names(grid).names.size() > 1 || find_column(grid, name))
    return false;
  auto const first = grid.header_from(grid.rows[0]);
  auto const is_word = [](std::string const& text) { return Cell{text}.kind() == Kind::text; };
  return first && (std::ranges::any_of(first->names, is_word) || has_bare_corner(grid)) &&
         find_in(*first, name);
}

std::size_t place_of(Grid const& grid, Column const& column) {
  if (auto const* number = std::get_if<Index>(&column)) {
    auto const count = static_cast<Index>(grid.end);
    if (*number < -count || *number >= count)
      fail("there is no column {}: the table's {} are numbered from 0", *number, count);
    std::size_t const place = *number < 0 ? *number + count : *number;
    for (Header const& header : grid.headers) refuse_doubtful_units(grid, header, place);
    return place;
  }
  auto const& name = std::get<std::string>(column);
  if (auto const place = find_column(grid, name)) return *place;
  if (Header const known = known_names(grid); !known.names.empty())
    fail("there is no column '{}'; the header on line {} has {}", name, known.line,
         join(known.names));
  fail(
      "there is no column '{}': above line {} there is no header with a name for each of the {} "
      "columns; say where it is with header=True and skiprows, or number the column with usecols",
      name, grid.rows[0].line, grid.end - grid.begin);
}

Shape shape_of(Grid const& grid, std::size_t columns) {
  if (columns == 1) return {std::ssize(grid.rows)};
  return {std::ssize(grid.rows), static_cast<Index>(columns)};
}

std::vector<std::size_t> all_columns(Grid const& grid) {
  std::size_t const first = grid.begin + (grid.has_row_names ? 1 : 0);
  std::vector<std::size_t> columns(grid.end - first);
  std::iota(columns.begin(), columns.end(), first);
  return columns;
}

/// One way to read the file.
struct Table {
  explicit Table(Grid found) : grid(std::move(found)) {}

  Grid grid;
  Values values{grid};
  std::optional<std::vector<std::string>> doubts;
};

class TableFile final : public Container {
 public:
  explicit TableFile(std::filesystem::path const& path) : text_(read_text(path)) {}

  Listing list() const override {
    Grid const& grid = parse({}, {}).grid;
    Listing listing{"text table"};
    auto const add = [&](std::string const& name, std::vector<std::size_t> const& columns) {
      bool const is_numeric =
          std::ranges::all_of(columns, [&](std::size_t i) { return grid.is_numeric[i]; });
      listing.entries.push_back({.name = name,
                                 .shape = shape_of(grid, columns.size()),
                                 .type = is_numeric ? "float64" : "text",
                                 .is_numeric = is_numeric});
    };
    add("", all_columns(grid));
    for (std::size_t i = grid.begin; i < grid.end; ++i)
      if (!grid.name_of(i).empty()) add(grid.name_of(i), {i});
    return listing;
  }

  std::unique_ptr<Reader> open(Request const& request) const override {
    std::vector<Column> wanted = request.columns;
    if (request.dataset) wanted.insert(wanted.begin(), *request.dataset);
    auto const is_name = [](Column const& column) { return column.index() == 0; };
    auto const name = std::ranges::find_if(wanted, is_name);
    Table& table = name == wanted.end() ? parse(request.layout, {})
                                        : parse_for(request.layout, std::get<std::string>(*name));
    if (!table.doubts) table.doubts = raise_doubts(table.grid);
    std::vector<std::size_t> columns =
        wanted.empty() ? all_columns(table.grid) : std::vector<std::size_t>();
    for (Column const& column : wanted) columns.push_back(place_of(table.grid, column));

    std::vector<std::string> warnings = *table.doubts;
    Array array = table.values.read(columns, request.type && is_integer(*request.type),
                                    !request.columns.empty(), warnings);
    array.shape = shape_of(table.grid, columns.size());
    auto reader = make_reader(std::move(array));
    reader->description.warnings = std::move(warnings);
    for (std::size_t const column : columns)
      reader->metadata.column_names.push_back(lower_case(table.grid.name_of(column)));
    return reader;
  }

  /// Headers have brackets in them, as in `speed [m/s]`, so a column's name is never a pattern.
  std::vector<std::string> match(std::string const& pattern) const override { return {pattern}; }

 private:
  /// A name matters only to a table of one column, so any other name finds the same.
  Table& parse(TableLayout const& layout, std::optional<std::string> const& name) const {
    std::pair const key(layout, name.has_value());
    if (auto const known = tables_.find(key); known != tables_.end()) return known->second;
    return tables_.try_emplace(key, find_grid(text_, layout, name)).first->second;
  }

  Table& parse_for(TableLayout layout, std::string const& name) const {
    Table& table = parse(layout, name);
    if (!is_named_by_first_row(table.grid, name)) return table;
    layout.skipped_lines = table.grid.rows[0].line - 1;
    layout.header = 0;
    layout.delimiter = table.grid.delimiter;
    return parse(layout, name);
  }

  std::string text_;
  mutable std::map<std::pair<TableLayout, bool>, Table> tables_;
};

}  // namespace
}  // namespace table

std::unique_ptr<Container> open_table(std::filesystem::path const& path) {
  return std::make_unique<table::TableFile>(path);
}

}  // namespace tally::io::detail
