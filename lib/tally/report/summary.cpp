#include <tally/report/reports.hpp>

#include <tally/report/detail/rows.hpp>
#include <tally/report/format.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace tally::report {
namespace {

using namespace detail;

constexpr Index shortest_sparkline = 8;
constexpr Index longest_sparkline = 32;
constexpr int fewest_digits = 3;

/// The values are absent where an array has none to give.
struct Statistics {
  io::Result const* result;
  std::optional<ops::Scalar> first, last, least, greatest;
  Index nan_count = 0;
  std::vector<double> row_means;
};

bool is_less(ops::Scalar a, ops::Scalar b) {
  return is_float(a.type) ? a.as<double>() < b.as<double>() : a.as<Index>() < b.as<Index>();
}

/// NaNs are left out, so that one missing value does not hide a whole row.
double mean_of(io::Array const& array, Index begin, Index count) {
  double sum = 0;
  double known = 0;
  for (Index k = begin; k < begin + count; ++k) {
    auto const value = element(array, k).as<double>();
    if (std::isnan(value)) continue;
    sum += value;
    ++known;
  }
  return sum / known;
}

Statistics statistics_of(io::Result const& result) {
  io::Array const& array = result.array;
  Statistics found{&result};
  Index const total = element_count(array.shape);
  for (Index k = 0; k < total; ++k) {
    ops::Scalar const value = element(array, k);
    if (std::isnan(value.as<double>())) {
      ++found.nan_count;
      continue;
    }
    if (!found.least || is_less(value, *found.least)) found.least = value;
    if (!found.greatest || is_less(*found.greatest, value)) found.greatest = value;
  }
  if (total == 0 || !result.is_record) return found;
  Index const size = total / row_count(array);
  for (Index k = 0; k < total; k += size) found.row_means.push_back(mean_of(array, k, size));
  found.first = size == 1 ? element(array, 0) : ops::Scalar::of(found.row_means.front());
  found.last = size == 1 ? element(array, total - 1) : ops::Scalar::of(found.row_means.back());
  return found;
}

/// Of the finite values, the one furthest from `centre`: an average would hide a spike.
std::optional<double> most_extreme(std::span<double const> values, double centre) {
  std::optional<double> found;
  for (double const value : values) {
    if (std::isfinite(value) && (!found || std::abs(value - centre) > std::abs(*found - centre)))
      found = value;
  }
  return found;
}

char const* bar_for(double value, double least, double greatest) {
  constexpr std::array bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  // Halved, so that the difference of two huge values is finite.
  double const range = greatest / 2 - least / 2;
  double const height = range > 0 ? (value / 2 - least / 2) / range : 0;
  return bars[std::lround(height * (bars.size() - 1))];
}

/// At most `width` bars. A stretch that has no finite value is a dot.
std::string sparkline(std::span<double const> values, Index width) {
  std::vector<double> finite(values.begin(), values.end());
  std::erase_if(finite, [](double value) { return !std::isfinite(value); });
  if (finite.empty()) return {};
  auto const middle = finite.begin() + std::ssize(finite) / 2;
  std::nth_element(finite.begin(), middle, finite.end());
  auto const extremes = std::minmax_element(finite.begin(), finite.end());

  Index const count = std::ssize(values);
  Index const bars = std::min(width, count);
  std::string text;
  for (Index bar = 0; bar < bars; ++bar) {
    Index const begin = bar * count / bars;
    Index const end = (bar + 1) * count / bars;
    auto const value = most_extreme(values.subspan(begin, end - begin), *middle);
    text += value ? bar_for(*value, *extremes.first, *extremes.second) : "·";
  }
  return text;
}

std::string value_cell(std::optional<ops::Scalar> const& value, int digits) {
  return value ? format_brief(*value, digits) : "-";
}

std::string count_cell(Index count) { return count > 0 ? std::to_string(count) : ""; }

Table record_table(std::vector<Statistics> const& records, int digits, Index bars) {
  Table table{{"record", "shape", "first", "last", "least", "greatest", "NaNs", "trend"}};
  for (Statistics const& record : records) {
    table.push_back({printable(record.result->name), to_string(record.result->array.shape),
                     value_cell(record.first, digits), value_cell(record.last, digits),
                     value_cell(record.least, digits), value_cell(record.greatest, digits),
                     count_cell(record.nan_count),
                     bars > 0 ? sparkline(record.row_means, bars) : ""});
  }
  return table;
}

/// A narrow screen shortens the sparklines, then costs digits, and then the sparklines go.
std::string describe_records(std::vector<Statistics> const& records, Screen const& screen) {
  for (int digits = brief_digits; digits >= fewest_digits; --digits) {
    Index const room = screen.width - table_width(record_table(records, digits, 0));
    if (room >= shortest_sparkline)
      return screen.align(record_table(records, digits, std::min(room, longest_sparkline)));
  }
  return screen.align(record_table(records, fewest_digits, 0));
}

std::string describe_saves(std::vector<Statistics> const& saves, Screen const& screen) {
  Table table{{"saved", "shape", "least", "greatest", "NaNs", "value"}};
  for (Statistics const& save : saves) {
    Shape const& shape = save.result->array.shape;
    table.push_back({printable(save.result->name), to_string(shape),
                     shape.empty() ? "" : value_cell(save.least, brief_digits),
                     shape.empty() ? "" : value_cell(save.greatest, brief_digits),
                     count_cell(save.nan_count), last_value(*save.result)});
  }
  return screen.align(table);
}

std::string describe_run(io::Results const& results, Screen const& screen) {
  std::string text;
  auto const add = [&](char const* heading, std::string const& value) {
    text += screen.clip(fmt::format("{:12}{}", heading, printable(value))) + '\n';
  };
  add("status", fmt::format("{}, after {}", results.status, format_seconds(results.loop_seconds)));
  add("device",
      fmt::format("{} ({} back end, {} engine)", results.device, results.backend, results.engine));
  if (results.ranks != 1) add("ranks", std::to_string(results.ranks));
  if (results.reproducible) add("arithmetic", "reproducible");
  char const* heading = "parameters";
  for (auto const& [name, value] : results.parameters) {
    add(heading, fmt::format("{} = {}", name, value));
    heading = "";
  }
  return text;
}

}  // namespace

std::string summarise(io::Results const& results, Screen const& screen) {
  std::vector<Statistics> records;
  std::vector<Statistics> saves;
  bool shows_means = false;
  for (io::Result const& result : results.results) {
    (result.is_record ? records : saves).push_back(statistics_of(result));
    shows_means |= result.is_record && element_count(row_shape(result.array)) > 1;
  }
  std::string text = describe_run(results, screen);
  if (!records.empty()) text += '\n' + describe_records(records, screen);
  if (shows_means)
    text += screen.clip("Where a row is an array, first, last and trend are of its mean.") + '\n';
  if (!saves.empty()) text += '\n' + describe_saves(saves, screen);
  return text;
}

}  // namespace tally::report
