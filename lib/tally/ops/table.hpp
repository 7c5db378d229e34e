#pragma once

// The one table of elementwise operations. To add one, write it in functions.hpp and give it a row
// here: decks, constant folding and both engines then have it.

#include <tally/ops/functions.hpp>

// X(name, operands, types that it accepts, type of its result, cost in machine instructions)
// All operands have one type, except that the first of `where` is a bool. On floats, those that
// cost `library_cost` or more call a maths library, whose last bits differ between machines.
#define TALLY_OPERATORS(X)                \
  X(add, 2, any, same, 1)                 \
  X(subtract, 2, numbers, same, 1)        \
  X(multiply, 2, any, same, 1)            \
  X(divide, 2, floats, same, 8)           \
  X(floor_divide, 2, numbers, same, 12)   \
  X(remainder, 2, numbers, same, 12)      \
  X(power, 2, numbers, same, 60)          \
  X(small_power, 2, floats, same, 6)      \
  X(negative, 1, numbers, same, 1)        \
  X(less, 2, any, boolean, 1)             \
  X(less_equal, 2, any, boolean, 1)       \
  X(equal, 2, any, boolean, 1)            \
  X(not_equal, 2, any, boolean, 1)        \
  X(bitwise_and, 2, bits, same, 1)        \
  X(bitwise_or, 2, bits, same, 1)         \
  X(bitwise_xor, 2, bits, same, 1)        \
  X(invert, 1, bits, same, 1)             \
  X(left_shift, 2, integers, same, 1)     \
  X(right_shift, 2, integers, same, 1)    \
  X(where, 3, any, same, 1)               \
  X(lower, 2, any, same, 1)               \
  X(higher, 2, any, same, 1)              \
  X(to_bool, 1, any, boolean, 1)          \
  X(to_int32, 1, any, int32, 2)           \
  X(to_int64, 1, any, int64, 2)           \
  X(to_float32, 1, any, float32, 1)       \
  X(to_float64, 1, any, float64, 1)       \
  X(binary_exponent, 1, floats, int32, 4) \
  X(scale_binary, 2, floats, same, 10)

// The operations that a deck calls by these names.
#define TALLY_FUNCTIONS(X)        \
  X(abs, 1, any, same, 1)         \
  X(sqrt, 1, floats, same, 8)     \
  X(exp, 1, floats, same, 30)     \
  X(expm1, 1, floats, same, 30)   \
  X(log, 1, floats, same, 30)     \
  X(log1p, 1, floats, same, 30)   \
  X(log2, 1, floats, same, 30)    \
  X(log10, 1, floats, same, 30)   \
  X(sin, 1, floats, same, 40)     \
  X(cos, 1, floats, same, 40)     \
  X(tan, 1, floats, same, 40)     \
  X(arcsin, 1, floats, same, 40)  \
  X(arccos, 1, floats, same, 40)  \
  X(arctan, 1, floats, same, 40)  \
  X(arctan2, 2, floats, same, 50) \
  X(sinh, 1, floats, same, 40)    \
  X(cosh, 1, floats, same, 40)    \
  X(tanh, 1, floats, same, 40)    \
  X(hypot, 2, floats, same, 30)   \
  X(floor, 1, any, same, 1)       \
  X(ceil, 1, any, same, 1)        \
  X(rint, 1, floats, same, 1)     \
  X(sign, 1, numbers, same, 2)    \
  X(minimum, 2, any, same, 2)     \
  X(maximum, 2, any, same, 2)     \
  X(isnan, 1, any, boolean, 1)    \
  X(isinf, 1, any, boolean, 1)    \
  X(isfinite, 1, any, boolean, 1) \
  X(radians, 1, floats, same, 1)  \
  X(degrees, 1, floats, same, 1)

#define TALLY_OPERATIONS(X) TALLY_OPERATORS(X) TALLY_FUNCTIONS(X)

namespace tally::ops {

inline constexpr int library_cost = 30;

enum class Operation : std::uint8_t {
#define TALLY_ROW(name, ...) name,
  TALLY_OPERATIONS(TALLY_ROW)
#undef TALLY_ROW
};

/// A set of Types, one bit each.
enum class Accepts : std::uint8_t {
  integers = 0b00110,
  bits = 0b00111,
  floats = 0b11000,
  numbers = 0b11110,
  any = 0b11111
};

/// A Type, or that of the operands.
enum class Yields : std::uint8_t { boolean, int32, int64, float32, float64, same };

TALLY_INLINE constexpr bool contains(Accepts set, Type type) {
  return ((static_cast<int>(set) >> static_cast<int>(type)) & 1) != 0;
}

/// An operation's row as a type, with its function as `apply`.
template <Operation>
struct Row;

#define TALLY_ROW(name, operands, accepted, yielded, instructions) \
  template <>                                                      \
  struct Row<Operation::name> {                                    \
    static constexpr int arity = operands;                         \
    static constexpr Accepts accepts = Accepts::accepted;          \
    static constexpr int cost = instructions;                      \
    template <class... T>                                          \
    TALLY_INLINE static auto apply(T... values) {                  \
      return ops::name(values...);                                 \
    }                                                              \
  };
TALLY_OPERATIONS(TALLY_ROW)
#undef TALLY_ROW

/// Calls `f(Row<operation>{})`.
template <class F>
TALLY_INLINE void visit(Operation operation, F&& f) {
  switch (operation) {
#define TALLY_ROW(name, ...) \
  case Operation::name: return f(Row<Operation::name>{});
    TALLY_OPERATIONS(TALLY_ROW)
#undef TALLY_ROW
  }
}

}  // namespace tally::ops
