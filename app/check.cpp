#include "commands.hpp"
#include "externals.hpp"
#include "messages.hpp"

#include <tally/unicode.hpp>

#include <fmt/core.h>

namespace tally::app {

int check(Arguments const& arguments) {
  graph::Program const program = lower_deck(arguments);
  plan::Plan plan = compile::plan_for(program, arguments.request);
  if (arguments.request.history_bytes) plan::size_rings(plan, *arguments.request.history_bytes);
  warn_of_differences(program);
  if (arguments.request.reproducible) warn_of_irreproducible_lines(program);
  if (!arguments.quiet) {
    fmt::print("{} is valid, and needs {} of device memory\n", printable(arguments.deck.string()),
               format_bytes(static_cast<double>(plan.device_bytes())));
  }
  return 0;
}

}  // namespace tally::app
