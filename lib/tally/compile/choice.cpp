#include <tally/compile/choice.hpp>

#include <tally/compile/toolchain.hpp>

namespace tally::compile {
namespace {

// The work that the interpreter gets through in about the time of one compilation.
constexpr double gpu_break_even = 2e13;
constexpr double cpu_break_even = 1e10;

}  // namespace

plan::Plan plan_for(graph::Program const& program, Request const& request) {
  EngineChoice const engine = request.engine;
  bool const gpu = this_build().gpu;
  plan::Options options{gpu ? plan::gpu_machine : plan::cpu_machine,
                        engine != EngineChoice::compiled,
                        request.disabled,
                        request.reproducible,
                        request.rank,
                        request.checks_memory};
  plan::Plan plan = plan::make_plan(program, options);
  if (engine != EngineChoice::automatic || plan.work() < (gpu ? gpu_break_even : cpu_break_even))
    return plan;
  options.interpreted = false;
  return plan::make_plan(program, options);
}

}  // namespace tally::compile
