#include "commands.hpp"

#include <tally/compile/source.hpp>

#include <fmt/core.h>

namespace tally::app {

int explain(Arguments const& arguments) {
  compile::Request request = arguments.request;
  if (arguments.source) request.engine = compile::EngineChoice::compiled;
  plan::Plan const plan =
      compile::plan_for(graph::lower_file(arguments.deck, arguments.parameters), request);
  if (arguments.source)
    fmt::print("{}", compile::generate_source(plan));
  else
    fmt::print("{}Engine: {}\n", plan::explain(plan), compile::engine_name(plan));
  return 0;
}

}  // namespace tally::app
