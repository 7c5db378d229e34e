// Heat spreads from one cell of a plate. Each step's update and its diagnostics are one kernel.

#include <tally/tally.hpp>

#include <cmath>
#include <cstdio>
#include <utility>

using tally::Index;

bool simulate(Index n, Index steps) {
  Kokkos::DefaultExecutionSpace const space;
  Kokkos::View<double**> now("now", n + 2, n + 2), next("next", n + 2, n + 2);
  Kokkos::deep_copy(space, Kokkos::subview(now, n / 2, n / 2), 1.0);

  tally::Workspace workspace(space);
  tally::History history(space, steps);
  auto const heat = history.add("heat");
  auto const peak = history.add("peak");
  auto const levels = history.add<Index>("levels", 32);

  for (Index step = 0; step < steps; ++step) {
    auto const update = KOKKOS_LAMBDA(Index i, Index j) {
      return (now(i, j) + now(i - 1, j) + now(i + 1, j) + now(i, j - 1) + now(i, j + 1)) / 5;
    };
    tally::reduce(space, workspace, tally::range_of(now).interior(1), update, tally::store(next),
                  tally::sum(heat.row(step)), tally::max(peak.row(step)),
                  tally::histogram(levels.row(step), 0, 0.25));
    std::swap(now, next);
  }

  tally::HostHistory const host = history.to_host();
  std::printf("heat %g, peak %g\n", host[heat](steps - 1), host[peak](steps - 1));

  // No heat has reached the edge yet, and the first step shares it among five cells.
  return std::abs(host[heat](steps - 1) - 1) < 1e-12 && host[peak](0) == 0.2 &&
         host[levels](0, 25) == 5 && host[levels](0, 0) == n * n - 5;
}

int main(int count, char** words) {
  Kokkos::ScopeGuard const kokkos(count, words);
  return simulate(128, 50) ? 0 : 1;
}
