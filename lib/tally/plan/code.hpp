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
  shift,       ///< The operand, `offsets` away. Staging turns it into the next two.
  kept,        ///< What a cell has in `slot`.
  beside,      ///< The operand, `offsets` away in its plane, through the edge `slot`.
  inside,      ///< Whether it is in its `box`. Operands: the start and length of each side.
  row_total,   ///< The finished total `slot` of each row.
  store,       ///< The operand, to access `slot`, in `row`. A second operand is a mask.
  scatter,  ///< The second operand, to the buffer of access `slot` at the first, if that is in it.
  accumulate,   ///< The operands, into total `slot`. A sum multiplies two operands.
  bin,          ///< Into table `slot`. Operands: the bin and, unless it counts, the term.
  keep,         ///< The operand, in a cell's `slot`.
  publish,      ///< The operand, as the edge `slot`.
  add_to_rows,  ///< The operands, into the rows' total `slot`.
  meet,         ///< Ends a phase.
  stop,         ///< Ends the loop if the operand is positive, and skips the next if negative.
  fail          ///< Fails check `slot` if the operand is true.
};

}  // namespace tally::plan
