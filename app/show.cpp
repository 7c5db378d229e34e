#include "commands.hpp"

#include <tally/report/reports.hpp>

#include <fmt/core.h>

namespace tally::app {

int show(Arguments const& arguments) {
  auto const screen = report::Screen::of_standard_output();
  if (!arguments.names.empty())
    report::print_values(stdout, io::read_results(arguments.file), arguments.names[0], screen);
  else if (io::is_output(arguments.file))
    fmt::print("{}", report::summarise(io::read_results(arguments.file), screen));
  else
    fmt::print("{}", report::describe_contents(io::list_file(arguments.file), screen));
  return 0;
}

}  // namespace tally::app
