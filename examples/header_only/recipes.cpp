// The library's half of docs/recipes.md. Each recipe returns whether its results are right.

#include <tally/tally.hpp>

#include <cmath>
#include <cstdio>

using tally::Index;
using Space = Kokkos::DefaultExecutionSpace;
using Workspace = tally::Workspace<Space>;

constexpr Index n = 100000, iterations = 10;

bool is_near(double value, double expected) {
  return std::abs(value - expected) <= 1e-5 * std::abs(expected);
}

/// 0, 1, ... 99, 0, 1...
template <class T>
Kokkos::View<T*> sawtooth(Space const& space, Workspace& workspace) {
  Kokkos::View<T*> const x("x", n);
  auto const tooth = KOKKOS_LAMBDA(Index j) { return j % 100; };
  tally::transform(space, workspace, tally::range_of(x), tooth, x);
  return x;
}

bool sum_for_each_iteration(Space const& space, Workspace& workspace) {
  auto const x = sawtooth<int>(space, workspace);

  tally::History history(space, iterations);
  auto const total = history.add<Index>("total");
  auto const step = KOKKOS_LAMBDA(Index j) {
    int const y = (x(j) + 2) * 5;
    return tally::terms(y, y % 1009);
  };
  for (Index i = 0; i < iterations; ++i) {
    tally::reduce(space, workspace, tally::range_of(x), step, tally::sum(total.row(i)),
                  tally::store(x));
  }
  auto const totals = history.to_host()[total];

  Index last = 0;
  for (int value = 0; value < 100; ++value) {
    int y = value;
    for (Index i = 0; i < iterations; ++i) y = (y % 1009 + 2) * 5;
    last += y * (n / 100);
  }
  return totals(iterations - 1) == last;
}

bool many_sums_of_one_vector(Space const& space, Workspace& workspace) {
  auto const x = sawtooth<float>(space, workspace);
  tally::History history(space, iterations);

  auto const distances = history.add("distances", 20);
  for (Index i = 0; i < iterations; ++i) {
    auto const twenty = KOKKOS_LAMBDA(Index j) {
      return tally::each<20>([&](int k) { return std::fabs(x(j) - (i + k)); });
    };
    tally::reduce(space, workspace, tally::range_of(x), twenty, tally::sum(distances.row(i)));
  }

  double expected = 0;
  for (int value = 0; value < 100; ++value) expected += std::abs(value - (3 + 19)) * (n / 100.0);
  return is_near(history.to_host()[distances](3, 19), expected);
}

bool sum_of_a_grid(Space const& space, Workspace& workspace) {
  Kokkos::View<float**> const grid("grid", 781, 2363);
  Kokkos::deep_copy(space, grid, 1.0F);

  Kokkos::View<double> const total("total");
  tally::reduce(space, workspace, grid, tally::sum(total));

  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), total)() == 781 * 2363;
}

bool row_means(Space const& space, Workspace& workspace) {
  Kokkos::View<double**> const x("x", 1024, 10), y("y", 1024, 10);
  auto const start = KOKKOS_LAMBDA(Index i, Index j) { return tally::terms(i, j); };
  tally::transform(space, workspace, tally::range_of(x), start, x, y);

  Kokkos::View<double*> const out("out", x.extent(0));
  auto const both = KOKKOS_LAMBDA(Index i, Index j) { return x(i, j) + y(i, j); };
  tally::reduce_along<1>(space, workspace, tally::range_of(x), both, tally::mean(out));

  auto const means = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), out);
  return means(0) == 4.5 && means(1023) == 1027.5;
}

bool per_thread_bins(Space const& space, Workspace& workspace) {
  auto const key = sawtooth<int>(space, workspace);
  auto const weight = sawtooth<float>(space, workspace);
  tally::History history(space, iterations);

  auto const load = history.add("load", 100);
  for (Index i = 0; i < iterations; ++i) {
    auto const deposit = KOKKOS_LAMBDA(Index j) { return tally::weighted(key(j), weight(j) + i); };
    tally::reduce(space, workspace, tally::range_of(key), deposit, tally::bincount(load.row(i)));
  }

  return history.to_host()[load](2, 40) == 42 * (n / 100.0);
}

bool sum_without_cancellation(Space const& space) {
  Kokkos::View<double> const total("total");
  auto const term = KOKKOS_LAMBDA(Index j) { return j == 1 ? 1 : (1 - j) * 1e16; };

  tally::Workspace workspace(space, tally::reproducible);
  tally::reduce(space, workspace, tally::range(3), term, tally::sum(total));  // 1e16 + 1 - 1e16

  return Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), total)() == 1;
}

int main(int count, char** words) {
  Kokkos::ScopeGuard const kokkos(count, words);
  Space const space;
  Workspace workspace(space);
  int failures = 0;
  auto const report = [&](char const* name, bool right) {
    std::printf("%s: %s\n", name, right ? "right" : "WRONG");
    failures += right ? 0 : 1;
  };
  report("a sum for each iteration", sum_for_each_iteration(space, workspace));
  report("many sums of one vector", many_sums_of_one_vector(space, workspace));
  report("a 2-D sum", sum_of_a_grid(space, workspace));
  report("row means", row_means(space, workspace));
  report("per-thread bins", per_thread_bins(space, workspace));
  report("a reproducible sum", sum_without_cancellation(space));
  return failures;
}
