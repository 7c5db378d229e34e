#pragma once

// A sweep as the interpreter runs it.

#include <tally/kernels/launch.hpp>
#include <tally/plan/code.hpp>

#include <string>

namespace tally::engine {

/// A register's offset in bytes in the interpreter's scratch. The lowest bit marks a uniform one,
/// which is a single pack for the whole team; the others are a tile for each thread.
using Place = int;

/// On a multiprocessor, as its registers allow.
inline constexpr int most_threads = 512;

struct alignas(16) Bytecode {
  plan::Code code;
  ops::Operation operation;
  Storage storage;    ///< In memory, or else of the last operand or a reducer's terms.
  std::uint8_t kind;  ///< The reducer or binning; for a load, whether it overhangs.
  int slot;           ///< As in plan::Instruction, except that a total is named by its word.
  Place guard, row, result, operands[3];
  kernels::Word value;
  Type key;  ///< Of a bin.
};

/// Like totals, side by side.
struct TotalRun {
  kernels::Reduction reducer;
  Type type;
  int word, count;
};

struct Delivery {
  int access;
  Place row, guard;
};

/// Arrays in device memory. The code is the prologue, the elements' and then the epilogue.
struct Script {
  Bytecode const* code;
  int elements, epilogue, end;
  TotalRun const* totals;
  int total_runs;
  Delivery const* deliveries;
  int tables;
  Place guard;
  kernels::OperandArrays operands;
  int home, words;  ///< Of a team's copy of the code and then the accesses, in its scratch.
  bool is_on_chip;  ///< Whether that scratch is.
  Index wave;       ///< The elements that all teams together take at once.
};

void interpret_along(void const* space, std::string const& label, kernels::Launch const& launch,
                     Script const& script);
void interpret_across(void const* space, std::string const& label, kernels::Launch const& launch,
                      Script const& script);

}  // namespace tally::engine
