#pragma once

// What kernels take from the standard library, whose headers NVRTC lacks. On a CPU, <cmath> alone
// would take as long to read as a small sweep takes to compile.

#ifdef __CUDACC__
#define HUGE_VALF __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#else
#define HUGE_VALF __builtin_huge_valf()
#define NAN __builtin_nanf("")
extern "C" void* memcpy(void*, void const*, decltype(sizeof(0))) noexcept;
extern "C" void* memset(void*, int, decltype(sizeof(0))) noexcept;
extern "C" float fminf(float, float) noexcept;
extern "C" float fmaf(float, float, float) noexcept;
#endif
#define HUGE_VAL static_cast<double>(HUGE_VALF)
#define FLT_MAX 0x1.fffffep127F
#define DBL_MAX 0x1.fffffffffffffp1023

namespace std {

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;
using size_t = unsigned long;

template <class T>
struct type_identity {
  using type = T;
};

template <class T, T Value>
struct integral_constant {
  static constexpr T value = Value;
  constexpr operator T() const { return Value; }
};

template <bool Condition, class Then, class Else>
struct conditional : type_identity<Then> {};
template <class Then, class Else>
struct conditional<false, Then, Else> : type_identity<Else> {};
template <bool Condition, class Then, class Else>
using conditional_t = typename conditional<Condition, Then, Else>::type;

template <class A, class B>
inline constexpr bool is_same_v = false;
template <class T>
inline constexpr bool is_same_v<T, T> = true;
template <class T>
inline constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;
template <class T, class... Arguments>
inline constexpr bool is_constructible_v = __is_constructible(T, Arguments...);

#ifdef __CUDACC__
#define TALLY_MATHS(name) using ::name;
#else
#define TALLY_MATHS(name)                       \
  template <class... More>                      \
  float name(float first, More... more) {       \
    return __builtin_##name##f(first, more...); \
  }                                             \
  template <class... More>                      \
  double name(double first, More... more) {     \
    return __builtin_##name(first, more...);    \
  }
#endif
// clang-format off
TALLY_MATHS(acos) TALLY_MATHS(asin) TALLY_MATHS(atan) TALLY_MATHS(atan2) TALLY_MATHS(ceil)
TALLY_MATHS(copysign) TALLY_MATHS(cos) TALLY_MATHS(cosh) TALLY_MATHS(exp) TALLY_MATHS(expm1)
TALLY_MATHS(fabs) TALLY_MATHS(floor) TALLY_MATHS(fma) TALLY_MATHS(fmod) TALLY_MATHS(hypot)
TALLY_MATHS(ldexp) TALLY_MATHS(log) TALLY_MATHS(log10) TALLY_MATHS(log1p) TALLY_MATHS(log2)
TALLY_MATHS(pow) TALLY_MATHS(rint) TALLY_MATHS(sin) TALLY_MATHS(sinh) TALLY_MATHS(sqrt)
TALLY_MATHS(tan) TALLY_MATHS(tanh)
// clang-format on
#undef TALLY_MATHS

}  // namespace std
