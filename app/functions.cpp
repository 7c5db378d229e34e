#include "commands.hpp"

#include <fmt/core.h>

namespace tally::app {

int list_functions(Arguments const& arguments) {
  if (arguments.table) {
    fmt::print("{}", graph::tabulate_functions());
    return 0;
  }
  for (std::string const& function : graph::list_functions()) fmt::print("{}\n", function);
  return 0;
}

}  // namespace tally::app
