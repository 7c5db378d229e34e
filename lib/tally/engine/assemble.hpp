#pragma once

#include <tally/engine/bytecode.hpp>
#include <tally/plan/plan.hpp>

namespace tally::engine {

/// A Script that points nowhere yet, and its arrays on the host.
struct Assembly {
  Script script{};
  std::vector<Bytecode> code;
  std::vector<TotalRun> totals;
  std::vector<Delivery> deliveries;
  Index scratch_bytes = 0;
};

Assembly assemble(plan::Plan const& plan, plan::Sweep const& sweep);

}  // namespace tally::engine
