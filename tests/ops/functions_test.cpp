#include <tally/error.hpp>
#include <tally/ops/scalar.hpp>
#include <tally/ops/shape.hpp>

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <limits>
#include <vector>

namespace tally::ops {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

TEST(Functions, DivisionRoundsDownAndTheRemainderTakesTheDivisorsSign) {
  EXPECT_EQ(floor_divide(-7, 2), -4);
  EXPECT_EQ(floor_divide(7, -2), -4);
  EXPECT_EQ(remainder(-7, 3), 2);
  EXPECT_EQ(remainder(7, -3), -2);
  EXPECT_EQ(remainder(-7.5, 2.0), 0.5);
  EXPECT_TRUE(std::signbit(remainder(6.0, -3.0)));
  EXPECT_EQ(floor_divide(1.0, 0.1), 9.0);
}

/// The result is that of `pow` in a wider type, rounded, or its neighbour once in a long while.
template <class T>
void expect_powers(T exponent) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> bases{
      0, 1, Limits::denorm_min(), Limits::max(), Limits::infinity(), Limits::quiet_NaN()};
  for (int k = 1; k < 1000; ++k) bases.push_back(std::ldexp(T(1) / T(k), k % 29 - 7));
  int inexact = 0;
  for (T const size : bases) {
    for (T const base : {size, -size}) {
      T const actual = small_power(base, exponent);
      auto const expected = static_cast<T>(std::pow(static_cast<long double>(base), exponent));
      if (isnan(expected) && isnan(actual)) continue;
      ASSERT_EQ(std::nextafter(actual, expected), expected) << base << " ** " << exponent;
      ASSERT_EQ(std::signbit(actual), std::signbit(expected)) << base << " ** " << exponent;
      inexact += actual != expected ? 1 : 0;
    }
  }
  EXPECT_LT(inexact, 10) << exponent;
}

TEST(Functions, SmallPowersRoundOnce) {
  for (int halves = -2 * most_small_power; halves <= 2 * most_small_power; ++halves)
    expect_powers(static_cast<float>(halves) / 2);
  for (int whole = 1; whole <= most_small_power; ++whole) expect_powers<double>(whole);
}

TEST(Functions, IntegersNeverTrap) {
  EXPECT_EQ(remainder(5, 0), 0);
  EXPECT_EQ(floor_divide(5, 0), 0);
  EXPECT_EQ(floor_divide<Index>(INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(remainder<Index>(INT64_MIN, -1), 0);
  EXPECT_EQ(add(INT32_MAX, 1), INT32_MIN);
  EXPECT_EQ(abs(INT32_MIN), INT32_MIN);
  EXPECT_EQ(power(2, 32), 0);
  EXPECT_EQ(power(-1, -3), -1);
  EXPECT_EQ(left_shift(1, 32), 0);
  EXPECT_EQ(left_shift(1, -1), 0);
  EXPECT_EQ(right_shift(-8, 100), -1);
}

TEST(Functions, CastsToIntegersSaturate) {
  EXPECT_EQ(to_int32(-2.9), -2);
  EXPECT_EQ(to_int32(2147483648.0F), INT32_MAX);
  EXPECT_EQ(to_int32(-infinity), INT32_MIN);
  EXPECT_EQ(to_int64(0x1p63), INT64_MAX);
  EXPECT_EQ(to_int64(not_a_number), INT64_MIN);
  EXPECT_EQ(to_int32((Index{1} << 32) + 5), 5);
}

TEST(Functions, NanPropagates) {
  EXPECT_TRUE(isnan(minimum(not_a_number, 1.0)));
  EXPECT_TRUE(isnan(minimum(1.0, not_a_number)));
  EXPECT_TRUE(isnan(maximum(1.0, not_a_number)));
  EXPECT_TRUE(isnan(sign(not_a_number)));
  EXPECT_FALSE(isfinite(not_a_number));
  EXPECT_FALSE(isinf(INT32_MAX));
}

TEST(Types, StoredElementsWiden) {
  EXPECT_EQ(widen(Half{0x7b53}), 60000.0F);
  EXPECT_EQ(widen(Half{0x8001}), -0x1p-24F);
  EXPECT_EQ(widen(Half{0x7c00}), infinity);
  EXPECT_TRUE(isnan(widen(Half{0x7e00})));
  EXPECT_EQ(widen(std::uint16_t{3}) - widen(std::uint16_t{5}), -2);
  EXPECT_EQ(widen(UINT32_MAX), 4294967295);
}

TEST(Types, AnyByteWidensToAValidBool) {
  for (int byte = 0; byte < 256; ++byte) {
    bool stored = false;
    std::memset(&stored, byte, 1);
    EXPECT_EQ(from_bits<std::uint8_t>(widen(stored)), byte == 0 ? 0 : 1);
  }
}

TEST(Table, EveryOperationYieldsTheTypeThatItsRowStates) {
#define TALLY_ROW(name, ...) Operation::name,
  constexpr Operation operations[] = {TALLY_OPERATIONS(TALLY_ROW)};
#undef TALLY_ROW
  for (Operation const operation : operations) {
    Signature const& row = signature(operation);
    for (Type const type :
         {Type::boolean, Type::int32, Type::int64, Type::float32, Type::float64}) {
      if (!contains(row.accepts, type)) continue;
      std::array const operands{least(type), greatest(type), least(type)};
      EXPECT_EQ(evaluate(operation, std::span(operands).first(row.arity)).type, row.result(type))
          << row.name << " of " << name_of(type);
    }
  }
}

TEST(Table, FindsOnlyWhatADeckCallsByName) {
  EXPECT_EQ(find_function("arctan2"), Operation::arctan2);
  EXPECT_EQ(find_function("to_int32"), std::nullopt);
}

TEST(Shapes, SizesThatOverflowAreRefused) {
  EXPECT_EQ(element_count({}), 1);
  EXPECT_EQ(element_count({3, 0, 5}), 0);
  EXPECT_THROW(element_count({-1}), InputError);
  EXPECT_THROW(element_count({Index{1} << 32, Index{1} << 32}), InputError);
  EXPECT_EQ(strides_of({2, 3, 4}), (Shape{12, 4, 1}));
  EXPECT_EQ(tally::to_string(Shape{3}), "(3,)");
}

TEST(Series, AreWithinALastPlaceOrSo) {
  auto const error = [](float given, double exact) -> double {
    auto const rounded = static_cast<float>(exact);
    if (std::isnan(rounded)) return std::isnan(given) ? 0 : 100;
    if (std::isinf(rounded)) return given == rounded ? 0 : 100;
    return std::abs(given - exact) /
           (std::nextafter(std::abs(rounded), HUGE_VALF) - std::abs(rounded));
  };
  std::vector<float> values{0.F,       -0.F,      1,       HUGE_VALF, -HUGE_VALF,
                            88.72283F, 88.72284F, -103.9F, 1e-45F};
  for (std::uint64_t bits = 0; bits >> 32 == 0; bits += 4099)
    values.push_back(from_bits<float>(static_cast<std::uint32_t>(bits)));
  for (float const x : values) {
    ASSERT_LT(error(ops::exp(x), std::exp(double{x})), 1.1) << x;
    ASSERT_LT(error(ops::log(x), std::log(double{x})), 1.1) << x;
  }
  EXPECT_EQ(ops::exp(0.F), 1);
  EXPECT_EQ(ops::log(1.F), 0);
}

}  // namespace
}  // namespace tally::ops
