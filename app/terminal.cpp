#include "terminal.hpp"
#include "messages.hpp"

#include <tally/report/format.hpp>

#include <fmt/core.h>

#include <unistd.h>

#include <algorithm>

namespace tally::app {

using namespace std::chrono_literals;
using report::format_seconds;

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
  if (progress.most_iterations == graph::endless)
    return say(
        fmt::format("\riteration {}, {} each\033[K", progress.iterations, format_seconds(each)),
        stderr);
  say(fmt::format("\riteration {} of {}, {} each, at most {} left\033[K", progress.iterations,
                  progress.most_iterations, format_seconds(each),
                  format_seconds(
                      each * static_cast<double>(progress.most_iterations - progress.iterations))),
      stderr);
}

std::string summary_of(io::Results const& results, run::Progress const& progress) {
  std::string text;
  std::size_t name_width = 0;
  std::size_t shape_width = 0;
  for (io::Result const& result : results.results) {
    name_width = std::max(name_width, result.name.size());
    shape_width = std::max(shape_width, to_string(result.array.shape).size());
  }
  for (io::Result const& result : results.results) {
    text += fmt::format("  {:{}}  {:{}}  {}\n", result.name, name_width,
                        to_string(result.array.shape), shape_width, report::last_value(result));
  }
  if (progress.iterations > 0) {
    text += fmt::format("{} in {}: {} an iteration, {}/s\n",
                        report::format_count(progress.iterations, "iteration"),
                        format_seconds(progress.seconds),
                        format_seconds(progress.seconds / static_cast<double>(progress.iterations)),
                        format_bytes(progress.bytes / progress.seconds));
  }
  text +=
      fmt::format("{} engine, {} back end, {}{}\n", results.engine, results.backend, results.device,
                  results.ranks > 1 ? fmt::format(", on each of {} ranks", results.ranks) : "");
  return text;
}

}  // namespace tally::app
