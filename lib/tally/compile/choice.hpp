#pragma once

#include <tally/plan/plan.hpp>

namespace tally::compile {

enum class EngineChoice { automatic, interpreted, compiled };

/// Plans a program for this build's kind of machine. The automatic choice looks at the amount of
/// work alone, so that the state of the cache never changes a result.
plan::Plan plan_for(graph::Program const& program, EngineChoice engine,
                    std::set<plan::Optimisation> const& disabled = {});

inline char const* engine_name(plan::Plan const& plan) {
  return plan.options.interpreted ? "interpreted" : "compiled";
}

}  // namespace tally::compile
