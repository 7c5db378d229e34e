#include "commands.hpp"

#include <tally/report/format.hpp>
#include <tally/report/reports.hpp>

#include <fmt/core.h>

namespace tally::app {

int diff(Arguments const& arguments) {
  io::Results const first = io::read_results(arguments.file);
  auto const lines =
      report::compare(first, io::read_results(arguments.second_file), arguments.tolerance);
  for (std::string const& line : lines) fmt::print("{}\n", line);
  if (!lines.empty()) return 1;
  fmt::print("{}, {}\n", report::format_count(std::ssize(first.results), "result"),
             arguments.tolerance ? "equal within the tolerance" : "identical");
  return 0;
}

}  // namespace tally::app
