#include "views.hpp"

#include <numeric>

namespace tally::tests {
namespace {

using Matrix = Kokkos::View<double**, Kokkos::LayoutStride>;

/// Compares the means, variances and argmins of a matrix's rows with a plain loop's.
void check_rows(Workspace<Space>& workspace, Index rows, Index columns, Index row_stride,
                Index column_stride) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns << ", rows " << row_stride
                                  << " apart");
  std::vector<double> const memory = small_numbers(rows * row_stride + columns * column_stride);
  auto const owner = on_device(memory);
  Matrix const matrix(owner.data(), Kokkos::LayoutStride(rows, row_stride, columns, column_stride));
  Kokkos::View<double**, Kokkos::LayoutRight> const moments("moments", rows, 2);
  Kokkos::View<int*> const places("places", rows);
  reduce_along<1>(Space(), workspace, matrix, mean(Kokkos::subview(moments, Kokkos::ALL, 0)),
                  variance(Kokkos::subview(moments, Kokkos::ALL, 1)), argmin(places));

  std::vector<double> const got = fetch(moments);
  std::vector<int> const got_places = fetch(places);
  for (Index i = 0; i < rows; ++i) {
    std::vector<double> row(columns);
    for (Index j = 0; j < columns; ++j) row[j] = memory[i * row_stride + j * column_stride];
    ASSERT_EQ(got[2 * i], std::accumulate(row.begin(), row.end(), 0.0) / columns) << i;
    ASSERT_NEAR(got[2 * i + 1], variance_of(row), 1e-6) << i;
    ASSERT_EQ(got_places[i], std::ranges::min_element(row) - row.begin()) << i;
  }
}

TEST_F(Library, ReducesRowsOfAnyShapeAndLayout) {
  for (Index const rows : {0, 1, 3, 65, 1000, 40000}) {
    for (Index const columns : {1, 3, 10, 33, 700, 40000}) {
      if (rows * columns > 1000000) continue;
      check_rows(workspace, rows, columns, columns, 1);
      check_rows(workspace, rows, columns, 1, rows + 3);
    }
  }
  check_rows(workspace, 300, 200, 500, 2);
}

template <class Layout>
void check_profile(Workspace<Space>& workspace, Index n, Index m, Index l) {
  Kokkos::View<Index**, Kokkos::LayoutRight> const sums("sums", m, 2);
  Kokkos::View<Index*> const places("places", m);
  reduce_along<0, 2>(
      Space(), workspace, Range<3, Layout>{{0, 5, -1}, {n, 5 + m, l - 1}},
      KOKKOS_LAMBDA(Index i, Index j, Index k) {
        return terms(Kokkos::Array<Index, 2>{{j, i * k}}, i + k == 1);
      },
      sum(sums), argmax(places));
  std::vector<Index> expected;
  for (Index j = 5; j < 5 + m; ++j)
    expected.insert(expected.end(), {j * n * l, n * (n - 1) / 2 * (l * (l - 3) / 2)});
  EXPECT_EQ(fetch(sums), expected);
  // The first in row-major order, whichever the kernel met first.
  EXPECT_THAT(fetch(places), testing::Each(n == 0 ? -1 : 2));
}

TEST_F(Library, ReducesSeveralAxes) {
  for (auto const [n, m, l] : {std::array<Index, 3>{40, 7, 300}, {5, 100, 4}, {0, 3, 4}}) {
    check_profile<Kokkos::LayoutRight>(workspace, n, m, l);
    check_profile<Kokkos::LayoutLeft>(workspace, n, m, l);
  }
}

TEST_F(Library, RefusesAResultOfOtherExtents) {
  Kokkos::View<double**, Kokkos::LayoutRight> const matrix("matrix", 4, 6);
  Kokkos::View<double*> const means("means", 6);
  EXPECT_EQ(refusal([&] { reduce_along<1>(space, workspace, matrix, mean(means)); }),
            "tally::mean: the View 'means' has the extents (6), but needs (4)");
  EXPECT_EQ(refusal([&] {
              reduce_along<1>(space, workspace, range<Kokkos::LayoutRight>(6, 6), matrix,
                              mean(means));
            }),
            "tally::reduce: the View 'matrix' has the extents (4, 6), but the range goes from (0, "
            "0) to (6, 6)");
}

}  // namespace
}  // namespace tally::tests
