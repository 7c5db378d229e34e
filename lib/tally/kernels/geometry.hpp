#pragma once

// Chooses a sweep's Geometry. The order of every sum follows from it, so it depends on the shape,
// the tile and the machine alone.

#include <tally/kernels/launch.hpp>

#include <algorithm>
#include <bit>
#include <span>

namespace tally::kernels {

/// What a sweep is asked to do.
struct Demand {
  std::span<Index const> extents;  ///< At least one; at least two for a sweep across.
  int kept = 0;                    ///< Leading axes that are not reduced.
  bool across = false;             ///< Whether the last axis is kept as well.
  int packs = 4, width = 4;        ///< The shape of a tile.
  int threads = 1;                 ///< In a team: a multiple of 32 on a GPU, 1 on a CPU.
  int teams = 1;                   ///< How many fill the machine.
  int words = 0, widest_total = 0;
  bool has_epilogue = false;
  std::span<Table> tables;  ///< Their offsets are filled in.
};

namespace detail {

inline constexpr int warp = 32;
inline constexpr Index single_team_elements =
    16384;  ///< Up to here, merging costs more than it saves.
inline constexpr Index most_team_elements = Index{1} << 30;  ///< Keeps a team's counts in 32 bits.
inline constexpr int teams_per_slot = 16;  ///< Short teams let the hardware even out the load.

inline constexpr Index staged_gpu_words = 5000, staged_cpu_words = Index{1} << 20;

constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

inline int power_of_two(Index at_least, int at_most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::clamp<Index>(at_least, 1, at_most))));
}

inline Index product(std::span<Index const> extents) {
  Index result = 1;
  for (Index const extent : extents) result *= extent;
  return result;
}

inline int choose_splits(Demand const& demand, Index blocks, Index most) {
  Index const elements = product(demand.extents);
  if (elements <= single_team_elements) return 1;
  // With nothing to merge, more teams cost nothing, and their loads and stores mix better.
  bool const merges = demand.words > 0 || !demand.tables.empty();
  Index const teams =
      merges || demand.threads == 1 ? demand.teams : demand.teams * teams_per_slot / 2;
  Index const wanted = std::max(teams / blocks, elements / blocks / most_team_elements + 1);
  return static_cast<int>(std::clamp<Index>(wanted, 1, most));
}

inline void divide_along(Demand const& demand, Geometry& geometry) {
  Index const inner = demand.extents.back();
  Index const tile = demand.packs * demand.width;
  int const lanes = std::min(demand.threads, warp);
  geometry.units = product(demand.extents.first(demand.kept));
  geometry.group = power_of_two(divide_up(inner, tile), lanes);
  geometry.chunks_per_line = divide_up(inner, geometry.group * tile);
  geometry.chunks = geometry.chunks_per_line * (product(demand.extents) / geometry.units / inner);

  int const groups = demand.threads / geometry.group;
  Index const blocks = divide_up(geometry.units, groups);
  geometry.shared = demand.kept == 0 || (blocks < 2 * demand.teams && geometry.chunks > 4);
  geometry.lanes = geometry.shared ? lanes : geometry.group;
  geometry.splits = geometry.shared
                        ? choose_splits(demand, geometry.units, divide_up(geometry.chunks, groups))
                        : 1;
  geometry.jobs = geometry.shared ? geometry.units * geometry.splits : blocks;
  geometry.record = demand.words;
  geometry.scratch = geometry.shared ? (demand.threads / lanes + 1) * demand.words : 0;
}

inline void divide_across(Demand const& demand, Geometry& geometry) {
  auto const reduced = demand.extents.subspan(demand.kept, demand.extents.size() - demand.kept - 1);
  geometry.units_per_line = divide_up(demand.extents.back(), demand.width);
  geometry.units = geometry.units_per_line * product(demand.extents.first(demand.kept));
  geometry.lanes = std::min(demand.threads, warp);
  geometry.shared =
      geometry.units < Index{demand.teams} * demand.threads && product(reduced) > 8 * demand.packs;
  geometry.group = geometry.shared ? power_of_two(geometry.units, geometry.lanes) : demand.threads;
  geometry.chunks_per_line =
      divide_up(reduced.back(), demand.threads / geometry.group * demand.packs);
  geometry.chunks = geometry.chunks_per_line * (product(reduced) / reduced.back());

  Index const blocks = divide_up(geometry.units, geometry.group);
  geometry.splits = geometry.shared ? choose_splits(demand, blocks, geometry.chunks) : 1;
  geometry.jobs = blocks * geometry.splits;
  geometry.record = Index{geometry.group} * demand.width * demand.words;
  geometry.scratch = geometry.shared ? demand.threads * demand.width * demand.widest_total : 0;
}

inline void place_tables(Demand const& demand, Geometry& geometry) {
  Index bins = 0;
  Index room = (demand.threads > 1 ? staged_gpu_words : staged_cpu_words) - geometry.scratch;
  for (Table const& table : demand.tables) room -= scratch_words(table, demand.threads);
  for (Table& table : demand.tables) {
    Index& global = table.placement == Placement::thread ? geometry.record : bins;
    table.global = global;
    global += table.length;
    table.scratch = geometry.scratch;
    if (table.placement == Placement::device && table.length <= room) {
      table.placement = Placement::staged;
      room -= table.length;
    }
    geometry.scratch += scratch_words(table, demand.threads);
  }
}

}  // namespace detail

/// Every extent must be positive.
inline Geometry choose_geometry(Demand const& demand) {
  Geometry geometry{};
  geometry.first_axis = max_rank - static_cast<int>(demand.extents.size());
  geometry.first_reduced = geometry.first_axis + demand.kept;
  std::fill_n(geometry.extents, max_rank, 1);
  std::copy(demand.extents.begin(), demand.extents.end(), geometry.extents + geometry.first_axis);
  (demand.across ? detail::divide_across : detail::divide_along)(demand, geometry);
  detail::place_tables(demand, geometry);

  geometry.words = demand.words;
  geometry.closes = demand.words > 0 || demand.has_epilogue || !demand.tables.empty();
  geometry.team_size = demand.threads / geometry.lanes;
  bool const gpu = demand.threads > 1;
  Index const slots =
      std::max<Index>(demand.teams * (gpu ? detail::teams_per_slot : 1), geometry.splits);
  bool const small = detail::product(demand.extents) <= detail::single_team_elements;
  geometry.league = static_cast<int>(small && !gpu ? 1 : std::min(geometry.jobs, slots));
  // One team would be slow to merge long records from every team, so those go through a tree.
  bool const tree = gpu && (demand.across || geometry.record > demand.words);
  geometry.fan_shift = tree ? 5 : 30;
  geometry.group_shift = std::countr_zero(static_cast<unsigned>(geometry.group));
  Index const unit = scratch_alignment(gpu) / Index{sizeof(Word)};
  geometry.body_scratch = geometry.scratch = detail::divide_up(geometry.scratch, unit) * unit;
  geometry.scratch_level = gpu ? 0 : 1;
  return geometry;
}

/// The sizes that a Workspace needs for a sweep.
struct WorkspaceSize {
  Index partials = 0, tickets = 0, bins = 0;

  void cover(Geometry const& geometry, std::span<Table const> tables) {
    if (!geometry.shared) return;
    partials = std::max(partials, geometry.jobs * geometry.record);
    tickets = std::max(tickets, geometry.jobs / geometry.splits * tickets_per_block(geometry));
    for (Table const& table : tables) {
      if (table.placement != Placement::thread) bins = std::max(bins, table.global + table.length);
    }
  }
};

}  // namespace tally::kernels
