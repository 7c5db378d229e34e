#pragma once

// Scalar functions for host and device, with NumPy's results. None traps or is undefined for any
// operand, so kernels may evaluate them on lanes whose results are thrown away.

#include <tally/ops/types.hpp>
#ifndef TALLY_GPU_CODE
#include <tally/ops/series.hpp>
#endif

#include <cmath>

namespace tally::ops {

template <class T>
inline constexpr bool is_real = std::is_floating_point_v<T>;
template <class T>
inline constexpr bool is_bool = std::is_same_v<T, bool>;

/// Integer arithmetic wraps, so it is done in this type.
template <class T>
using Wrapping =
    std::conditional_t<is_real<T>, T,
                       std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>>;

template <class T>
TALLY_INLINE T greatest() {
  if constexpr (is_real<T>)
    return static_cast<T>(HUGE_VAL);
  else
    return static_cast<T>(~Wrapping<T>{0} >> 1);
}

template <class T>
TALLY_INLINE T least() {
  if constexpr (is_real<T>)
    return -greatest<T>();
  else if constexpr (is_bool<T>)
    return false;
  else
    return ~greatest<T>();
}

template <class T>
TALLY_INLINE T add(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(b));
}
template <class T>
TALLY_INLINE T subtract(T a, T b) {
  return static_cast<T>(Wrapping<T>(a) - Wrapping<T>(b));
}
template <class T>
TALLY_INLINE T multiply(T a, T b) {
  if constexpr (is_bool<T>)
    return a && b;
  else
    return static_cast<T>(Wrapping<T>(a) * Wrapping<T>(b));
}
template <class T>
TALLY_INLINE T divide(T a, T b) {
  return a / b;
}
template <class T>
TALLY_INLINE T negative(T a) {
  return static_cast<T>(-Wrapping<T>(a));
}

/// Takes the sign of the divisor.
template <class T>
TALLY_INLINE T remainder(T a, T b) {
  T rest;
  if constexpr (is_real<T>) {
    rest = std::fmod(a, b);
    if (rest == 0) return std::copysign(T{0}, b);
  } else {
    if (b == 0 || b == -1) return 0;
    rest = a % b;
  }
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

template <class T>
TALLY_INLINE T floor_divide(T a, T b) {
  if constexpr (is_real<T>) {
    if (b == 0) return a / b;
    // floor(a / b) would be one too high where the quotient rounds up to a whole number.
    T const rest = std::fmod(a, b);
    T const whole = (a - rest) / b - T(rest != 0 && (rest < 0) != (b < 0));
    if (whole == 0) return std::copysign(T{0}, a / b);
    T const below = std::floor(whole);
    return whole - below > T(0.5) ? below + 1 : below;
  } else {
    if (b == 0) return 0;
    if (b == -1) return negative(a);
    return a / b - T(a % b != 0 && (a < 0) != (b < 0));
  }
}

// X(name, the maths library's name)
// clang-format off
#define TALLY_TRANSCENDENTALS(X)                                                       \
  X(exp, exp) X(expm1, expm1) X(log, log) X(log1p, log1p) X(log2, log2) X(log10, log10) \
  X(sin, sin) X(cos, cos) X(tan, tan) X(sinh, sinh) X(cosh, cosh) X(tanh, tanh)         \
  X(arcsin, asin) X(arccos, acos) X(arctan, atan) X(arctan2, atan2) X(hypot, hypot)     \
  X(power, pow)
// clang-format on

#ifdef TALLY_GPU_CODE
#define TALLY_VALUE(name, standard, ...) std::standard(__VA_ARGS__)
#else
#define TALLY_VALUE(name, standard, ...) \
  series::covers_##name(__VA_ARGS__) ? series::name(__VA_ARGS__) : std::standard(__VA_ARGS__)
#endif
#define TALLY_ROW(name, standard)                              \
  template <class T, class... More>                            \
  requires is_real<T> TALLY_INLINE T name(T a, More... more) { \
    return TALLY_VALUE(name, standard, a, more...);            \
  }
TALLY_TRANSCENDENTALS(TALLY_ROW)
#undef TALLY_ROW
#undef TALLY_VALUE

/// An integer to a negative power is the true result, rounded towards zero.
template <class T>
requires(!is_real<T>) TALLY_INLINE T power(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  T result = 1;
  for (auto bits = Wrapping<T>(exponent); bits != 0; bits >>= 1, base = multiply(base, base)) {
    if ((bits & 1) != 0) result = multiply(result, base);
  }
  return result;
}

inline constexpr int most_small_power = 8;

/// To a whole power up to that, or for float32 also to a negative or a half one, as products of
/// twice the precision. A known exponent leaves a few instructions, where `pow` takes a hundred.
template <class T>
TALLY_INLINE T small_power(T base, T exponent) {
  T const size = exponent < 0 ? -exponent : exponent;
  int const whole = size <= most_small_power ? static_cast<int>(size) : 0;
  double high = whole > 0 ? base : 1;
  double low = 0;
  for (int k = 1; k < whole; ++k) {
    double const product = high * base;
    if constexpr (sizeof(T) == 8) low = std::fma(low, base, std::fma(high, base, -product));
    high = product;
  }
  if constexpr (sizeof(T) == 8) {
    return low != 0 && high - high == 0 ? high + low : high;
  } else {
    // Powers of -0.0 and of minus infinity have no sign, unless they are odd.
    if (size != whole) high = std::fabs(high) * std::sqrt(base == least<T>() ? -base : base + 0.0);
    return static_cast<T>(exponent < 0 ? 1 / high : high);
  }
}

template <class T>
TALLY_INLINE bool less(T a, T b) {
  return a < b;
}
template <class T>
TALLY_INLINE bool less_equal(T a, T b) {
  return a <= b;
}
template <class T>
TALLY_INLINE bool equal(T a, T b) {
  return a == b;
}
template <class T>
TALLY_INLINE bool not_equal(T a, T b) {
  return a != b;
}

template <class T>
TALLY_INLINE T bitwise_and(T a, T b) {
  return a & b;
}
template <class T>
TALLY_INLINE T bitwise_or(T a, T b) {
  return a | b;
}
template <class T>
TALLY_INLINE T bitwise_xor(T a, T b) {
  return a ^ b;
}
template <class T>
TALLY_INLINE T invert(T a) {
  if constexpr (is_bool<T>)
    return !a;
  else
    return ~a;
}
template <class T>
TALLY_INLINE T left_shift(T a, T count) {
  return Wrapping<T>(count) < 8 * sizeof(T) ? static_cast<T>(Wrapping<T>(a) << count) : 0;
}
template <class T>
TALLY_INLINE T right_shift(T a, T count) {
  return a >> (Wrapping<T>(count) < 8 * sizeof(T) ? count : T(8 * sizeof(T) - 1));
}

template <class T>
TALLY_INLINE T where(bool condition, T a, T b) {
  return condition ? a : b;
}

/// From a float, saturates, and takes NaN to the least integer. From an integer, wraps.
template <class Integer, class T>
TALLY_INLINE Integer to_integer(T a) {
  if constexpr (is_real<T>) {
    T const low = static_cast<T>(least<Integer>());
    return a >= -low ? greatest<Integer>() : static_cast<Integer>(a > low ? a : low);
  } else {
    return static_cast<Integer>(a);
  }
}

template <class T>
TALLY_INLINE bool to_bool(T a) {
  return a != T{0};
}
template <class T>
TALLY_INLINE std::int32_t to_int32(T a) {
  return to_integer<std::int32_t>(a);
}
template <class T>
TALLY_INLINE std::int64_t to_int64(T a) {
  return to_integer<std::int64_t>(a);
}
/// GCC vectorises a bool's selection, but not its conversion.
template <class Real, class T>
TALLY_INLINE Real to_real(T a) {
  return !is_bool<T> ? static_cast<Real>(a) : a != T{0} ? Real{1} : Real{0};
}
template <class T>
TALLY_INLINE float to_float32(T a) {
  return to_real<float>(a);
}
template <class T>
TALLY_INLINE double to_float64(T a) {
  return to_real<double>(a);
}

/// An e with |a| < 2^e, the least one for a normal number; 1025 for infinities and NaN.
template <class T>
TALLY_INLINE std::int32_t binary_exponent(T a) {
  auto const bits = from_bits<std::uint64_t>(static_cast<double>(a));
  return static_cast<std::int32_t>((bits >> 52) & 0x7ff) - 1022;
}

/// a * 2^exponent.
template <class T>
TALLY_INLINE T scale_binary(T a, T exponent) {
  return std::ldexp(a, to_int32(exponent));
}

template <class T>
TALLY_INLINE T abs(T a) {
  if constexpr (is_real<T>)
    return std::fabs(a);
  else if constexpr (is_bool<T>)
    return a;
  else
    return a < 0 ? negative(a) : a;
}

template <class T>
TALLY_INLINE T sqrt(T a) {
  return std::sqrt(a);
}
template <class T>
TALLY_INLINE T rint(T a) {
  return std::rint(a);
}

template <class T>
TALLY_INLINE T floor(T a) {
  if constexpr (is_real<T>)
    return std::floor(a);
  else
    return a;
}
template <class T>
TALLY_INLINE T ceil(T a) {
  if constexpr (is_real<T>)
    return std::ceil(a);
  else
    return a;
}

template <class T>
TALLY_INLINE bool isnan(T a) {
  return not_equal(a, a);
}
template <class T>
TALLY_INLINE bool isinf(T a) {
  return is_real<T> && abs(a) == greatest<T>();
}
template <class T>
TALLY_INLINE bool isfinite(T a) {
  return !is_real<T> || abs(a) < greatest<T>();
}

template <class T>
TALLY_INLINE T sign(T a) {
  return isnan(a) ? a : T(int{a > 0} - int{a < 0});
}
template <class T>
TALLY_INLINE T minimum(T a, T b) {
  return a < b || isnan(a) ? a : b;
}
template <class T>
TALLY_INLINE T maximum(T a, T b) {
  return a > b || isnan(a) ? a : b;
}

/// These two are what reductions take: they also put -0.0 before 0.0.
template <class T>
TALLY_INLINE T higher(T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  if constexpr (is_real<T>) {
    using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    return a == b ? from_bits<T>(from_bits<Bits>(a) & from_bits<Bits>(b)) : maximum(a, b);
  } else {
    return maximum(a, b);
  }
}
template <class T>
TALLY_INLINE T lower(T a, T b) {
  if constexpr (is_real<T>)
    return -higher(-a, -b);
  else
    return minimum(a, b);
}

inline constexpr double pi = 3.141592653589793;

template <class T>
TALLY_INLINE T radians(T a) {
  return a * (T(pi) / T(180));
}
template <class T>
TALLY_INLINE T degrees(T a) {
  return a * (T(180) / T(pi));
}

}  // namespace tally::ops
