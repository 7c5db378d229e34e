#pragma once

#include <tally/engine/bytecode.hpp>
#include <tally/plan/plan.hpp>

namespace tally::engine {

/// A Script's arrays, on the host.
struct Assembly {
  std::vector<Bytecode> code;
  int elements = 0, epilogue = 0;
  std::vector<TotalRun> totals;
  std::vector<Delivery> deliveries;
  Place guard = plan::none;
  Index scratch_bytes = 0;
};

Assembly assemble(plan::Plan const& plan, plan::Sweep const& sweep);

}  // namespace tally::engine
