#pragma once

// Loads and launches what compile/ has made.

#include <tally/compile/compilation.hpp>
#include <tally/engine/device.hpp>

namespace tally::engine {

/// Throws compile::CompileError.
CompiledSweep load_sweep(Device const& device, compile::EntryPoint const& entry);

/// The closure of one launch: the first operands of each kind, and where the `device` has all.
void pack_closure(std::vector<kernels::Word>& closure, kernels::Launch const& launch,
                  std::span<kernels::Access const> accesses,
                  std::span<kernels::Word const> constants, std::span<kernels::Table const> tables,
                  kernels::OperandArrays const& device);

}  // namespace tally::engine
