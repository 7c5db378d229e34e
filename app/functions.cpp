#include "commands.hpp"

#include <fmt/core.h>

namespace tally::app {

int list_functions() {
  for (std::string const& function : graph::list_functions()) fmt::print("{}\n", function);
  return 0;
}

}  // namespace tally::app
