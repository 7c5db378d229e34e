#pragma once

// A sweep as a GPU's interpreter runs it. Registers lie in team scratch, since a GPU cannot index
// its own. The scratch holds a copy of the Script's image, then of the accesses, and then each
// thread's own part: its totals and its registers.

#include <tally/engine/position_test.hpp>
#include <tally/kernels/launch.hpp>
#include <tally/plan/code.hpp>

#include <string>

namespace tally::engine::gpu {

/// A value's offset in bytes, in the image or in each thread's own part.
using Place = int;
inline constexpr Place own_bit = 1;

/// Where a uniform value is computed, at the start of the image. It has room for any tile.
inline constexpr Place spare = 0;

/// The commonest instructions have actions of their own, by the bits of their elements.
enum class Action {
  skip,  ///< So many bytes of code as `slot`, if all the operand's bools equal `value`.
  add32,
  subtract32,
  multiply32,
  add64,
  subtract64,
  multiply64,
  both,  ///< The `&` of bools.
  select,
  apply,
  sum32,
  sum64,
  accumulate,
  total,
  total_word,
  bin,
  stop,
  fail,
  counter,
  turn,
  // These have an access.
  load32,
  load64,
  store8,
  store32,
  store64,
  scatter,
  test,  ///< Whether positions lie on the sides `kind` of the operand.
  load,
  gather,
  position,
  uniform,
  normal
};

/// Most actions need only the first 16 bytes, which are one load.
struct alignas(16) Bytecode {
  Action action;
  Place result, operands[3];
  Place access, row;
  int slot;   ///< A table, a check, or a total's first word.
  int value;  ///< A random call's number, a word of a total, or how many totals are alike.
  ops::Operation operation;
  Storage storage;    ///< In memory, or else of the last operand or a reducer's terms.
  std::uint8_t kind;  ///< The reducer; a bin's key Type; for a load, whether it overhangs.
  std::uint8_t size;  ///< Of the result's elements.
  /// A uniform value is copied from the spare, to fill this many words from its home on.
  int words;
  Place home;
};

/// The stretches of the code. The last two are never run, but describe runs of like totals, and the
/// tables' destinations with their guards as operands.
enum Part { prologue, elements, epilogue, totals, tables, parts };

struct Script {
  kernels::Word const* image;  ///< In device memory: the uniform values, and then the code.
  kernels::OperandArrays operands;
  Place starts[parts + 1];  ///< The accesses follow the last part.
  int shared_bytes, own_bytes;
  Place guard;
  bool is_on_chip;  ///< Whether the scratch is.
};

void interpret_along(void const* space, std::string const& label, kernels::Launch const& launch,
                     Script const& script);
void interpret_across(void const* space, std::string const& label, kernels::Launch const& launch,
                      Script const& script);

}  // namespace tally::engine::gpu
