#include <tally/report/reports.hpp>

#include <tally/error.hpp>
#include <tally/report/detail/rows.hpp>
#include <tally/report/format.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace tally::report {
namespace {

using namespace detail;

using Selection = std::vector<io::Result const*>;

/// The columns that one array gives, and how far down it the writing has got.
struct Columns {
  std::string name;
  io::Array const* array;
  io::Result const* owner;  ///< The result whose rows these are.
  Index count = element_count(row_shape(*array));
  Index row = 0;

  std::optional<Index> next_label() const {
    return row < row_count(*array) ? std::optional(row_label(*owner, row)) : std::nullopt;
  }
};

Selection select_all(io::Results const& results) {
  Selection records;
  Selection saves;
  for (io::Result const& result : results.results)
    (result.is_record ? records : saves).push_back(&result);
  return records.empty() ? saves : records;
}

Selection select_named(io::Results const& results, std::span<std::string const> names) {
  Selection selection;
  for (std::string const& name : names) selection.push_back(&require_result(results, name));
  return selection;
}

/// An inner loop's axis says which loop it is, and those of outermost loops say nothing.
void require_like_rows(io::Result const& a, io::Result const& b) {
  auto const loop_of = [](io::Result const& result) {
    return result.is_record && result.axes[0] ? result.axes[0]->attributes : io::Attributes{};
  };
  if (a.is_record == b.is_record && loop_of(a) == loop_of(b)) return;
  throw InputError(
      fmt::format("{} have different rows: export '{}' and '{}' apart",
                  a.is_record == b.is_record ? "these records' loops" : "records and saved values",
                  a.name, b.name));
}

/// Coordinates first, each once, and then the results.
std::vector<Columns> columns_of(Selection const& selection) {
  std::vector<Columns> columns;
  std::set<io::Axis const*> seen;
  auto const is_selected = [&](io::Axis const& axis) {
    return std::ranges::count(selection, axis.name, &io::Result::name) > 0;
  };
  for (io::Result const* const result : selection) {
    auto axes = result->row_coordinates;
    if (!result->is_record && !result->axes.empty()) axes.push_back(result->axes[0]);
    for (auto const& axis : axes) {
      if (axis && axis->coordinate && !is_selected(*axis) && seen.insert(axis.get()).second)
        columns.push_back({axis->name, &*axis->coordinate, result});
    }
  }
  for (io::Result const* const result : selection)
    columns.push_back({result->name, &result->array, result});
  return columns;
}

std::string heading_line(std::vector<Columns> const& all) {
  std::string line = all.empty() || all[0].owner->is_record ? "iteration" : "index";
  for (Columns const& columns : all) {
    std::string const name = printable(columns.name);
    Shape const shape = row_shape(*columns.array);
    for (Index k = 0; k < columns.count; ++k)
      line.append(",").append(name).append(subscripts(shape, k));
  }
  return line;
}

bool counts_down(io::Result const* result) {
  return row_count(result->array) > 1 && row_label(*result, 1) < row_label(*result, 0);
}

std::optional<Index> earliest_label(std::vector<Columns> const& all, bool is_descending) {
  std::optional<Index> earliest;
  for (Columns const& columns : all) {
    auto const label = columns.next_label();
    if (label && (!earliest || (is_descending ? *label > *earliest : *label < *earliest)))
      earliest = label;
  }
  return earliest;
}

/// Bools are 0 and 1, so that a reader of numbers alone takes the whole table.
std::string csv_cell(ops::Scalar value) {
  return value.type == Type::boolean ? std::to_string(value.as<int>()) : format_exact(value);
}

/// Takes a row from each array that has one with this label. The others get empty cells.
std::string take_line(std::vector<Columns>& all, Index label) {
  std::string line = std::to_string(label);
  for (Columns& columns : all) {
    if (columns.next_label() != label) {
      line.append(columns.count, ',');
      continue;
    }
    for (Index k = 0; k < columns.count; ++k)
      line.append(",").append(csv_cell(element(*columns.array, columns.row * columns.count + k)));
    ++columns.row;
  }
  return line;
}

}  // namespace

void write_csv(std::FILE* stream, io::Results const& results, std::span<std::string const> names) {
  Selection const selection = names.empty() ? select_all(results) : select_named(results, names);
  for (io::Result const* result : selection) require_like_rows(*selection[0], *result);
  bool const is_descending = std::any_of(selection.begin(), selection.end(), counts_down);
  std::vector<Columns> columns = columns_of(selection);
  fmt::print(stream, "{}\n", heading_line(columns));
  while (auto const label = earliest_label(columns, is_descending))
    fmt::print(stream, "{}\n", take_line(columns, *label));
}

}  // namespace tally::report
