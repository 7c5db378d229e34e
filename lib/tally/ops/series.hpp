#pragma once

// The float32 `exp` and `log` of a CPU. They have no branch and no table, so loops over them
// vectorise, and give the same bits if they do not. A maths library's vector forms differ from its
// scalar ones, which would let a result depend on its place in a tile. Both err by about one unit
// in the last place at most.

#include <tally/ops/types.hpp>

#include <cmath>

namespace tally::ops::series {

/// The first part has so few bits that its product with an exponent is exact.
inline constexpr float log2_high = 0x1.62e4p-1F, log2_low = 0x1.7f7d1cp-20F;

TALLY_INLINE float power_of_two(std::uint32_t exponent) {
  return from_bits<float>((exponent + 127) << 23);
}

TALLY_INLINE float exp(float x) {
  x = x < -104 ? -104 : x;
  x = x > 89 ? 89 : x;
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
  float const shifted = x * 0x1.715476p0F + rounder;
  float const n = shifted - rounder;
  float const r = (x - n * log2_high) - n * log2_low;
  float const tail =
      1.F / 2 +
      r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)))));
  // In two steps, so that the result may be subnormal or infinite.
  std::uint32_t const whole = from_bits<std::uint32_t>(shifted) - from_bits<std::uint32_t>(rounder);
  auto const half = static_cast<std::uint32_t>(static_cast<std::int32_t>(whole) >> 1);
  return (1 + (r + r * r * tail)) * power_of_two(half) * power_of_two(whole - half);
}

TALLY_INLINE float log(float x) {
  constexpr std::uint32_t root_of_half = 0x3f3504f3;
  bool const is_subnormal = x < 0x1p-126F;
  std::uint32_t const bits =
      from_bits<std::uint32_t>(is_subnormal ? x * 0x1p23F : x) - root_of_half;
  float const n =
      static_cast<float>(static_cast<std::int32_t>(bits) >> 23) - (is_subnormal ? 23.F : 0.F);
  float const f = from_bits<float>((bits & 0x7fffff) + root_of_half) - 1;
  // log(1 + f) is 2 atanh(s), and 2 s is f - f^2 / 2 + s f^2 / 2.
  float const s = f / (2 + f), z = s * s, half_square = f * f / 2;
  float const tail = z * (2.F / 3 + z * (2.F / 5 + z * (2.F / 7 + z * (2.F / 9))));
  float const result =
      n * log2_high + (f - (half_square - (s * (half_square + tail) + n * log2_low)));
  float const special = x == 0 ? -HUGE_VALF : x < 0 ? NAN : x;
  return ((x > 0) & (x < HUGE_VALF)) ? result : special;
}

}  // namespace tally::ops::series
