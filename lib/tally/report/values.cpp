#include <tally/report/reports.hpp>

#include <tally/report/detail/rows.hpp>
#include <tally/report/format.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

namespace tally::report {
namespace {

constexpr Index label_width = 9;

/// A row that is wider than the screen goes on below, under its first value.
std::string wrapped_row(io::Result const& result, Index row, Index size, Index width) {
  std::string text = fmt::format("{:>{}}", detail::row_label(result, row), label_width);
  Index used = std::ssize(text);
  for (Index k = 0; k < size; ++k) {
    std::string const value = "  " + format_exact(detail::element(result.array, row * size + k));
    if (k > 0 && used + std::ssize(value) > width) {
      text.append("\n").append(label_width, ' ');
      used = label_width;
    }
    text += value;
    used += std::ssize(value);
  }
  return text;
}

}  // namespace

void print_values(std::FILE* stream, io::Results const& results, std::string const& name,
                  Screen const& screen) {
  io::Result const& result = detail::require_result(results, name);
  io::Array const& array = result.array;
  if (array.shape.empty()) {
    fmt::print(stream, "{}\n", format_exact(detail::element(array, 0)));
    return;
  }
  std::string const heading = fmt::format("{:>{}}  {}", result.is_record ? "iteration" : "index",
                                          label_width, printable(name));
  fmt::print(stream, "{}\n", screen.bold(screen.clip(heading)));
  Index const size = element_count(detail::row_shape(array));
  for (Index row = 0; row < detail::row_count(array); ++row)
    fmt::print(stream, "{}\n", wrapped_row(result, row, size, screen.width));
}

}  // namespace tally::report
