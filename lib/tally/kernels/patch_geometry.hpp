#pragma once

// Chooses the Geometry of a sweep in patches (patch.hpp). The order of its sums follows from the
// extents, the tiling, the halo and the number of processors alone.

#include <tally/kernels/geometry.hpp>

#include <array>
#include <optional>

namespace tally::kernels {

/// What a sweep in patches needs, beyond a Demand.
struct PatchDemand {
  std::array<int, 3> halo{};  ///< In planes, rows and columns.
  bool whole_rows = false;    ///< Whether a patch must span the columns.
  bool reduces_rows = false;
  int shared_bytes = 0;  ///< Scratch through which a cell's values reach others.
  int kept_bytes = 0;    ///< On a CPU, room for all else of a cell.
  std::array<Interval, 3> interior{};
};

/// The most cells in a patch.
constexpr int most_cells(Tiling const& tiling) {
  constexpr int cached_elements = 16384;
  return tiling.threads > 1 ? tiling.threads
                            : std::min(cached_elements / (tiling.packs * tiling.width), 512);
}

/// The GPU threads that a row of cells takes, if lanes are to reduce it.
inline int lanes_for(int cells) {
  return cells <= warp_lanes ? detail::power_of_two(cells, warp_lanes)
                             : static_cast<int>(detail::divide_up(cells, warp_lanes)) * warp_lanes;
}

/// The patches that cover a plane with the least work, if any can.
inline std::optional<Patching> cover_plane(std::span<Index const> extents, Tiling const& tiling,
                                           PatchDemand const& demand) {
  using detail::divide_up;
  bool const gpu = tiling.threads > 1;
  int const most = most_cells(tiling), sides[] = {tiling.packs, tiling.width};
  Patching grid{};
  auto const set_span = [&](int axis, int span) {
    grid.span[axis] = span;
    grid.halo[axis] = span == grid.cells[axis]
                          ? 0
                          : static_cast<int>(divide_up(demand.halo[1 + axis], sides[axis]));
    int const own = span - 2 * grid.halo[axis];
    grid.patches[axis] = own < 1 ? 0 : static_cast<int>(divide_up(grid.cells[axis], own));
  };
  for (int axis = 0; axis < 2; ++axis)
    grid.cells[axis] = static_cast<int>(divide_up(extents[1 + axis], sides[axis]));

  std::optional<Patching> best;
  double least = 0;
  for (int span = demand.whole_rows ? grid.cells[1] : 1; span <= std::min(most, grid.cells[1]);
       ++span) {
    grid.pitch = gpu && demand.reduces_rows ? lanes_for(span) : span;
    set_span(1, span);
    // Rows that need no others can stay in a CPU's first cache.
    int const wanted =
        !gpu && demand.whole_rows && demand.halo == std::array<int, 3>{} ? most / 8 : most;
    set_span(0, std::clamp(wanted / grid.pitch, 1, grid.cells[0]));
    grid.capacity = static_cast<int>(divide_up(grid.pitch * grid.span[0], warp_lanes)) * warp_lanes;
    // Each patch costs something, and so does each end of a run of memory.
    int const each = (gpu ? grid.capacity : span * grid.span[0]) + most / 16 + 2 * grid.span[0];
    double const work = 1.0 * grid.patches[0] * grid.patches[1] * each;
    if (work > 0 && (!best || work < least)) best = grid, least = work;
  }
  return best;
}

/// The part of the cells' work that is not done twice.
inline double efficiency(Patching const& grid) {
  return 1.0 * grid.cells[0] * grid.cells[1] / grid.patches[0] / grid.patches[1] / grid.span[0] /
         grid.span[1];
}

/// There must be three extents, which `cover_plane` can cover.
inline Geometry choose_geometry(Demand const& demand, PatchDemand const& patches) {
  using detail::divide_up;
  Tiling const& tiling = demand.tiling;
  bool const gpu = tiling.threads > 1;
  Patching grid = cover_plane(demand.extents, tiling, patches).value();
  std::ranges::copy(patches.interior, grid.interior);
  int const threads = gpu ? grid.capacity : 1;
  bool const is_small = detail::product(demand.extents) <= tiling.lone_elements;
  Index const slots = is_small ? 1
                               : Index{demand.teams()} / tiling.teams_per_processor *
                                     (tiling.teams_per_processor * tiling.threads / threads);

  // Each run of planes starts with a halo's worth, and the teams should end together.
  Index const planes = demand.extents[0], in_plane = Index{grid.patches[0]} * grid.patches[1];
  auto const steps = [&](Index runs) {
    return divide_up(in_plane * runs, slots) * (divide_up(planes, runs) + 2 * patches.halo[0] + 1);
  };
  Index runs = 1;
  for (Index more = 2; more <= std::min(planes, slots); ++more)
    runs = steps(more) < steps(runs) ? more : runs;
  grid.run = static_cast<int>(divide_up(planes, runs));
  grid.jobs = static_cast<int>(in_plane * divide_up(planes, grid.run));

  // With nothing to merge, short teams let the hardware even out the load.
  bool const is_free = gpu && !is_small && demand.words == 0;
  auto const teams =
      static_cast<int>(std::min<Index>(grid.jobs, slots * (is_free ? detail::teams_per_slot : 1)));
  Axes axes{{1, 1, 1, planes, demand.extents[1], demand.extents[2]}, max_rank - 3, max_rank - 3};
  Division const division{.jobs = teams, .splits = teams, .shared = true, .group = grid.pitch};
  Index const posted = detail::posted_words(demand, teams);
  Merging const merging{
      .record = Index{demand.across ? grid.pitch * tiling.width : 1} * demand.words,
      .words = demand.words,
      .fan_shift = gpu && demand.across ? 5 : 30,
      .closes = demand.words > 0 || demand.has_epilogue,
      .posts = posted > 0};

  // The merge comes after the last phase, and takes over its scratch.
  Policy policy{teams, gpu ? threads / warp_lanes : 1, gpu ? warp_lanes : 1, gpu ? 0 : 1};
  Index const shared = Index{patches.shared_bytes} * (gpu ? tiling.threads : grid.capacity);
  Index const merged = (policy.team_size + 1) * demand.words + posted +
                       (demand.across ? threads * tiling.width * demand.widest_total : 0);
  policy.body_scratch = divide_up(std::max(shared, merged * 8), cache_line) * cache_line / 8;
  policy.scratch = policy.body_scratch + (gpu ? 0 : Index{patches.kept_bytes} * grid.capacity / 8);
  return {axes, division, merging, policy, grid};
}

}  // namespace tally::kernels
