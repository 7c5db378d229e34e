#pragma once

// A CPU's forms of the operations that would otherwise take an element at a time. Each vectorises,
// and gives the operation's own bits for the operands that it `covers`, which are all but rare
// ones. So a run of elements is tested once, and then takes one loop or the other.

#include <tally/ops/table.hpp>

namespace tally::ops {

template <Operation, class T>
struct Shortcut {
  static constexpr bool exists = false;
};

#ifndef TALLY_GPU_CODE

#define TALLY_ROW(name, standard)                                                          \
  template <class T>                                                                       \
  requires is_real<T>                                                                      \
  struct Shortcut<Operation::name, T> {                                                    \
    static constexpr bool exists = true;                                                   \
    TALLY_INLINE static bool covers(auto... operands) {                                    \
      return series::covers_##name<T>(operands...);                                        \
    }                                                                                      \
    TALLY_INLINE static T apply(auto... operands) { return series::name<T>(operands...); } \
  };
TALLY_TRANSCENDENTALS(TALLY_ROW)
#undef TALLY_ROW

/// Integers this small divide exactly as doubles: no quotient rounds up to a whole number.
template <class T>
requires(!is_real<T> && !is_bool<T>) struct Shortcut<Operation::floor_divide, T> {
  static constexpr bool exists = true;
  TALLY_INLINE static bool covers(T a, T b) {
    constexpr Wrapping<T> half = Wrapping<T>{1} << (sizeof(T) == 8 ? 51 : 30);
    return (((Wrapping<T>(a) + half) | (Wrapping<T>(b) + half)) < 2 * half) & (b != 0);
  }
  TALLY_INLINE static T apply(T a, T b) {
    double const quotient = static_cast<double>(a) / static_cast<double>(b);
    auto const towards_zero = static_cast<T>(quotient);
    return towards_zero - (static_cast<double>(towards_zero) > quotient ? 1 : 0);
  }
};

template <class T>
requires(!is_real<T> && !is_bool<T>) struct Shortcut<Operation::remainder, T>
    : Shortcut<Operation::floor_divide, T> {
  TALLY_INLINE static T apply(T a, T b) {
    return a - Shortcut<Operation::floor_divide, T>::apply(a, b) * b;
  }
};

template <class T>
requires is_real<T>
struct Shortcut<Operation::remainder, T> {
  static constexpr bool exists = true;
  TALLY_INLINE static bool covers(T a, T b) {
    bool const is_small = abs(a) < abs(b) * T(sizeof(T) == 8 ? 0x1p50 : 0x1p21);
    bool const is_finite = isfinite(b);
    return is_small & is_finite;
  }
  /// Where the quotient has rounded up to a whole number, the rest is exact but has the wrong sign.
  TALLY_INLINE static T apply(T a, T b) {
    T const rest = std::fma(-std::floor(a / b), b, a);
    bool const is_opposed = (rest != 0) & ((rest < 0) != (b < 0));
    return std::copysign(is_opposed ? rest + b : rest, b);
  }
};

#endif

/// Sets `results[k]` to an operation on `operands(k)...`, which may read that element, but no
/// other.
template <Operation Which, class T, int Count, class Result, class... Operands>
TALLY_INLINE void apply_to_run(Result* results, Operands const&... operands) {
  using Quick = Shortcut<Which, T>;
  if constexpr (Quick::exists && Count > 1) {
    Wrapping<std::conditional_t<sizeof(T) == 8, Index, int>> rare = 0;
    for (int k = 0; k < Count; ++k) rare |= Quick::covers(operands(k)...) ? 0 : 1;
    if (rare == 0) {
      TALLY_INDEPENDENT
      for (int k = 0; k < Count; ++k) results[k] = Quick::apply(operands(k)...);
    } else {
      for (int k = 0; k < Count; ++k) results[k] = Row<Which>::apply(operands(k)...);
    }
  } else {
    TALLY_INDEPENDENT
    TALLY_UNROLL_VECTORS
    for (int k = 0; k < Count; ++k) results[k] = Row<Which>::apply(operands(k)...);
  }
}

}  // namespace tally::ops
