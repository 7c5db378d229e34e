#include <tally/report/format.hpp>

#include <tally/report/detail/rows.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace tally::report {

std::string format_brief(ops::Scalar value, int digits) {
  if (!is_float(value.type) || std::isnan(value.as<double>())) return format_exact(value);
  return fmt::format("{:.{}g}", value.as<double>(), digits);
}

std::string format_exact(ops::Scalar value) {
  return std::isnan(value.as<double>()) ? "nan" : ops::to_string(value);
}

std::string format_seconds(double seconds) {
  if (seconds < 0.9995e-6) return fmt::format("{:.3g} ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return seconds < 600 ? fmt::format("{:.3g} s", seconds) : fmt::format("{:.0f} min", seconds / 60);
}

std::string format_count(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with("ch") ? "es" : "s");
}

std::string last_value(io::Result const& result) {
  constexpr Index shown = 4;
  io::Array const& array = result.array;
  Index const total = element_count(array.shape);
  if (total == 0) return "empty";
  Index const count = result.is_record ? total / detail::row_count(array) : total;
  io::Array head{array.storage, {std::min(count, shown)}};
  head.bytes.resize(head.shape[0] * size_of(array.storage));
  result.read((total - count) * size_of(array.storage), head.bytes);
  std::string text;
  for (Index k = 0; k < head.shape[0]; ++k) {
    ops::Scalar const value = detail::element(head, k);
    text += (k == 0 ? "" : ", ") + (count > 1 ? format_brief(value) : format_exact(value));
  }
  if (array.shape.size() > (result.is_record ? 1U : 0U))
    text = "[" + text + (count > shown ? ", ...]" : "]");
  return (result.is_record ? "last " : "") + text;
}

}  // namespace tally::report
