#include <tally/io/coordinates.hpp>

#include <tally/io/calendar.hpp>
#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/units.hpp>

#include <algorithm>
#include <cmath>

namespace tally::io {

using namespace detail;

std::vector<long double> converted(Axis const& axis, Axis const& model) {
  std::vector<long double> values = values_of<long double>(*axis.coordinate);
  std::string const own = text_of(axis.attributes, "units"),
                    other = text_of(model.attributes, "units");
  std::string const calendar = text_of(axis.attributes, "calendar");
  if (own == other && calendar == text_of(model.attributes, "calendar")) return values;
  std::optional<TimeScale> from, to;
  try {
    from.emplace(axis.attributes), to.emplace(model.attributes);
  } catch (InputError const&) {
    if (are_same_units(own, other)) return values;
    fail("its axis '{}' is in {}, against {}", axis.name, excerpt(own), excerpt(other));
  }
  // The two agree from 1582 on, and xarray writes the second where others write the first.
  auto const is_modern = [](Calendar kind) {
    return kind == Calendar::mixed || kind == Calendar::gregorian;
  };
  if (from->calendar != to->calendar && !(is_modern(from->calendar) && is_modern(to->calendar))) {
    fail("its axis '{}' has the calendar {}, against {}", axis.name, excerpt(calendar),
         excerpt(text_of(model.attributes, "calendar")));
  }
  for (long double& value : values) value = to->convert(value, *from);
  return values;
}

// Programs round one grid differently, so a small part of a cell is no difference.
void require_same_coordinate(Axis const& axis, Axis const& model) {
  auto const expected = values_of<long double>(*model.coordinate);
  // One of them may have lost its units on the way.
  bool const has_units = axis.attributes.contains("units") && model.attributes.contains("units");
  auto const found = has_units ? converted(axis, model) : values_of<long double>(*axis.coordinate);
  std::string const way = lower_case(text_of(axis.attributes, "positive")),
                    other = lower_case(text_of(model.attributes, "positive"));
  if (way != other && !way.empty() && !other.empty())
    fail("its axis '{}' points {}, against {}", axis.name, way, other);
  if (found.size() != expected.size()) fail("its axis '{}' has another length", axis.name);
  for (std::size_t i = 0; i < found.size(); ++i) {
    std::size_t const neighbour = i > 0 ? i - 1 : std::min<std::size_t>(1, found.size() - 1);
    long double const cell = std::abs(expected[i] - expected[neighbour]);
    long double const rounding = 1e-6L * std::abs(expected[i]);
    long double const tolerance =
        cell > 0 ? std::clamp(rounding, cell / 1000, cell / 10) : rounding;
    if (!(std::abs(found[i] - expected[i]) > tolerance)) continue;
    fail("its axis '{}' has {} at index {}, against {}", axis.name, static_cast<double>(found[i]),
         i, static_cast<double>(expected[i]));
  }
}

std::optional<std::string> difference_between(Axis const& model, Axis const& axis) {
  if (!model.coordinate || !axis.coordinate || model.coordinate->shape != axis.coordinate->shape)
    return {};
  auto const expected = values_of<long double>(*model.coordinate);
  auto found = values_of<long double>(*axis.coordinate);
  if (found.size() < 2) return {};
  if (found != expected && std::equal(found.begin(), found.end(), expected.rbegin()))
    return "run opposite ways: reverse one with [::-1]";
  if (axis.name != model.name && !is_time(axis)) return {};
  try {
    if (axis.attributes.contains("units") && model.attributes.contains("units"))
      found = converted(axis, model);
  } catch (InputError const&) {
    // Pa and hPa may be the same levels.
    return is_time(axis) ? std::optional("have other calendars or units") : std::nullopt;
  }
  bool const is_angle = text_of(model.attributes, "units").starts_with("degree");
  for (std::size_t i = 0; i < found.size(); ++i) {
    long double const cell = std::abs(expected[i] - expected[i > 0 ? i - 1 : 1]);
    long double const gap =
        is_angle ? std::remainder(found[i] - expected[i], 360) : found[i] - expected[i];
    if (gap == 0 || !(std::abs(gap) >= 0.9L * cell)) continue;
    return fmt::format("have {} and {} at index {}", static_cast<double>(expected[i]),
                       static_cast<double>(found[i]), i);
  }
  return {};
}

}  // namespace tally::io
