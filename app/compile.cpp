#include "commands.hpp"
#include "externals.hpp"

#include <tally/compile/compilation.hpp>
#include <tally/error.hpp>
#include <tally/report/format.hpp>

#include <fmt/core.h>

namespace tally::app {

int compile_deck(Arguments const& arguments) {
  if (arguments.request.engine == compile::EngineChoice::interpreted)
    throw InputError("the interpreted engine has nothing to compile");
  compile::Request request = arguments.request;
  request.engine = compile::EngineChoice::compiled;
  plan::Plan const plan = compile::plan_for(lower_deck(arguments), request);
  compile::Compilation compilation(plan);
  compilation.wait();
  if (!compilation.complaint().empty())
    throw RunError("the kernels compile, but cannot be cached: " + compilation.complaint());
  if (!arguments.quiet) {
    int const missing = compilation.missing();
    fmt::print("{}{} in {}\n", missing == 0 ? "found " : fmt::format("compiled {} of ", missing),
               report::format_count(compilation.sweeps(), "sweep"),
               compile::cache_folder().string());
  }
  return 0;
}

}  // namespace tally::app
