#include <tally/ops/series.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

namespace tally::ops::series {
namespace {

using Wide = long double;

/// Functions of one operand ignore the second.
template <class T>
struct Function {
  char const* name;
  double bound;
  T (*actual)(T, T);
  bool (*covers)(T, T);
  Wide (*exact)(Wide, Wide);
};

#define TALLY_SERIES(name, standard, bound, ...)                                   \
  Function<T> {                                                                    \
#name, bound, [](T x, [[maybe_unused]] T y) { return name(__VA_ARGS__); },       \
        [](T x, [[maybe_unused]] T y) { return covers_##name(__VA_ARGS__); },        \
        [](Wide x, [[maybe_unused]] Wide y) { return std::standard(__VA_ARGS__); } \
  }

template <class T>
std::vector<Function<T>> circular() {
  return {TALLY_SERIES(sin, sin, 1, x), TALLY_SERIES(cos, cos, 1, x), TALLY_SERIES(tan, tan, 2, x)};
}

template <class T>
Function<T> power_function() {
  return TALLY_SERIES(power, pow, 1, x, y);
}

template <class T>
std::vector<Function<T>> every_function() {
  std::vector<Function<T>> all = circular<T>();
  all.insert(all.end(), {TALLY_SERIES(exp, exp, sizeof(T) == 4 ? 1.1 : 1, x),
                         TALLY_SERIES(expm1, expm1, 2, x), TALLY_SERIES(log, log, 1, x),
                         TALLY_SERIES(log1p, log1p, 2, x), TALLY_SERIES(log2, log2, 1, x),
                         TALLY_SERIES(log10, log10, 1, x), TALLY_SERIES(arcsin, asin, 2, x),
                         TALLY_SERIES(arccos, acos, 2, x), TALLY_SERIES(arctan, atan, 2, x),
                         TALLY_SERIES(sinh, sinh, 2, x), TALLY_SERIES(cosh, cosh, 2, x),
                         TALLY_SERIES(tanh, tanh, 2, x), TALLY_SERIES(arctan2, atan2, 2, x, y),
                         TALLY_SERIES(hypot, hypot, 1, x, y), power_function<T>()});
  return all;
}
#undef TALLY_SERIES

/// In last places. NaN, infinities, zeros and signs must match.
template <class T>
Wide error_of(T actual, Wide exact) {
  using Limits = std::numeric_limits<T>;
  auto const rounded = static_cast<T>(exact);
  if (std::isnan(rounded)) return std::isnan(actual) ? 0 : HUGE_VALL;
  if (std::isnan(actual) || std::signbit(actual) != std::signbit(rounded)) return HUGE_VALL;
  if (std::isinf(rounded) || exact == 0) return actual == rounded ? 0 : HUGE_VALL;
  int const exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return std::ldexp(std::abs(actual - exact), Limits::digits - 1 - exponent);
}

/// Also evaluates what is not covered, for the sanitizers to see.
template <class T>
testing::AssertionResult is_right(Function<T> const& f, T x, T y = 0) {
  T const actual = f.actual(x, y);
  if (!f.covers(x, y) || error_of(actual, f.exact(x, y)) < f.bound)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << f.name << " of " << x << ", " << y << " is " << actual;
}

/// From -1 to 1, and the same with any standard library.
double signed_fraction(std::mt19937_64& random) {
  return static_cast<double>(static_cast<std::int64_t>(random())) * 0x1p-63;
}

template <class T>
class SeriesOf : public testing::Test {};
using SeriesTypes = testing::Types<float, double>;
TYPED_TEST_SUITE(SeriesOf, SeriesTypes);

TYPED_TEST(SeriesOf, SamplesAreWithinTheirBounds) {
  using T = TypeParam;
  std::mt19937_64 random(1);
  for (auto const& f : every_function<T>()) {
    for (int k = 0; k < 1000; ++k) {
      ASSERT_TRUE(is_right(f, from_bits<T>(random()), from_bits<T>(random())));
      for (double const range : {1e-4, 1.0, 3.0, 20.0, 110.0, 760.0, 1e5, 4e9}) {
        T const x = range * signed_fraction(random), y = 4 * signed_fraction(random);
        ASSERT_TRUE(is_right(f, x, y));
      }
    }
  }
}

TYPED_TEST(SeriesOf, SpecialValuesAreThoseOfTheLibrary) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0,
                        0.5,
                        1,
                        2,
                        3,
                        1 / Limits::epsilon() + 1,
                        1 / Limits::min(),
                        Limits::denorm_min(),
                        Limits::min(),
                        Limits::max(),
                        Limits::infinity(),
                        Limits::quiet_NaN()};
  // Where `exp` turns infinite, subnormal and zero, and where the arcs end.
  for (T const edge :
       {std::log(Limits::max()), -std::log(Limits::min()), -std::log(Limits::denorm_min()), T{1}})
    values.insert(values.end(), {std::nextafter(edge, T{0}), edge, std::nextafter(edge, 2 * edge)});
  for (auto const& f : every_function<T>()) {
    for (T const x : values) {
      for (T const y : values) {
        for (T const sign : {T{1}, T{-1}}) {
          ASSERT_TRUE(is_right(f, sign * x, y));
          ASSERT_TRUE(is_right(f, sign * x, -y));
        }
      }
    }
  }
}

TYPED_TEST(SeriesOf, AnglesNearTheAxesKeepTheirPrecision) {
  using T = TypeParam;
  for (auto const& f : circular<T>()) {
    for (Index turns = 1; turns < Index{1} << 32; turns += 1 + turns / 500) {
      auto const x = static_cast<T>(turns * std::acos(Wide{0}));
      ASSERT_TRUE(is_right(f, x));
      if (f.covers(x, 0)) {
        ASSERT_LE(std::max(std::abs(sin(x)), std::abs(cos(x))), 1) << x;
      }
    }
  }
}

TYPED_TEST(SeriesOf, PowersKeepTheirPrecisionOverTheWholeRange) {
  using T = TypeParam;
  std::mt19937_64 random(2);
  double const range = 1 - std::log(std::numeric_limits<T>::denorm_min());
  for (int k = 0; k < 20000; ++k) {
    T const base = 1 + signed_fraction(random) / 2;
    T const exponent = range * signed_fraction(random) / std::log(base);
    ASSERT_TRUE(is_right(power_function<T>(), base, exponent));
    ASSERT_TRUE(is_right(power_function<T>(), -base, std::rint(exponent)));
  }
}

TYPED_TEST(SeriesOf, ResultsThatAFloatHoldsAreExact) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  EXPECT_EQ(exp(T{0}), 1);
  EXPECT_EQ(cos(T{0}), 1);
  EXPECT_EQ(cosh(T{0}), 1);
  for (int k = Limits::min_exponent - 1; k < Limits::max_exponent; ++k) {
    ASSERT_EQ(log2(std::ldexp(T{1}, k)), k);
    ASSERT_EQ(power(T{2}, T(k)), std::ldexp(T{1}, k));
  }
  for (int base = 2; base < 300; ++base) {
    Wide whole = 1;
    for (int k = 0; static_cast<T>(whole) == whole && k < 30; ++k, whole *= base) {
      ASSERT_EQ(power(T(base), T(k)), whole);
      ASSERT_EQ(power(T(-base), T(k)), k % 2 == 0 ? whole : -whole);
      if (base == 10) {
        ASSERT_EQ(log10(T(whole)), k);
      }
    }
    ASSERT_EQ(power(T(base * base), T(0.5)), base);
  }
  // The squares of the larger triples are not exact.
  for (Index m = 2; m * m < Index{1} << (Limits::digits - 1); m += 1 + m / 100) {
    Index const n = m / 2;
    ASSERT_EQ(hypot(T(m * m - n * n), T(2 * m * n)), T(m * m + n * n));
  }
  std::mt19937_64 random(3);
  for (int k = 0; k < 10000; ++k) {
    auto const x = from_bits<T>(random());
    if (!std::isnormal(x)) continue;
    ASSERT_EQ(power(x, T{1}), x);
    ASSERT_EQ(power(x, T{0}), 1);
  }
}

TYPED_TEST(SeriesOf, ArcsEndOnTheNearestFloat) {
  using T = TypeParam;
  for (T const x : {T{-1}, T(-0.0), T{0}, T{1}}) {
    EXPECT_EQ(arcsin(x), static_cast<T>(std::asin(Wide{x})));
    EXPECT_EQ(arccos(x), static_cast<T>(std::acos(Wide{x})));
    for (T const y : {T{-1}, T(-0.0), T{0}, T{1}})
      EXPECT_EQ(arctan2(y, x), static_cast<T>(std::atan2(Wide{y}, Wide{x}))) << y << ", " << x;
  }
}

TYPED_TEST(SeriesOf, TanhRisesToOneAndNoFurther) {
  using T = TypeParam;
  for (int k = 0; k < 20000; ++k) {
    T const x = T(k) / 1000;
    ASSERT_LE(tanh(x), 1) << x;
    ASSERT_EQ(tanh(20 + x * x), 1) << x;
  }
}

TYPED_TEST(SeriesOf, WhatDataIsFullOfIsCovered) {
  using T = TypeParam;
  using Limits = std::numeric_limits<T>;
  std::vector<T> const common{0, T(-0.0), T(1e-20), T(0.5), 1, -1, 80, -80, Limits::quiet_NaN()};
  for (auto const& f : every_function<T>()) {
    for (T const x : common) {
      for (T const y : common) EXPECT_TRUE(f.covers(x, y)) << f.name << " of " << x << ", " << y;
    }
  }
  for (T const x : {T(1e3), T(1e30), Limits::infinity()})
    EXPECT_TRUE(covers_exp(x) && covers_exp(-x) && covers_expm1(-x) && covers_tanh(x)) << x;
  for (auto const& f : circular<T>()) EXPECT_TRUE(f.covers(sizeof(T) == 4 ? 2e5 : 4e9, 0));
}

}  // namespace
}  // namespace tally::ops::series
