#pragma once

// What the program and a library of generated kernels agree on.

#include <tally/kernels/launch.hpp>

#include <string>

namespace tally::kernels {

struct OperandArrays {
  Access const* accesses;
  Word const* constants;
  Table const* tables;
};

/// The same arrays in two places. A kernel's closure has room for the first few of each.
struct Operands {
  OperandArrays host, device;
};

/// `space` points to an instance of Kokkos's default execution space. A library exports an array of
/// these, one for each of a plan's sweeps.
using Launcher = void (*)(void const* space, std::string const& label, Launch const& launch,
                          Operands const& operands);

}  // namespace tally::kernels
