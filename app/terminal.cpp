#include "terminal.hpp"

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>

namespace tally::app {
namespace {

using namespace std::chrono_literals;

std::string format_seconds(double seconds) {
  if (seconds < 0.9995e-6) return fmt::format("{:.3g} ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return fmt::format("{:.3g} us", seconds * 1e6);
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", seconds * 1e3);
  return seconds < 600 ? fmt::format("{:.3g} s", seconds) : fmt::format("{:.0f} min", seconds / 60);
}

/// A saved value or a record's last row, cut short.
std::string last_value(io::Result const& result) {
  constexpr Index shown = 4;
  io::Array const& array = result.array;
  Index const total = element_count(array.shape);
  if (total == 0) return "empty";
  Index const count = result.is_record ? total / array.shape[0] : total;
  std::string text;
  for (Index k = 0; k < std::min(count, shown); ++k) {
    ops::Scalar value{type_of(array.storage)};
    std::memcpy(&value.bits, &array.bytes[(total - count + k) * size_of(array.storage)],
                size_of(array.storage));
    text += (k == 0 ? "" : ", ") + (count > 1 && is_float(value.type)
                                        ? fmt::format("{:.6g}", value.as<double>())
                                        : ops::to_string(value));
  }
  if (array.shape.size() > (result.is_record ? 1U : 0U))
    text = "[" + text + (count > shown ? ", ...]" : "]");
  return (result.is_record ? "last " : "") + text;
}

}  // namespace

ProgressLine::ProgressLine(bool quiet)
    : enabled_(!quiet && isatty(STDERR_FILENO) != 0),
      due_(std::chrono::steady_clock::now() + 500ms) {}

ProgressLine::~ProgressLine() {
  if (shown_) std::fputs("\r\033[K", stderr);
}

void ProgressLine::update(run::Progress const& progress) {
  auto const now = std::chrono::steady_clock::now();
  if (!enabled_ || now < due_ || progress.iterations == 0) return;
  due_ = now + 200ms;
  shown_ = true;
  double const each = progress.seconds / static_cast<double>(progress.iterations);
  fmt::print(
      stderr, "\riteration {} of {}, {} each, at most {} left\033[K", progress.iterations,
      progress.most_iterations, format_seconds(each),
      format_seconds(each * static_cast<double>(progress.most_iterations - progress.iterations)));
}

void print_summary(std::filesystem::path const& output, io::Results const& results,
                   run::Progress const& progress) {
  fmt::print("wrote {} ({})\n", output.string(), results.status);
  std::size_t name_width = 0;
  std::size_t shape_width = 0;
  for (io::Result const& result : results.results) {
    name_width = std::max(name_width, result.name.size());
    shape_width = std::max(shape_width, to_string(result.array.shape).size());
  }
  for (io::Result const& result : results.results) {
    fmt::print("  {:{}}  {:{}}  {}\n", result.name, name_width, to_string(result.array.shape),
               shape_width, last_value(result));
  }
  if (progress.iterations > 0) {
    fmt::print("{} iteration{} in {}: {} an iteration, {}/s\n", progress.iterations,
               progress.iterations == 1 ? "" : "s", format_seconds(progress.seconds),
               format_seconds(progress.seconds / static_cast<double>(progress.iterations)),
               format_bytes(progress.bytes / progress.seconds));
  }
  fmt::print("{} engine, {} back end, {}\n", results.engine, results.backend, results.device);
}

void warn(std::string_view message) { fmt::print(stderr, "tally: warning: {}\n", message); }

}  // namespace tally::app
