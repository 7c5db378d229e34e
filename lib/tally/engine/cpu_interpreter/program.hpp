#pragma once

#include <tally/engine/bound_sweep.hpp>
#include <tally/engine/cpu_interpreter/machine.hpp>

namespace tally::engine::cpu {

/// The extents of a whole block, right-aligned. Those of one at the end of an axis may be less.
using Sides = std::array<int, max_rank>;

/// A sweep's routines as steps. The epilogue's values are numbered after the elements'.
struct Program {
  std::vector<Step> uniforms;  ///< For each launch.
  std::vector<Step> fixed;     ///< Likewise, on a whole block: what is the same in all.
  std::vector<Step> elements;  ///< For each block.
  std::vector<Step> epilogue;  ///< For each block of outputs.
  int values = 0;
  int bytes = 0;  ///< Of a thread's memory.
};

Program assemble(plan::Plan const& plan, plan::Sweep const& sweep, BoundSweep const& bound,
                 Sides const& elements, Sides const& outputs);

}  // namespace tally::engine::cpu
