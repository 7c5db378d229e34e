#pragma once

// `arcsin`, `arccos`, `arctan` and `arctan2`.

#include <tally/ops/series/tails.hpp>

namespace tally::ops::series {
namespace detail {

/// A sine of up to a half is kept as `s`. For a larger one, `s` is the sine of half of what its
/// angle lacks of a right angle.
template <class T>
struct ReducedSine {
  bool is_kept;
  T s, z;

  TALLY_INLINE explicit ReducedSine(T size) : is_kept(size <= T(0.5)) {
    T const folded = fma(size, T(-0.5), T(0.5)), root = sqrt(folded);
    s = is_kept ? size : root;
    z = is_kept ? size * size : folded;
  }

  /// So many right angles, and `times` arcsin(s).
  TALLY_INLINE T angle(T turns, T times) const {
    T const first = times * s;
    Pair<T> const head = exact_sum(turns * right_angle_high<T>, first);
    return head.high + fma(first * z, arcsin_tail(z), fma(turns, right_angle_low<T>, head.low));
  }
};

}  // namespace detail

template <class T>
TALLY_INLINE T arcsin(T x) {
  detail::ReducedSine<T> const sine(detail::abs(x));
  T const turns = sine.is_kept ? 0 : 1, times = sine.is_kept ? 1 : -2;
  return detail::copysign(sine.angle(turns, times), x);
}
template <class T>
TALLY_INLINE bool covers_arcsin(T /*x*/) {
  return true;
}

template <class T>
TALLY_INLINE T arccos(T x) {
  detail::ReducedSine<T> const sine(detail::abs(x));
  T const sign = detail::copysign(T{1}, x);
  return sine.angle(sine.is_kept ? 1 : 1 - sign, sine.is_kept ? -sign : 2 * sign);
}
template <class T>
TALLY_INLINE bool covers_arccos(T /*x*/) {
  return true;
}

template <class T>
TALLY_INLINE T arctan2(T y, T x) {
  using namespace detail;
  // From an axis or the diagonal, the angle has a tangent t of at most a half.
  T const rise = detail::abs(y), run = detail::abs(x);
  bool const is_flat = 2 * rise <= run, is_steep = 2 * run < rise;
  T const above = select(is_steep, T{0}, rise) - select(is_flat, T{0}, run);
  T const below = select(is_steep, T{0}, run) + select(is_flat, T{0}, rise);
  T const before_upright = select(is_flat, T{1}, select(is_steep, T{0}, T(0.5)));
  // A negative x mirrors the angle about the upright axis.
  T const t = flip_sign(above / select(below == 0, T{1}, below), bits_of(x)), z = t * t;
  T const turns = 1 - flip_sign(before_upright, bits_of(x));
  T const rest = t + detail::fma(t * z, arctan_tail(z), turns * right_angle_low<T>);
  return detail::copysign(detail::fma(turns, right_angle_high<T>, rest), y);
}
/// Not two operands so large that their sum may overflow.
template <class T>
TALLY_INLINE bool covers_arctan2(T y, T x) {
  constexpr T most = detail::by_type<T>(0x1p125F, 0x1p1021);
  T const rise = detail::abs(y), run = detail::abs(x);
  return !((rise > most) & (run > most));
}

template <class T>
TALLY_INLINE T arctan(T x) {
  return arctan2(x, T{1});
}
template <class T>
TALLY_INLINE bool covers_arctan(T /*x*/) {
  return true;
}

}  // namespace tally::ops::series
