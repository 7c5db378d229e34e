// A wave on a grid that is split along two axes. Every rank gets the whole grid's diagnostics.

#include <tally/library/communicator.hpp>

#include <cmath>
#include <cstdio>

using tally::Index;

constexpr Index nx = 48, ny = 30, steps = 20;

/// This rank's cells.
struct Box {
  std::array<Index, 2> corner, extents;
};

Box own_box() {
  int rank = 0, size = 0, parts[2] = {};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Dims_create(size, 2, parts);
  Index const p = rank / parts[1], q = rank % parts[1];
  Index const x = nx * p / parts[0], y = ny * q / parts[1];
  return {{x, y}, {nx * (p + 1) / parts[0] - x, ny * (q + 1) / parts[1] - y}};
}

bool simulate(Box const& box) {
  Kokkos::DefaultExecutionSpace const space;
  Kokkos::View<double**> const u("u", box.extents[0] + 4, box.extents[1] + 2);
  Index const x = box.corner[0] - 2, y = box.corner[1] - 1;

  tally::Communicator const ranks(space, MPI_COMM_WORLD);
  tally::Workspace workspace(space, ranks);
  tally::History history(space, steps, ranks);
  auto const level = history.add("level");
  auto const crest = history.add<Index>("crest");
  auto const profile = history.add("profile", nx);
  auto const cells = tally::range_of(u).interior({2, 1}).within({nx, ny}, box.corner);

  for (Index step = 0; step < steps; ++step) {
    auto const wave = KOKKOS_LAMBDA(Index i, Index j) {
      return (x + i + nx - step) % nx == 0 ? 1.0 + y + j : 0.0;
    };
    tally::reduce("wave", space, workspace, cells, wave, tally::store(u),
                  tally::mean(level.row(step)), tally::argmax(crest.row(step)));
    tally::reduce_along<1>(space, workspace, cells, u, tally::sum(profile.row(step)));
  }
  tally::HostHistory const host = history.to_host();

  Kokkos::View<double> const highest("highest");
  tally::reduce(space, workspace, cells, u, tally::max(highest));

  if (ranks.rank() == 0) std::printf("level %g\n", host[level](steps - 1));
  double const ridge = ny * (ny + 1) / 2.0;
  return host[level](7) == ridge / (nx * ny) && host[crest](7) == 7 * ny + ny - 1 &&
         host[profile](7, 7) == ridge && host[profile](7, 8) == 0 &&
         Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), highest)() == ny;
}

int main(int count, char** words) {
  MPI_Init(&count, &words);
  Kokkos::initialize(count, words);
  bool const is_right = simulate(own_box());
  Kokkos::finalize();
  MPI_Finalize();
  return is_right ? 0 : 1;
}
