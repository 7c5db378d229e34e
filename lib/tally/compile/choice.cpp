#include <tally/compile/choice.hpp>

#include <cstdlib>

namespace tally::compile {
namespace {

/// A GPU takes about this long to start, and compiling meanwhile costs nothing.
constexpr double gpu_start_seconds = 0.3;
/// Starting again may nearly double a run, so compiled code must be this many times as fast.
constexpr double least_restart_gain = 1.3;

/// No compile holds a run up for less, so a shorter run need not even be planned for one.
double least_wait() { return this_build().gpu ? 0.05 : 0.2; }

plan::Plan plan_on(graph::Program const& program, Request const& request, bool interpreted) {
  std::set<plan::Optimisation> disabled = request.disabled;
  // The statements after a host program's loop run at each write, and must leave its memory alone.
  if (program.is_stepped()) disabled.insert(plan::Optimisation::reuse_buffers);
  return plan::make_plan(
      program, {this_build().gpu ? plan::gpu_machine : plan::cpu_machine, interpreted, disabled,
                request.reproducible, request.rank, request.checks_memory, request.began_on_gpu});
}

}  // namespace

int usual_threads() {
  if (this_build().gpu || this_build().backend == std::string_view("Serial")) return 1;
  char const* const given = std::getenv("OMP_NUM_THREADS");
  return given != nullptr ? std::max(std::atoi(given), 1) : usable_cores();
}

Choice choose(graph::Program const& program, Request const& request) {
  Choice choice{plan_on(program, request, request.engine != EngineChoice::compiled)};
  if (request.engine != EngineChoice::automatic) return choice;
  plan::Estimate const interpreted = plan::estimate(choice.plan, request.threads);
  if (request.runs * interpreted.most.seconds < least_wait()) return choice;

  plan::Plan other = plan_on(program, request, false);
  plan::Estimate const compiled = plan::estimate(other, request.threads);
  double const wait =
      std::max(compiled.compiling - (this_build().gpu ? gpu_start_seconds : 0), least_wait());
  if (request.runs * (interpreted.most.seconds - compiled.most.seconds) <= wait) return choice;
  // A host program cannot be taken back to its first step.
  if (interpreted.least.seconds < wait && !program.is_stepped() && request.runs == 1) {
    if (least_restart_gain * compiled.most.seconds > interpreted.most.seconds) return choice;
    return {std::move(other), Trial{std::move(choice.plan), interpreted, wait}};
  }
  // It was on trial elsewhere, and its checkpoint is the interpreter's.
  if (request.resumes) return choice;
  return {std::move(other)};
}

}  // namespace tally::compile
