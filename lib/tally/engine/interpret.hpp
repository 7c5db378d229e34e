#pragma once

#include <tally/engine/bound_sweep.hpp>

namespace tally::engine {

/// Runs a sweep with no compiler: gpu_interpreter/ or cpu_interpreter/ defines it. All that it is
/// given must outlive the result, and the `workspace` need not be there until the first launch.
Launcher interpret(Device const& device, plan::Plan const& plan, plan::Sweep const& sweep,
                   BoundSweep& bound, int processors, kernels::Workspace const& workspace);

}  // namespace tally::engine
