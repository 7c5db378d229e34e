#pragma once

// What an Instruction can do. The interpreter includes this file: keep it light.

#include <tally/kernels/reductions.hpp>
#include <tally/ops/table.hpp>

namespace tally::plan {

inline constexpr int none = -1;

enum class Code : std::uint8_t {
  literal,     ///< `value`.
  argument,    ///< Constant `slot`.
  counter,     ///< Iterations finished.
  turn,        ///< Times that the loop's passes have run.
  apply,       ///< `operation` on the operands.
  position,    ///< The numbers of access `slot`.
  uniform,     ///< Random numbers at access `slot`. Operands: seed, tick. `value` is the call.
  normal,      ///< Likewise.
  load,        ///< From access `slot`, in `row`.
  gather,      ///< From the buffer of access `slot`, in `row`, at the operand.
  total,       ///< The finished total `slot`.
  total_word,  ///< Word `value` of the state of total `slot`, which is not finished.
  store,       ///< The operand, to access `slot`, in `row`.
  accumulate,  ///< The operands, into total `slot`. A sum multiplies two operands.
  bin,         ///< Into table `slot`. Operands: the bin and, unless it counts, the term.
  stop,        ///< Ends the loop if the operand is positive, and skips the next if negative.
  fail         ///< Fails check `slot` if the operand is true.
};

}  // namespace tally::plan
