#include <tally/kernels/reducers.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <random>
#include <span>
#include <vector>

namespace tally::kernels {
namespace {

using Limits = std::numeric_limits<double>;

/// Sums runs of up to `run` terms, and merges those as a tree.
BinnedSum::State state_of(std::span<double const> terms, std::size_t run) {
  BinnedSum::State state = identity<BinnedSum>();
  if (terms.size() <= run) {
    BinnedSum::add_each(state,
                        [&](auto const& take) { std::for_each(terms.begin(), terms.end(), take); });
    return state;
  }
  BinnedSum::merge(state, state_of(terms.first(terms.size() / 3 + 1), run));
  BinnedSum::merge(state, state_of(terms.subspan(terms.size() / 3 + 1), run));
  return state;
}

double sum(std::vector<double> const& terms, std::size_t run = 1) {
  return BinnedSum::finish(state_of(terms, run));
}

TEST(BinnedSum, KeepsWhatCancellationWouldLose) {
  EXPECT_EQ(sum({1e16, 1, -1e16}), 1);
  EXPECT_EQ(sum({Limits::max(), Limits::max(), -Limits::max()}), Limits::max());
  EXPECT_EQ(sum({}), 0);
}

TEST(BinnedSum, HoldsOneTermExactlyAtEveryExponent) {
  for (int exponent = -1074; exponent < 1024; ++exponent) {
    for (double const mantissa : {1.0, -1.5, 2 - Limits::epsilon(), 1 + Limits::epsilon()}) {
      double const term = std::ldexp(mantissa, exponent);
      ASSERT_EQ(sum({term}), term);
    }
  }
}

TEST(BinnedSum, RoundsOnce) {
  for (double const sign : {1, -1}) {
    EXPECT_EQ(sum({sign, sign * 0x1p-53}), sign);
    EXPECT_EQ(sum({sign, sign * 0x1p-53, sign * 0x1p-78}), sign * (1 + 0x1p-52));
  }
}

TEST(BinnedSum, TreatsInfinitiesAndNanAsAdditionDoes) {
  EXPECT_EQ(sum({1, Limits::infinity(), -1e308}), Limits::infinity());
  EXPECT_EQ(sum({-Limits::infinity(), 5}, 2), -Limits::infinity());
  EXPECT_EQ(sum({1e308, 1e308}), Limits::infinity());
  EXPECT_TRUE(std::isnan(sum({Limits::infinity(), 1, -Limits::infinity()})));
  EXPECT_TRUE(std::isnan(sum({1, Limits::quiet_NaN()})));
}

TEST(BinnedSum, IgnoresOrderAndGrouping) {
  std::mt19937_64 random(1);
  for (int const spread : {1, 30, 100, 1000}) {
    std::vector<double> terms(1000);
    for (double& term : terms) {
      term = std::ldexp(std::normal_distribution()(random),
                        std::uniform_int_distribution(-spread, spread)(random));
    }
    // Taking the large terms away again brings out what was dropped below them.
    std::sort(terms.begin(), terms.end(),
              [](double a, double b) { return std::abs(a) > std::abs(b); });
    for (int k = 0; k < 400; ++k) terms.push_back(-terms[k]);
    double const expected = sum(terms);
    for (std::size_t const run : {1, 7, 64, 5000}) {
      std::shuffle(terms.begin(), terms.end(), random);
      EXPECT_EQ(sum(terms, run), expected) << spread;
    }
  }
}

TEST(BinnedSum, CutsFloat32IntoTheSameDigits) {
  constexpr int packs = 4, width = 64;
  std::mt19937_64 random(2);
  int taken = 0;
  for (int centre = -140; centre < 120; ++centre) {
    int const spread = std::min(centre % 5 * centre % 5 * 20, 120 - centre);
    std::vector<float> terms(packs * width);
    for (float& term : terms) {
      term = std::ldexp(std::normal_distribution<float>()(random),
                        centre + std::uniform_int_distribution(-spread, spread)(random));
    }
    BinnedSum::State narrow = identity<BinnedSum>();
    if (!BinnedSum::add_floats<packs, width>(narrow,
                                             [&](int p, int k) { return terms[p * width + k]; }))
      continue;
    ++taken;
    BinnedSum::State const wide = state_of(std::vector<double>(terms.begin(), terms.end()), 1);
    ASSERT_EQ(narrow.level, wide.level) << centre;
    ASSERT_TRUE(std::ranges::equal(narrow.sums, wide.sums)) << centre;
  }
  EXPECT_GT(taken, 150);
}

}  // namespace
}  // namespace tally::kernels
