#include <tally/report/detail/sparkline.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

namespace tally::report::detail {
namespace {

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

}  // namespace

std::string sparkline(std::span<double const> values, Index width) {
  std::vector<double> finite;
  for (double const value : values)
    if (std::isfinite(value)) finite.push_back(value);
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

}  // namespace tally::report::detail
