#include "commands.hpp"

#include <tally/compile/source.hpp>

#include <fmt/core.h>

namespace tally::app {

int explain(Arguments const& arguments) {
  auto const engine = arguments.source ? compile::EngineChoice::compiled : arguments.engine;
  plan::Plan const plan = compile::plan_for(graph::lower_file(arguments.deck, arguments.parameters),
                                            engine, arguments.disabled);
  if (arguments.source)
    fmt::print("{}", compile::generate_source(plan));
  else
    fmt::print("{}Engine: {}\n", plan::explain(plan), compile::engine_name(plan));
  return 0;
}

}  // namespace tally::app
