#include "commands.hpp"

#include <tally/compile/cache.hpp>
#include <tally/compile/source.hpp>
#include <tally/error.hpp>

#include <fmt/core.h>

namespace tally::app {

int compile_deck(Arguments const& arguments) {
  if (arguments.request.engine == compile::EngineChoice::interpreted)
    throw InputError("the interpreted engine has nothing to compile");
  compile::Request request = arguments.request;
  request.engine = compile::EngineChoice::compiled;
  plan::Plan const plan =
      compile::plan_for(graph::lower_file(arguments.deck, arguments.parameters), request);
  compile::CachedLibrary const library(compile::generate_source(plan));
  if (!library.complaint.empty())
    throw RunError("the kernels compile, but cannot be cached: " + library.complaint);
  if (!arguments.quiet)
    fmt::print("{} {}\n", library.was_cached ? "found" : "compiled", library.path.string());
  return 0;
}

}  // namespace tally::app
