#pragma once

// `power` and `hypot`. Both err by less than half a last place before they round, so results that a
// float can hold are exact.

#include <tally/ops/series/exponentials.hpp>
#include <tally/ops/series/logarithms.hpp>

namespace tally::ops::series {
namespace detail {

/// With a dozen bits to spare, since `exp` multiplies its relative error by up to `exp_limit`.
template <class T>
TALLY_INLINE Pair<T> precise_log(T x) {
  constexpr Pair<T> two_thirds{by_type<T>(0x1.555556p-1F, 0x1.5555555555555p-1),
                               by_type<T>(-0x1.555556p-26F, 0x1.5555555555555p-55)};
  ReducedLog<T> const reduced(x);
  // log(1 + f) is 2 atanh(s), which is 2 s + s^3 factor, for s = f / (2 + f).
  T const f = reduced.f, inverse = 1 / (2 + f), s = f * inverse;
  T const s_low = fma(-s, f, fma(T{-2}, s, f)) * inverse;
  Pair<T> const z = exact_product(s, s);
  Pair<T> cube = exact_product(s, z.high);
  cube.low = fma(s, z.low, cube.low);
  T const tail = atanh_far_tail(z.high);
  Pair<T> factor = precise_fma(z.high, tail, two_thirds.high);
  factor.low += fma(z.low, tail, two_thirds.low);

  Pair<T> const head = exact_sum(or_special_log(reduced.n * ln2_high<T>, x), 2 * s);
  Pair<T> const sum = precise_fma(cube.high, factor.high, head.high);
  // The slope of 2 atanh(s) is 2 / (1 - z).
  T low = fma(s_low, polynomial(z.high, T{2}, T{2}, T{2}), fma(reduced.n, ln2_low<T>, head.low));
  low = fma(cube.high, factor.low, fma(cube.low, factor.high, low));
  return {sum.high, sum.low + low};
}

}  // namespace detail

template <class T>
TALLY_INLINE T power(T base, T exponent) {
  using namespace detail;
  T const size = detail::abs(base);
  Pair<T> const logarithm = precise_log(size);
  Pair<T> const product = exact_product(exponent, logarithm.high);
  ReducedExp<T> const reduced(product.high, detail::fma(exponent, logarithm.low, product.low));
  Pair<T> const growth = reduced.growth(), head = exact_sum(T{1}, growth.high);
  T const scaled = reduced.scaled(head.high + (head.low + growth.low));
  T const extreme = select(product.high < 0, T{0}, product.high + infinite<T>);
  T const general = select(detail::abs(product.high) < exp_limit<T>, scaled, extreme);
  T const result = select((exponent == 0) | (size == 1), T{1}, general);

  bool const is_whole = detail::rint(exponent) == exponent;
  bool const is_even = 2 * detail::rint(exponent / 2) == exponent;
  T const whole_result = detail::copysign(result, select(is_even, T{1}, base));
  return select(is_whole, whole_result, select(base < 0, undefined<T>, result));
}
template <class T>
TALLY_INLINE bool covers_power(T base, T /*exponent*/) {
  return detail::has_reduced_log(detail::abs(base)) & (base != -detail::infinite<T>);
}

template <class T>
TALLY_INLINE T hypot(T x, T y) {
  using namespace detail;
  if constexpr (is_single<T>) {
    double const a = x, b = y;
    return static_cast<T>(detail::sqrt(detail::fma(a, a, b * b)));
  } else {
    bool const is_wide = detail::abs(x) > detail::abs(y);
    T const longer = is_wide ? x : y, shorter = is_wide ? y : x;
    Pair<T> const a = exact_product(longer, longer), b = exact_product(shorter, shorter);
    Pair<T> const sum = exact_sum(a.high, b.high);
    // One step of Newton's method takes in the low parts.
    T const root = detail::sqrt(sum.high);
    T const rest = detail::fma(-root, root, sum.high) + (sum.low + (a.low + b.low));
    return root + rest / detail::fma(T{2}, root, least_normal<T>);
  }
}
/// Not infinities, which outweigh NaN, nor doubles whose squares overflow or lose their low parts.
template <class T>
TALLY_INLINE bool covers_hypot(T x, T y) {
  using namespace detail;
  constexpr T most = by_type<T>(0x1.fffffep127F, 0x1p500), least = by_type<T>(0, 0x1p-450);
  T const a = detail::abs(x), b = detail::abs(y);
  return !((a > most) | (b > most) | ((a + b > 0) & (a + b < least)));
}

}  // namespace tally::ops::series
