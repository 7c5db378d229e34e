#include "commands.hpp"
#include "externals.hpp"

#include <tally/compile/source.hpp>
#include <tally/report/format.hpp>

#include <fmt/core.h>

namespace tally::app {
namespace {

using report::format_seconds;

std::string describe(plan::Cost const& cost) {
  constexpr double years = 1e8;
  if (cost.seconds > years) return "no end";
  return fmt::format("{} ({}, {})", format_seconds(cost.seconds),
                     report::format_count(ops::to_int64(cost.launches), "launch"),
                     format_bytes(cost.bytes));
}

std::string estimate_of(graph::Program const& program, compile::Request request,
                        compile::EngineChoice engine) {
  request.engine = engine;
  plan::Plan const plan = compile::plan_for(program, request);
  plan::Estimate const estimate = plan::estimate(plan, request.threads);
  std::string text = fmt::format("Estimate, {}: ", compile::engine_name(plan));
  if (!plan.options.interpreted) text += format_seconds(estimate.compiling) + " to compile, then ";
  if (estimate.most.launches > estimate.least.launches)
    text += "from " + describe(estimate.least) + " to ";
  return text + describe(estimate.most) + '\n';
}

}  // namespace

int explain(Arguments const& arguments) {
  using compile::EngineChoice;
  compile::Request request = arguments.request;
  if (arguments.source) request.engine = EngineChoice::compiled;
  graph::Program const program = lower_deck(arguments);
  auto const [plan, trial] = compile::choose(program, request);
  if (!arguments.after.empty()) {
    fmt::print("{}", plan::dump(plan::make_plan(program, plan.options, arguments.after)));
  } else if (arguments.source) {
    fmt::print("{}", compile::print_unit(compile::print_bodies(plan).texts));
  } else {
    fmt::print("{}", plan::explain(plan));
    for (EngineChoice const engine : {EngineChoice::interpreted, EngineChoice::compiled}) {
      if (request.engine == engine || request.engine == EngineChoice::automatic)
        fmt::print("{}", estimate_of(program, request, engine));
    }
    fmt::print("Engine: {}{}\n",
               trial ? fmt::format("interpreted if its loops stop within an estimated {}, else ",
                                   format_seconds(trial->seconds))
                     : "",
               compile::engine_name(plan));
  }
  return 0;
}

}  // namespace tally::app
