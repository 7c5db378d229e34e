// A text table: one array, whose columns can be named.

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/table/grid.hpp>
#include <tally/io/detail/text.hpp>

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

/// A line of words under the header is a row of units. But where only one column is numeric, a
/// single typo in the first row would look the same.
void refuse_doubtful_units(Grid const& grid, Header const& header, std::size_t column) {
  if (std::count(grid.is_numeric.begin() + Index(grid.begin),
                 grid.is_numeric.begin() + Index(grid.end), true) > 1)
    return;
  for (Header const& other : grid.headers) {
    std::string const& cell = other.names[column];
    if (other.line <= header.line || cell.empty() || cell[0] == '(' || cell[0] == '[') continue;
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
  Header known = grid.headers.empty() ? Header{} : grid.headers[0];
  std::erase(known.names, "");
  // A header like `Country,2019,2020` looks like a row until one of its names is asked for.
  auto const first = grid.header_from(grid.rows[0]);
  auto const is_word = [](std::string const& text) { return Cell{text}.kind() == Kind::text; };
  if (known.names.size() < 2 && first && std::ranges::any_of(first->names, is_word)) {
    if (auto const column = find_in(*first, name)) {
      grid.headers = {*first};
      grid.end = std::max(grid.end, *column + 1);  // It may name a column that rows leave out.
      grid.rows.erase(grid.rows.begin());
      return *column;
    }
  }
  if (!known.names.empty())
    fail("there is no column '{}'; the header on line {} has {}", name, known.line,
         join(known.names));
  fail(
      "there is no column '{}': above line {} there is no header with a name for each of the {} "
      "columns",
      name, grid.rows[0].line, grid.end - grid.begin);
}

Shape shape_of(Grid const& grid, std::size_t columns) {
  if (columns == 1) return {std::ssize(grid.rows)};
  return {std::ssize(grid.rows), static_cast<Index>(columns)};
}

class TableFile final : public Container {
 public:
  explicit TableFile(std::filesystem::path const& path) : text_(read_text(path)) {}

  Listing list() const override {
    Grid const grid = find_grid(text_, {});
    Listing listing{"text table"};
    auto const add = [&](std::string const& name, std::size_t columns, bool is_numeric) {
      listing.entries.push_back({.name = name,
                                 .shape = shape_of(grid, columns),
                                 .type = is_numeric ? "float64" : "text",
                                 .is_numeric = is_numeric});
    };
    add("", grid.end - grid.begin, std::ranges::count(grid.is_numeric, false) == 0);
    for (std::size_t i = grid.begin; i < grid.end; ++i)
      if (!grid.name_of(i).empty()) add(grid.name_of(i), 1, grid.is_numeric[i]);
    return listing;
  }

  std::unique_ptr<Reader> open(std::optional<std::string> const& name, bool) const override {
    Grid grid = find_grid(text_, name);
    std::size_t const begin = name ? find_column(grid, *name) : grid.begin;
    std::size_t const end = name ? begin + 1 : grid.end;
    Array array = Array::of(read_values(grid, begin, end));
    array.shape = shape_of(grid, end - begin);
    return make_reader(std::move(array));
  }

  /// Headers have brackets in them, as in `speed [m/s]`, so a column's name is never a pattern.
  std::vector<std::string> match(std::string const& pattern) const override { return {pattern}; }

 private:
  std::string text_;
};

}  // namespace
}  // namespace table

std::unique_ptr<Container> open_table(std::filesystem::path const& path) {
  return std::make_unique<table::TableFile>(path);
}

}  // namespace tally::io::detail
