#pragma once

// What the series are made of. Builtins stand in for <cmath>, which is slow to parse.

#include <tally/ops/types.hpp>

namespace tally::ops::series::detail {

template <class T>
inline constexpr bool is_single = std::is_same_v<T, float>;

template <class T>
using Bits = std::conditional_t<is_single<T>, std::uint32_t, std::uint64_t>;

template <class T>
TALLY_INLINE constexpr T by_type(float single, double wide) {
  return is_single<T> ? T(single) : T(wide);
}

template <class T>
inline constexpr int fraction_bits = is_single<T> ? 23 : 52;
template <class T>
inline constexpr int exponent_bias = is_single<T> ? 127 : 1023;
template <class T>
inline constexpr int sign_place = 8 * sizeof(T) - 1;
template <class T>
inline constexpr T least_normal = by_type<T>(0x1p-126F, 0x1p-1022);
template <class T>
inline constexpr T infinite = T(__builtin_huge_val());
template <class T>
inline constexpr T undefined = T(__builtin_nan(""));

/// Adding it leaves the nearest integer in the low bits. AVX2 has no other way between doubles and
/// integers of their width.
template <class T>
inline constexpr T rounder = by_type<T>(0x1.8p23F, 0x1.8p52);

/// The first part has so few bits that its product with an exponent is exact.
template <class T>
inline constexpr T ln2_high = by_type<T>(0x1.62e4p-1F, 0x1.62e42fefa38p-1);
template <class T>
inline constexpr T ln2_low = by_type<T>(0x1.7f7d1cp-20F, 0x1.ef35793c7673p-45);
template <class T>
inline constexpr T log2_of_e = by_type<T>(0x1.715476p+0F, 0x1.71547652b82fep+0);

template <class T>
inline constexpr T right_angle_high = by_type<T>(0x1.921fb6p+0F, 0x1.921fb54442d18p+0);
template <class T>
inline constexpr T right_angle_low = by_type<T>(-0x1.777a5cp-25F, 0x1.1a62633145c07p-54);

TALLY_INLINE float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
TALLY_INLINE double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
TALLY_INLINE float abs(float a) { return __builtin_fabsf(a); }
TALLY_INLINE double abs(double a) { return __builtin_fabs(a); }
TALLY_INLINE float sqrt(float a) { return __builtin_sqrtf(a); }
TALLY_INLINE double sqrt(double a) { return __builtin_sqrt(a); }
TALLY_INLINE float rint(float a) { return __builtin_rintf(a); }
TALLY_INLINE double rint(double a) { return __builtin_rint(a); }
TALLY_INLINE float copysign(float a, float b) { return __builtin_copysignf(a, b); }
TALLY_INLINE double copysign(double a, double b) { return __builtin_copysign(a, b); }

template <class T>
TALLY_INLINE Bits<T> bits_of(T x) {
  return from_bits<Bits<T>>(x);
}

/// `x`, negated if the top bit of `bits` is set.
template <class T>
TALLY_INLINE T flip_sign(T x, Bits<T> bits) {
  return from_bits<T>(bits_of(x) ^ (bits & (Bits<T>{1} << sign_place<T>)));
}

/// 2^n, for an n in the low bits of `count`.
template <class T>
TALLY_INLINE T power_of_two(Bits<T> count) {
  return from_bits<T>((count + exponent_bias<T>) << fraction_bits<T>);
}

/// GCC turns nested conditionals into paths, and then spends a comparison on each path's mask.
template <class T>
TALLY_INLINE T select(bool condition, T a, T b) {
  Bits<T> const mask = -static_cast<Bits<T>>(condition);
  return from_bits<T>((bits_of(a) & mask) | (bits_of(b) & ~mask));
}

/// True of NaN.
template <class T>
TALLY_INLINE bool is_not_above(T x, T limit) {
  return !(x > limit);
}

/// These two keep NaN.
template <class T>
TALLY_INLINE T at_least(T x, T limit) {
  return x < limit ? limit : x;
}
template <class T>
TALLY_INLINE T at_most(T x, T limit) {
  return x > limit ? limit : x;
}

/// Lowest coefficient first. Long ones go two terms at a time, which halves the chain to wait for.
template <class T, class... More>
TALLY_INLINE T polynomial(T x, T first, T second, More... more) {
  if constexpr (sizeof...(more) == 0)
    return fma(x, second, first);
  else if constexpr (sizeof...(more) < 5)
    return fma(x, polynomial(x, second, more...), first);
  else
    return fma(x * x, polynomial(x, more...), fma(x, second, first));
}

/// A sum that is not yet rounded.
template <class T>
struct Pair {
  T high, low;
};

/// Exact if `a` is a multiple of the last place of `b`, as it is if it is the larger.
template <class T>
TALLY_INLINE Pair<T> exact_sum(T a, T b) {
  T const high = a + b;
  return {high, (a - high) + b};
}

template <class T>
TALLY_INLINE Pair<T> exact_product(T a, T b) {
  T const high = a * b;
  return {high, fma(a, b, -high)};
}

/// a b + c to twice the precision, where c is 0 or at least twice the size of the product.
template <class T>
TALLY_INLINE Pair<T> precise_fma(T a, T b, T c) {
  T const high = fma(a, b, c);
  return {high, fma(a, b, c - high)};
}

/// The remainder of a first guess makes up for the rounding of both sums.
template <class T>
TALLY_INLINE T quotient(Pair<T> a, Pair<T> b) {
  T const inverse = 1 / (b.high + b.low), guess = (a.high + a.low) * inverse;
  return fma(fma(-guess, b.high, a.high) + fma(-guess, b.low, a.low), inverse, guess);
}

}  // namespace tally::ops::series::detail
