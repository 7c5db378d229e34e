// A text table: one array, whose columns can be named.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/table/values.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/detail/unicode.hpp>

#include <algorithm>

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

std::vector<std::string> names_in(Grid const& grid) {
  std::vector<std::string> names;
  if (!grid.headers.empty()) names = grid.headers[0].names;
  std::erase(names, "");
  return names;
}

/// A header like `Country,2019,2020` looks like a row until one of its names is asked for.
void promote_first_row(Grid& grid) {
  auto header = grid.header_from(grid.rows[0]);
  auto const is_word = [](std::string const& name) { return kind_of(name) == Kind::text; };
  if (!header || std::none_of(header->names.begin(), header->names.end(), is_word)) return;
  grid.headers = {std::move(*header)};
  grid.rows.erase(grid.rows.begin());
}

/// A line of words under the header is a row of units. But where only one column is numeric, a
/// single typo in the first row would look the same.
void refuse_doubtful_units(Grid const& grid, Header const& header, std::size_t column) {
  Index numeric = 0;
  for (std::size_t i = grid.begin; i < grid.end; ++i) numeric += grid.is_numeric[i] ? 1 : 0;
  for (Header const& other : grid.headers) {
    std::string const& cell = other.names[column];
    if (numeric > 1 || other.line <= header.line || cell.empty() || cell[0] == '(' ||
        cell[0] == '[')
      continue;
    fail("line {}: {} is not a number; if the line holds units, start it with #", other.line,
         excerpt(cell));
  }
}

std::size_t find_column(Grid& grid, std::string const& name) {
  for (Header const& header : grid.headers) {
    if (auto const column = find_in(header, name)) {
      refuse_doubtful_units(grid, header, *column);
      return *column;
    }
  }
  std::vector<std::string> const names = names_in(grid);
  Index const header_line = names.empty() ? 0 : grid.headers[0].line;
  Index const first_line = grid.rows[0].line;
  if (names.size() < 2) promote_first_row(grid);
  if (!grid.headers.empty())
    if (auto const column = find_in(grid.headers[0], name)) return *column;
  if (!names.empty())
    fail("there is no column '{}'; the header on line {} has {}", name, header_line, join(names));
  fail(
      "there is no column '{}': above line {} there is no header with a name for each of the {} "
      "columns",
      name, first_line, grid.end - grid.begin);
}

Shape shape_of(Grid const& grid, std::size_t columns) {
  if (columns == 1) return {std::ssize(grid.rows)};
  return {std::ssize(grid.rows), static_cast<Index>(columns)};
}

class TableFile final : public Container {
 public:
  explicit TableFile(std::filesystem::path const& path) : path_(path), text_(read_text(path)) {}

  Listing list() const override {
    Grid const grid = find_grid(text_, {});
    auto const entry = [](std::string const& name, Shape const& shape, bool is_numeric) {
      return Entry{.name = name,
                   .shape = shape,
                   .type = is_numeric ? "float64" : "text",
                   .is_numeric = is_numeric};
    };
    bool const is_numeric = std::count(grid.is_numeric.begin(), grid.is_numeric.end(), false) == 0;
    Listing listing{"text table", {entry("", shape_of(grid, grid.end - grid.begin), is_numeric)}};
    for (std::size_t i = grid.begin; i < grid.end && !grid.headers.empty(); ++i) {
      if (std::string const& name = grid.headers[0].names[i]; !name.empty())
        listing.entries.push_back(entry(name, shape_of(grid, 1), grid.is_numeric[i]));
    }
    return listing;
  }

  std::unique_ptr<Reader> open(std::optional<std::string> const& name, bool) const override {
    Grid grid = find_grid(text_, name);
    std::size_t const begin = name ? find_column(grid, *name) : grid.begin;
    std::size_t const end = name ? begin + 1 : grid.end;
    Array array = Array::of(read_values(grid, begin, end));
    array.shape = shape_of(grid, end - begin);
    auto reader = make_reader(std::move(array));
    reader->description.files = {path_};
    return reader;
  }

  /// Headers have brackets in them, as in `speed [m/s]`, so a column's name is never a pattern.
  std::vector<std::string> match(std::string const& pattern) const override { return {pattern}; }

 private:
  std::filesystem::path path_;
  std::string text_;
};

}  // namespace
}  // namespace table

std::unique_ptr<Container> open_table(std::filesystem::path const& path) {
  return std::make_unique<table::TableFile>(path);
}

}  // namespace tally::io::detail
