#pragma once

// `sin`, `cos` and `tan`.

#include <tally/ops/series/tails.hpp>

namespace tally::ops::series {
namespace detail {

/// An angle as n right angles and a rest of at most about half of one.
template <class T>
struct ReducedAngle {
  /// Its low bits hold n.
  Bits<T> count;
  /// Of the rest.
  Pair<T> sine, cosine;

  TALLY_INLINE explicit ReducedAngle(T x) {
    constexpr T per_radian = by_type<T>(0x1.45f306p-1F, 0x1.45f306dc9c883p-1);
    // Near a multiple of the right angle, its first two parts cancel.
    constexpr T right_angle_lowest = by_type<T>(-0x1.ee59dap-50F, -0x1.f1976b7ed8fbcp-110);
    T const shifted = fma(x, per_radian, rounder<T>), n = shifted - rounder<T>;
    count = bits_of(shifted);
    Pair<T> const second = exact_product(n, -right_angle_low<T>);
    Pair<T> const rest = exact_sum(fma(n, -right_angle_high<T>, x), second.high);
    T const r = rest.high, low = rest.low + fma(n, -right_angle_lowest, second.low), z = r * r;
    Pair<T> const head = precise_fma(r / -2, r, T{1});
    sine = {r, fma(r * z, sin_tail(z), low * head.high)};
    cosine = {head.high, fma(z * z, cos_tail(z), fma(-r, low, head.low))};
  }

  /// The sine of the rest and so many right angles.
  TALLY_INLINE T sine_after(Bits<T> turns) const {
    T const even = sine.high + sine.low, odd = cosine.high + cosine.low;
    return flip_sign((turns & 1) == 0 ? even : odd, turns << (sign_place<T> - 1));
  }

  TALLY_INLINE T tangent() const {
    bool const is_even = (count & 1) == 0;
    Pair<T> const above{is_even ? sine.high : cosine.high, is_even ? sine.low : cosine.low};
    Pair<T> const below{is_even ? cosine.high : sine.high, is_even ? cosine.low : sine.low};
    return flip_sign(quotient(above, below), count << sign_place<T>);
  }
};

}  // namespace detail

template <class T>
TALLY_INLINE T sin(T x) {
  detail::ReducedAngle<T> const angle(detail::abs(x));
  return detail::flip_sign(angle.sine_after(angle.count), detail::bits_of(x));
}
/// Larger angles would need a fourth part of the right angle.
template <class T>
TALLY_INLINE bool covers_sin(T x) {
  return detail::is_not_above(detail::abs(x), detail::by_type<T>(0x1p18F, 0x1p32));
}

template <class T>
TALLY_INLINE T cos(T x) {
  detail::ReducedAngle<T> const angle(x);
  return angle.sine_after(angle.count + 1);
}
template <class T>
TALLY_INLINE bool covers_cos(T x) {
  return covers_sin(x);
}

template <class T>
TALLY_INLINE T tan(T x) {
  return detail::flip_sign(detail::ReducedAngle<T>(detail::abs(x)).tangent(), detail::bits_of(x));
}
template <class T>
TALLY_INLINE bool covers_tan(T x) {
  return covers_sin(x);
}

}  // namespace tally::ops::series
