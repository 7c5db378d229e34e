#include "commands.hpp"

#include <fmt/core.h>

namespace tally::app {

int check(Arguments const& arguments) {
  plan::Plan const plan = compile::plan_for(graph::lower_file(arguments.deck, arguments.parameters),
                                            arguments.engine, arguments.disabled);
  if (!arguments.quiet) {
    fmt::print("{} is valid, and needs {} of device memory\n", arguments.deck.string(),
               format_bytes(static_cast<double>(plan.device_bytes())));
  }
  return 0;
}

}  // namespace tally::app
