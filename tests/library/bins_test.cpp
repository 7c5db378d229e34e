#include "views.hpp"

#include <numeric>

namespace tally::tests {
namespace {

/// Fills two weighted tables, of which the first is always small, and a table of counts.
void check_bins(Workspace<Space>& workspace, Index count, Index length) {
  SCOPED_TRACE(testing::Message() << count << " terms in " << length << " bins");
  std::vector<double> const weights = small_numbers(count);
  std::vector<Index> keys(count);
  std::vector<double> parities(2);
  std::vector<double> sums(length);
  std::vector<Index> counts(length);
  for (Index i = 0; i < count; ++i) {
    keys[i] = i / 3 * 7919 % (length + 2) - 1 + (i % 1000 == 0 ? Index{1} << 32 : 0);
    parities[i % 2] += weights[i] / 8;
    if (keys[i] < 0 || keys[i] >= length) continue;
    sums[keys[i]] += weights[i];
    ++counts[keys[i]];
  }

  auto const key = on_device(keys);
  auto const weight = on_device(weights);
  auto const got_parities = on_device(std::vector<double>(2, 99));
  auto const got_sums = on_device(std::vector<double>(length, 99));
  auto const got_counts = on_device(std::vector<Index>(length, 99));
  Kokkos::View<double> const total("total");
  tally::reduce(
      Space(), workspace, range(count),
      KOKKOS_LAMBDA(Index i) {
        return terms(weighted(i % 2, weight(i) / 8), weighted(key(i), weight(i)), key(i), weight(i),
                     -weight(i));
      },
      bincount(got_parities), bincount(got_sums), bincount(got_counts), sum(total), store(weight));
  EXPECT_EQ(fetch(got_parities), parities);
  EXPECT_EQ(fetch(got_sums), sums);
  EXPECT_EQ(fetch(got_counts), counts);
  EXPECT_THAT(fetch(total), ElementsAre(std::accumulate(weights.begin(), weights.end(), 0.0)));
  // A survey must not store: the terms would change under the main launch.
  EXPECT_TRUE(std::ranges::equal(fetch(weight), weights, {}, std::negate()));
}

// The lengths reach each place that a table can have on a CPU, and on a GPU.
TEST_F(Library, FillsTablesOfAnyLength) {
  for (Index const length : {1, 100, 1000, 20000, 600000, 1200000})
    check_bins(workspace, 50000, length);
  for (Index const count : {0, 1, 300}) check_bins(workspace, count, 7);
}

TEST_F(Library, HistogramsHaveTheEdgesOfLinspace) {
  constexpr int length = 10;
  constexpr double low = -0.3, high = 0.9;
  std::vector<double> values{high, std::nextafter(high, 1), not_a_number, infinity, -infinity};
  for (int k = 0; k < length; ++k) {
    double const edge = k * ((high - low) / length) + low;
    values.insert(values.end(), k + 1, edge);
    values.push_back(std::nextafter(edge, -1));
  }
  Kokkos::View<Index*> const counts("counts", length);
  tally::reduce(space, workspace, on_device(values), histogram(counts, low, high));
  EXPECT_THAT(fetch(counts), ElementsAre(2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
}

TEST_F(Library, RoundsEdgesToTheTypeOfItsTerms) {
  Kokkos::View<Index*> const counts("counts", 2);
  tally::reduce(space, workspace, on_device(std::vector{0.1F, 0.2F, 0.3F}),
                histogram(counts, 0.1, 0.3));
  EXPECT_THAT(fetch(counts), ElementsAre(1, 2));
}

struct Points {
  Kokkos::View<float*> x, y;

  KOKKOS_FUNCTION auto operator()(Index i) const {
    return terms(keys(x(i), y(i)), weighted(keys(x(i), y(i)), 1 << i), keys(i / 2, i % 4 - 1));
  }
};

// The first two tables are those of NumPy's histogram2d. It leaves its edges in float64, so that
// 0.1F lies within them and 0.3F beyond.
TEST_F(Library, FillsTablesWithTwoAxesInEitherLayout) {
  Points const points{on_device<float>({0.1F, 0.3F, 0.25F, 0.25F, 0.15F, NAN, 0.15F, 0.25F}),
                      on_device<float>({0, 1, 3, 1, 3.5, 1, 2, 2.5})};
  Kokkos::View<Index**, Kokkos::LayoutRight> const counts("counts", 2, 3), pairs("pairs", 3, 2);
  Kokkos::View<double**, Kokkos::LayoutLeft> const sums("sums", 2, 3);
  tally::reduce(space, workspace, range(8), points, histogram2d(counts, {0.1, 0.3}, {0, 3}),
                histogram2d(sums, {0.1, 0.3}, {0, 3}), bincount(pairs));
  EXPECT_THAT(fetch(counts), ElementsAre(1, 0, 1, 0, 1, 2));
  EXPECT_THAT(fetch(sums), ElementsAre(1, 0, 0, 8, 64, 4 + 128));
  EXPECT_THAT(fetch(pairs), ElementsAre(1, 0, 0, 1, 1, 0));

  EXPECT_THAT(refusal([&] {
                histogram2d(counts, {0, 1}, {1, 0});
              }),
              testing::StartsWith("tally::histogram2d: it needs bins in a finite, increasing"));
}

struct Diagonal {
  KOKKOS_FUNCTION auto operator()(Index i) const { return keys(i, i); }
};

TEST_F(Library, RefusesATableWithGaps) {
  Kokkos::View<Index**, Kokkos::LayoutRight> const wide("wide", 2, 3);
  auto const table = Kokkos::subview(wide, Kokkos::ALL, std::pair(0, 2));
  EXPECT_THAT(
      refusal([&] { tally::reduce(space, workspace, range(2), Diagonal{}, bincount(table)); }),
      testing::EndsWith("the extents (2, 2) and the strides (3, 1), but must be contiguous"));
}

TEST_F(Library, RefusesBadTables) {
  Kokkos::View<Index*> const counts("counts", 4);
  EXPECT_EQ(refusal([&] { histogram(counts, 1, 0); }),
            "tally::histogram: it needs bins in a finite, increasing interval, not 4 from 1 to 0");
  EXPECT_THAT(refusal([&] { histogram(counts, 1e16, 1e16 + 2); }), testing::HasSubstr("apart"));

  using Strided = Kokkos::View<Index*, Kokkos::LayoutStride>;
  auto const count_into = [&](Strided const& table) {
    return refusal([&] { tally::reduce(space, workspace, counts, bincount(table)); });
  };
  EXPECT_EQ(count_into(Strided(counts.data(), Kokkos::LayoutStride(2, 2))),
            "tally::bincount: the View has the stride 2, but needs 1");
  EXPECT_THAT(count_into(Strided()), testing::HasSubstr("has 0 bins"));
}

}  // namespace
}  // namespace tally::tests
