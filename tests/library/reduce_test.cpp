#include "views.hpp"

#include <numeric>

namespace tally::tests {
namespace {

struct Summary {
  double sum, mean, variance, deviation, norm, min, max;
  Index argmin, argmax;
};

Summary summarise(Workspace<Space>& workspace, std::vector<double> const& values) {
  Kokkos::View<double*> const reals = on_device(std::vector<double>(7, 99));
  Kokkos::View<Index*> const places("places", 2);
  auto const real = [&](int k) { return Kokkos::subview(reals, k); };
  // Like reducers are apart on purpose: the kernel gathers them.
  tally::reduce(Space(), workspace, on_device(values), sum(real(0)), variance(real(2)),
                argmin(Kokkos::subview(places, 0)), mean(real(1)), min(real(5)),
                standard_deviation(real(3), 1), norm(real(4)), max(real(6)),
                argmax(Kokkos::subview(places, 1)));
  std::vector<double> const r = fetch(reals);
  return {r[0], r[1], r[2], r[3], r[4], r[5], r[6], fetch(places)[0], fetch(places)[1]};
}

TEST_F(Library, MixesReductions) {
  for (Index const count : {2, 255, 256, 257, 16385, 300001}) {
    SCOPED_TRACE(count);
    std::vector<double> const x = small_numbers(count);
    Summary const got = summarise(workspace, x);
    EXPECT_EQ(got.sum, std::accumulate(x.begin(), x.end(), 0.0));
    EXPECT_EQ(got.mean, got.sum / count);
    EXPECT_NEAR(got.variance, variance_of(x), 1e-6);
    EXPECT_NEAR(got.deviation, std::sqrt(variance_of(x, 1)), 1e-9);
    EXPECT_EQ(got.norm, std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0.0)));
    EXPECT_EQ(got.min, std::ranges::min(x));
    EXPECT_EQ(got.max, std::ranges::max(x));
    EXPECT_EQ(got.argmin, std::ranges::min_element(x) - x.begin());
    EXPECT_EQ(got.argmax, std::ranges::max_element(x) - x.begin());
  }
}

TEST_F(Library, ReducesNothingAndNaN) {
  Summary const nothing = summarise(workspace, {});
  EXPECT_THAT((std::array{nothing.sum, nothing.mean, nothing.variance, nothing.min, nothing.max}),
              ElementsAre(0, testing::IsNan(), testing::IsNan(), infinity, -infinity));
  EXPECT_EQ(nothing.argmin, -1);

  Summary const spoilt = summarise(workspace, {1, not_a_number, -5, not_a_number});
  EXPECT_THAT((std::array{spoilt.sum, spoilt.variance, spoilt.min, spoilt.max}),
              testing::Each(testing::IsNan()));
  EXPECT_EQ(spoilt.argmin, 1);
}

TEST_F(Library, RefusesAResultWithoutMemory) {
  EXPECT_EQ(refusal([&] {
              tally::reduce(space, workspace, on_device(small_numbers(3)),
                            sum(Kokkos::View<double>()));
            }),
            "tally::sum: the View for the result was never allocated");
}

TEST_F(Library, VarianceSurvivesALargeOffset) {
  EXPECT_DOUBLE_EQ(summarise(workspace, {1e15 + 1, 1e15 + 2, 1e15 + 3}).variance, 2.0 / 3);
}

void widens_terms(Workspace<Space>& workspace) {
  constexpr Index count = 100000;
  Kokkos::View<Index*> const whole("whole", 4);
  Kokkos::View<double*> const real("real", 3);
  tally::reduce(
      Space(), workspace, range(count),
      KOKKOS_LAMBDA(Index i) {
        return terms(i % 4 == 0, 2000000000, 4000000000U, static_cast<std::uint8_t>(i), 0.1F,
                     Index{1} << 62, i < 40 ? 2.0F : 1.0F);
      },
      sum(Kokkos::subview(whole, 0)), sum(Kokkos::subview(whole, 1)),
      sum(Kokkos::subview(whole, 2)), max(Kokkos::subview(whole, 3)), sum(Kokkos::subview(real, 0)),
      mean(Kokkos::subview(real, 1)), product(Kokkos::subview(real, 2)));
  EXPECT_THAT(fetch(whole), ElementsAre(count / 4, count * 2000000000, count * 4000000000, 255));
  EXPECT_THAT(fetch(real), ElementsAre(testing::DoubleNear(10000, 0.02), 0x1p62, 0x1p40));
}

TEST_F(Library, WidensTerms) { widens_terms(workspace); }

void stores_and_reduces_an_interior(Workspace<Space>& workspace) {
  constexpr Index n = 70, m = 300;
  Kokkos::View<int**, Kokkos::LayoutLeft> const grid("grid", n, m);
  Kokkos::View<double[3]> const sums("sums");
  Kokkos::View<Index> const place("place");
  for (int step = 0; step < 2; ++step) {
    tally::reduce(
        Space(), workspace, range_of(grid).interior(1),
        KOKKOS_LAMBDA(Index i, Index j) {
          return terms(grid(i, j) + i + 100 * j, each<3>([&](int k) { return k * i; }),
                       i == 5 && j == 7);
        },
        store(grid), sum(sums), argmax(place));
  }
  std::vector<int> expected(n * m);
  for (int i = 1; i < n - 1; ++i)
    for (int j = 1; j < m - 1; ++j) expected[i + n * j] = 2 * (i + 100 * j);
  EXPECT_EQ(fetch(grid), expected);
  double const each_row = (m - 2) * (n - 2) * (n - 1) / 2.0;
  EXPECT_THAT(fetch(sums), ElementsAre(0, each_row, 2 * each_row));
  EXPECT_THAT(fetch(place), ElementsAre(4 * (m - 2) + 6));
}

TEST_F(Library, StoresAndReducesAnInterior) { stores_and_reduces_an_interior(workspace); }

using Pairs = Kokkos::View<Index**, Kokkos::LayoutRight>;

void make_multiples(Workspace<Space>& workspace, Range<1> const& indices,
                    Kokkos::View<float*> const& halves, Pairs const& pairs) {
  tally::transform(
      Space(), workspace, indices,
      KOKKOS_LAMBDA(Index i) {
        return terms(0.5 * i, each<2>([&](int k) { return i * (k + 2); }));
      },
      halves, pairs);
}

TEST_F(Library, TransformsIntoSeveralViews) {
  Kokkos::View<float*> const halves("halves", 4);
  Pairs const pairs("pairs", 3, 2);
  make_multiples(workspace, range(3), halves, pairs);
  EXPECT_THAT(fetch(halves), ElementsAre(0, 0.5, 1, 0));
  EXPECT_THAT(fetch(pairs), ElementsAre(0, 0, 2, 3, 4, 6));

  EXPECT_EQ(refusal([&] { make_multiples(workspace, range(4), halves, pairs); }),
            "tally::store: the View 'pairs' has the extents (3, 2), but the range goes from (0) to "
            "(4)");
  EXPECT_EQ(refusal([&] { make_multiples(workspace, range(3), halves, Pairs("wide", 3, 5)); }),
            "tally::store: the View 'wide' has the extents (3, 5), but a term has 2 components");
  EXPECT_EQ(refusal([&] { make_multiples(workspace, range(3).interior(2), halves, pairs); }),
            "tally::Range: it begins at (2), beyond its end (1)");
  EXPECT_THAT(refusal([&] { make_multiples(workspace, range(Index{1} << 60), halves, pairs); }),
              testing::HasSubstr("over 2^48 indices"));
  EXPECT_THAT(fetch(halves), ElementsAre(0, 0.5, 1, 0));
}

}  // namespace
}  // namespace tally::tests
