#include "commands.hpp"

#include <tally/compile/source.hpp>

#include <fmt/core.h>

namespace tally::app {

int explain(Arguments const& arguments) {
  compile::Request request = arguments.request;
  if (arguments.source) request.engine = compile::EngineChoice::compiled;
  graph::Program const program = graph::lower_file(arguments.deck, arguments.parameters);
  plan::Plan const plan = compile::plan_for(program, request);
  if (!arguments.after.empty())
    fmt::print("{}", plan::dump(plan::make_plan(program, plan.options, arguments.after)));
  else if (arguments.source)
    fmt::print("{}", compile::generate_source(plan));
  else
    fmt::print("{}Engine: {}\n", plan::explain(plan), compile::engine_name(plan));
  return 0;
}

}  // namespace tally::app
