#pragma once

// `exp`, `expm1` and the hyperbolic functions.

#include <tally/ops/series/tails.hpp>

namespace tally::ops::series {
namespace detail {

/// An operand as n ln(2) + r, with |r| at most about ln(2) / 2.
template <class T>
struct ReducedExp {
  /// Its low bits hold n.
  Bits<T> count;
  Pair<T> rest;
  T r;

  TALLY_INLINE explicit ReducedExp(T x, T x_low = T(-0.0)) {
    T const shifted = fma(x, log2_of_e<T>, rounder<T>), n = shifted - rounder<T>;
    count = bits_of(shifted);
    rest = {fma(n, -ln2_high<T>, x), fma(n, -ln2_low<T>, x_low)};
    r = rest.high + rest.low;
  }

  /// exp(r) - 1.
  TALLY_INLINE Pair<T> growth() const {
    T const z = r * r;
    return {rest.high, fma(z, fma(r, sinh_tail(z), cosh_tail(z)), rest.low)};
  }

  /// 2^n exp(r) - 1, where 2^n is a normal number.
  TALLY_INLINE Pair<T> less_one() const {
    T const scale = power_of_two<T>(count);
    Pair<T> const part = growth();
    return {fma(scale, part.high, scale - 1), scale * part.low};
  }

  /// 2^n a, in two steps, so that the result may be subnormal or infinite.
  TALLY_INLINE T scaled(T a) const {
    return a * power_of_two<T>(count >> 1) * power_of_two<T>(count - (count >> 1));
  }

  /// (2^n exp(r) + sign 2^-n exp(-r)) / 2. Even and odd parts spare a division, and do not cancel.
  TALLY_INLINE T hyperbolic(T sign) const {
    T const up = power_of_two<T>(count - 1);
    T const down = sign * power_of_two<T>(-count - 1);
    Pair<T> const even = exact_sum(up, down);
    T const odd = up - down, z = r * r;
    T const small = fma(odd, fma(r * z, sinh_tail(z), rest.low), even.low);
    return even.high + fma(odd, rest.high, fma(even.high * z, cosh_tail(z), small));
  }
};

/// Beyond it in either direction, `exp` is 0 or infinite.
template <class T>
inline constexpr T exp_limit = by_type<T>(105, 750);
/// Up to it, both 2^(n - 1) and 2^(-n - 1) are normal.
template <class T>
inline constexpr T normal_limit = by_type<T>(86, 707);
/// From it on, exp(-x) is lost beside 1.
template <class T>
inline constexpr T saturation = 40;

/// exp(x), from exp(r) and an n in the low bits of `count`. It scales with integers, as a product
/// that underflows takes a CPU ten times as long as the whole function, and a softmax is full of
/// them.
template <class T>
TALLY_INLINE T scale_exp(T x, T fraction, Bits<T> count) {
  constexpr T first_normal = by_type<T>(-87.33654F, -708.3964185322641);
  constexpr T last_finite = by_type<T>(88.72283F, 709.782712893384);
  Bits<T> const shift = count << fraction_bits<T>;
  T const normal = from_bits<T>(bits_of(fraction) + shift);
  // Numbers from 1 to 2 are evenly spaced, like the subnormal ones, so the sum rounds as they do.
  T const raised =
      from_bits<T>(bits_of(fraction) + shift + (bits_of(T{1}) - bits_of(least_normal<T>)));
  T const subnormal = from_bits<T>(bits_of(1 + raised) - bits_of(T{1}));
  T const small = select(x < -exp_limit<T>, T{0}, subnormal);
  return select(x < first_normal, small, select(x <= last_finite, normal, x + infinite<T>));
}

/// It needs no fused operation, so it is as fast on a CPU that has none.
TALLY_INLINE float single_exp(float x) {
  float const shifted = x * log2_of_e<float> + rounder<float>;
  float const n = shifted - rounder<float>;
  float const high = n * ln2_high<float>, low = n * ln2_low<float>, r = (x - high) - low;
  float const tail =
      1.F / 2 +
      r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)))));
  return scale_exp(x, 1 + (r + r * r * tail), bits_of(shifted));
}

}  // namespace detail

template <class T>
TALLY_INLINE T exp(T x) {
  using namespace detail;
  if constexpr (is_single<T>) {
    return single_exp(x);
  } else {
    ReducedExp<T> const reduced(x);
    Pair<T> const growth = reduced.growth();
    return scale_exp(x, 1 + (growth.high + growth.low), reduced.count);
  }
}
template <class T>
TALLY_INLINE bool covers_exp(T /*x*/) {
  return true;
}

template <class T>
TALLY_INLINE T expm1(T x) {
  using namespace detail;
  Pair<T> const result = ReducedExp<T>(at_least(x, -saturation<T>)).less_one();
  return detail::copysign(result.high + result.low, x);
}
template <class T>
TALLY_INLINE bool covers_expm1(T x) {
  return detail::is_not_above(x, detail::normal_limit<T>);
}

template <class T>
TALLY_INLINE T sinh(T x) {
  return detail::copysign(detail::ReducedExp<T>(detail::abs(x)).hyperbolic(-1), x);
}
template <class T>
TALLY_INLINE bool covers_sinh(T x) {
  return covers_expm1(detail::abs(x));
}

template <class T>
TALLY_INLINE T cosh(T x) {
  return detail::ReducedExp<T>(detail::abs(x)).hyperbolic(1);
}
template <class T>
TALLY_INLINE bool covers_cosh(T x) {
  return covers_sinh(x);
}

template <class T>
TALLY_INLINE T tanh(T x) {
  using namespace detail;
  // It is t / (t + 2), for t = exp(2 x) - 1.
  Pair<T> const t = ReducedExp<T>(at_most(2 * detail::abs(x), saturation<T>)).less_one();
  Pair<T> const sum = exact_sum(T{2}, t.high);
  return detail::copysign(quotient(t, {sum.high, sum.low + t.low}), x);
}
template <class T>
TALLY_INLINE bool covers_tanh(T /*x*/) {
  return true;
}

}  // namespace tally::ops::series
