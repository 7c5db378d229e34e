#pragma once

#include <tally/plan/plan.hpp>

namespace tally::compile {

enum class EngineChoice { automatic, interpreted, compiled };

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
};

/// Plans a program for this build's kind of machine. The automatic choice looks at the amount of
/// work alone, so that the state of the cache never changes a result.
plan::Plan plan_for(graph::Program const& program, Request const& request);

inline char const* engine_name(plan::Plan const& plan) {
  return plan.options.interpreted ? "interpreted" : "compiled";
}

}  // namespace tally::compile
