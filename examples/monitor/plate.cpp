// Heat spreads over a periodic plate whose rows are shared among MPI ranks. The diagnostics are a
// deck, named on the command line, so they change without a rebuild.

#include <tally/monitor.hpp>

#include <cmath>
#include <cstdio>
#include <utility>

using Space = Kokkos::DefaultExecutionSpace;
using Grid = Kokkos::View<double**, Kokkos::LayoutRight>;  // With a ghost row above and below.

constexpr int rows = 100, columns = 128, steps = 200;

auto interior(Grid const& grid) {
  return Kokkos::subview(grid, std::pair(1, grid.extent_int(0) - 1), Kokkos::ALL);
}

/// Sends one row to a neighbour, and fills a ghost row from the other.
void pass_row(Grid const& grid, int from_row, int to_rank, int to_row, int from_rank) {
  auto const row = Kokkos::View<double*, Kokkos::HostSpace>("row", columns);
  Kokkos::deep_copy(row, Kokkos::subview(grid, from_row, Kokkos::ALL));
  MPI_Sendrecv_replace(row.data(), columns, MPI_DOUBLE, to_rank, 0, from_rank, 0, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  Kokkos::deep_copy(Kokkos::subview(grid, to_row, Kokkos::ALL), row);
}

void diffuse(Space const& space, Grid const& now, Grid const& next, int rank, int ranks) {
  int const last = now.extent_int(0) - 2;
  int const above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;
  pass_row(now, 1, above, last + 1, below);
  pass_row(now, last, below, 0, above);
  Kokkos::parallel_for(
      "diffuse", Kokkos::MDRangePolicy<Kokkos::Rank<2>>(space, {1, 0}, {last + 1, columns}),
      KOKKOS_LAMBDA(int i, int j) {
        double const beside = now(i, (j + 1) % columns) + now(i, (j + columns - 1) % columns);
        next(i, j) = (now(i, j) + now(i - 1, j) + now(i + 1, j) + beside) / 5;
      });
}

/// No heat leaves the plate.
bool conserves_heat(tally::io::Results const& results) {
  for (tally::io::Result const& result : results.results) {
    if (result.name != "loss") continue;
    auto const loss = result.array.elements<double>();
    return loss.size() == steps && std::abs(loss.back()) < 1e-9;
  }
  return true;
}

bool simulate(char const* deck, int rank, int ranks) {
  Space const space;
  int const own_rows = rows * (rank + 1) / ranks - rows * rank / ranks;
  Grid now("now", own_rows + 2, columns), next("next", own_rows + 2, columns);
  if (rank == 0) Kokkos::deep_copy(Kokkos::subview(now, 1, Kokkos::ALL), 1.0);

  tally::Monitor monitor(space, MPI_COMM_WORLD);
  monitor.bind("temperature", interior(now));
  monitor.load(deck);
  for (int step = 0; step < steps; ++step) {
    diffuse(space, now, next, rank, ranks);
    std::swap(now, next);
    monitor.bind("temperature", interior(now));
    monitor.step();
  }
  monitor.write("plate.h5");

  return conserves_heat(monitor.results());
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  int rank = 0, ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bool succeeded = false;
  try {
    Kokkos::ScopeGuard const kokkos(count, words);
    succeeded = simulate(count > 1 ? words[1] : "diagnostics.tally", rank, ranks);
  } catch (std::exception const& error) {
    if (rank == 0) std::fprintf(stderr, "%s\n", error.what());
  }
  MPI_Finalize();
  return succeeded ? 0 : 1;
}
