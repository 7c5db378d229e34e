#pragma once

// `log`, `log1p`, `log2` and `log10`.

#include <tally/ops/series/tails.hpp>

namespace tally::ops::series {
namespace detail {

/// A positive normal number as 2^n (1 + f), with 1 + f between the roots of a half and of two.
template <class T>
struct ReducedLog {
  /// n and the exponent's bias.
  Bits<T> count;
  T n, f;

  TALLY_INLINE explicit ReducedLog(T x) {
    Bits<T> const start = bits_of(by_type<T>(0x1.6a09e6p-1F, 0x1.6a09e667f3bcdp-1));
    Bits<T> const moved = bits_of(x) + (bits_of(T{1}) - start);
    count = moved >> fraction_bits<T>;
    n = from_bits<T>(count | bits_of(rounder<T>)) - (rounder<T> + exponent_bias<T>);
    f = from_bits<T>((moved & ((Bits<T>{1} << fraction_bits<T>)-1)) + start) - 1;
  }

  /// log(1 + f) is 2 atanh(s), and 2 s is f - f^2 / 2 + s f^2 / 2.
  TALLY_INLINE Pair<T> of_fraction() const {
    T const s = f / (2 + f), z = s * s, half = f / 2;
    Pair<T> const head = precise_fma(-half, f, f);
    return {head.high, fma(s, fma(z, atanh_tail(z), half * f), head.low)};
  }

  TALLY_INLINE T natural() const {
    Pair<T> const part = of_fraction();
    return fma(n, ln2_high<T>, part.high + fma(n, ln2_low<T>, part.low));
  }

  /// To the base in which 2 and e have these logarithms. One rounding keeps whole results whole.
  TALLY_INLINE T to_base(Pair<T> of_two, Pair<T> of_e) const {
    Pair<T> const part = of_fraction();
    Pair<T> const head = precise_fma(part.high, of_e.high, n * of_two.high);
    T const low = fma(part.high, of_e.low, fma(n, of_two.low, head.low));
    return head.high + fma(part.low, of_e.high, low);
  }
};

/// `result` where `x` is positive and finite, and otherwise the logarithm of `x` to any base.
template <class T>
TALLY_INLINE T or_special_log(T result, T x) {
  T const special = select(x == 0, -infinite<T>, select(x < 0, undefined<T>, x));
  return select((x > 0) & (x < infinite<T>), result, special);
}

/// All but the positive subnormal numbers.
template <class T>
TALLY_INLINE bool has_reduced_log(T x) {
  return !((x > 0) & (x < least_normal<T>));
}

/// It needs no fused operation, and takes subnormal numbers too.
TALLY_INLINE float single_log(float x) {
  bool const is_subnormal = x < least_normal<float>;
  ReducedLog<float> const reduced(is_subnormal ? x * 0x1p23F : x);
  float const n = reduced.n - (is_subnormal ? 23.F : 0.F), f = reduced.f;
  float const s = f / (2 + f), z = s * s, half_square = f * f / 2;
  float const tail = z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9))));
  float const small = s * (half_square + tail) + n * ln2_low<float>;
  return n * ln2_high<float> + (f - (half_square - small));
}

}  // namespace detail

template <class T>
TALLY_INLINE T log(T x) {
  using namespace detail;
  if constexpr (is_single<T>)
    return or_special_log(single_log(x), x);
  else
    return or_special_log(ReducedLog<T>(x).natural(), x);
}
template <class T>
TALLY_INLINE bool covers_log(T x) {
  return detail::is_single<T> | detail::has_reduced_log(x);
}

template <class T>
TALLY_INLINE T log1p(T x) {
  using namespace detail;
  ReducedLog<T> reduced(1 + x);
  // The sum has lost the low bits of x, so f is taken from x itself.
  T const scale = power_of_two<T>(exponent_bias<T> - reduced.count);
  reduced.f = fma(x, scale, scale - 1);
  return or_special_log(detail::copysign(reduced.natural(), x), 1 + x);
}
template <class T>
TALLY_INLINE bool covers_log1p(T x) {
  return detail::is_not_above(x, 1 / detail::least_normal<T>);
}

template <class T>
TALLY_INLINE T log2(T x) {
  using namespace detail;
  constexpr Pair<T> of_e{log2_of_e<T>, by_type<T>(0x1.4ae0cp-26F, 0x1.777d0ffda0d24p-56)};
  return or_special_log(ReducedLog<T>(x).to_base({1, 0}, of_e), x);
}
template <class T>
TALLY_INLINE bool covers_log2(T x) {
  return detail::has_reduced_log(x);
}

template <class T>
TALLY_INLINE T log10(T x) {
  using namespace detail;
  // The first part is as short as that of ln(2).
  constexpr Pair<T> of_two{by_type<T>(0x1.3442p-2F, 0x1.34413509f78p-2),
                           by_type<T>(-0x1.95ec1p-19F, 0x1.fef311f12b358p-46)};
  constexpr Pair<T> of_e{by_type<T>(0x1.bcb7b2p-2F, 0x1.bcb7b1526e50ep-2),
                         by_type<T>(-0x1.5b235ep-27F, 0x1.95355baaafad3p-57)};
  return or_special_log(ReducedLog<T>(x).to_base(of_two, of_e), x);
}
template <class T>
TALLY_INLINE bool covers_log10(T x) {
  return detail::has_reduced_log(x);
}

}  // namespace tally::ops::series
