#pragma once

#include <tally/compile/toolchain.hpp>
#include <tally/plan/estimate.hpp>

namespace tally::compile {

enum class EngineChoice { automatic, interpreted, compiled };

/// Those that Kokkos will have on a CPU, as far as is known before it starts.
int usual_threads();

/// What a user asks of a plan.
struct Request {
  EngineChoice engine = EngineChoice::automatic;
  std::set<plan::Optimisation> disabled;
  bool reproducible = false;
  plan::Rank rank;
  /// Whether the engine is a checkpoint's, and not the user's choice.
  bool resumes = false;
  bool checks_memory = false;
  /// Of the device's memory, in place of a share of what is free.
  std::optional<Index> history_bytes;
  int threads = usual_threads();
  /// How many runs the plan is expected to serve. With several, there is no trial.
  int runs = 1;
  /// Whether the run began on a GPU, which decides the order of a checkpoint's arrays.
  bool began_on_gpu = this_build().gpu;
};

/// Where only the run can tell how long it is, the interpreter has a try while the compiler works.
/// If its estimate passes `seconds`, the run starts again, compiled. So the results are all one
/// engine's, and which one follows from the loops' counts alone.
struct Trial {
  plan::Plan plan;
  plan::Estimate estimate;
  double seconds;
};

struct Choice {
  plan::Plan plan;
  std::optional<Trial> trial;
};

/// Plans a program for this build's kind of machine. The automatic choice is the engine that would
/// finish first with an empty cache, so that the state of the cache never changes a result.
Choice choose(graph::Program const& program, Request const& request);

inline plan::Plan plan_for(graph::Program const& program, Request const& request) {
  return choose(program, request).plan;
}

inline char const* engine_name(plan::Plan const& plan) {
  return plan.options.interpreted ? "interpreted" : "compiled";
}

}  // namespace tally::compile
