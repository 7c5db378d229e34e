#include "views.hpp"

namespace tally::tests {
namespace {

/// The sum, mean and variance, then the sums of the negative terms and of the others.
std::vector<double> reproduce(std::vector<double> const& values) {
  Space const space;
  Workspace workspace(space, reproducible);
  auto const x = on_device(values);
  Kokkos::View<double*> const results("results", 5);
  tally::reduce(
      space, workspace, range_of(x),
      KOKKOS_LAMBDA(Index i) { return terms(x(i), x(i), x(i), weighted(x(i) < 0 ? 0 : 1, x(i))); },
      sum(Kokkos::subview(results, 0)), mean(Kokkos::subview(results, 1)),
      variance(Kokkos::subview(results, 2)), bincount(Kokkos::subview(results, std::pair(3, 5))));
  return fetch(results);
}

TEST(Reproducible, LosesNothingToCancellation) {
  EXPECT_THAT(reproduce({1e16, 1, -1e16}), ElementsAre(1, 1.0 / 3, testing::_, -1e16, 1e16));
  EXPECT_EQ(reproduce({1e15 + 1, 1e15 + 2, 1e15 + 3})[2], 2.0 / 3);
  EXPECT_EQ(reproduce({1e16, 1e16 + 2})[2], 1);  // Their mean is no float64.
  EXPECT_EQ(reproduce({-1e16, -1e16 - 2, -1e16, -1e16})[2], 0.75);
}

TEST(Reproducible, KeepsInfinitiesAndNaN) {
  auto const nan = testing::IsNan();
  EXPECT_THAT(reproduce({1, -infinity, 2}), ElementsAre(-infinity, -infinity, nan, -infinity, 3));
  EXPECT_THAT(reproduce({-1, not_a_number, 2}), ElementsAre(nan, nan, nan, -1, nan));
  EXPECT_THAT(reproduce({}), ElementsAre(0, nan, nan, 0, 0));
}

TEST(Reproducible, IgnoresTheOrderOfTerms) {
  std::vector<double> values = rough_numbers(100001);
  std::vector<double> const first = reproduce(values);
  long double negatives = 0;
  for (double const value : values) negatives += std::min(value, 0.0);
  EXPECT_DOUBLE_EQ(first[2], variance_of(values));
  EXPECT_DOUBLE_EQ(first[3], static_cast<double>(negatives));

  std::ranges::shuffle(values, std::mt19937(2));
  EXPECT_EQ(reproduce(values), first);
  std::ranges::sort(values);
  EXPECT_EQ(reproduce(values), first);
}

TEST(Reproducible, GivesEachRowTheBitsOfAWholeReductionInAnyLayout) {
  constexpr Index rows = 70, columns = 1001;
  std::vector<double> const memory = rough_numbers(rows * columns);
  auto const owner = on_device(memory);
  Space const space;
  Workspace workspace(space, reproducible);
  for (auto const [down, along] : {std::array<Index, 2>{columns, 1}, {1, rows}}) {
    Kokkos::View<double**, Kokkos::LayoutStride> const matrix(
        owner.data(), Kokkos::LayoutStride(rows, down, columns, along));
    Kokkos::View<double*> const means("means", rows);
    Kokkos::View<double*> const variances("variances", rows);
    reduce_along<1>(space, workspace, matrix, mean(means), variance(variances));
    for (Index const i : {0, 1, 63, 69}) {
      std::vector<double> row(columns);
      for (Index j = 0; j < columns; ++j) row[j] = memory[i * down + j * along];
      std::vector<double> const whole = reproduce(row);
      EXPECT_EQ(fetch(means)[i], whole[1]);
      EXPECT_EQ(fetch(variances)[i], whole[2]);
    }
  }
}

}  // namespace
}  // namespace tally::tests
