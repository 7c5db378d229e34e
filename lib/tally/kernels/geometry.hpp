#pragma once

// Chooses a sweep's Geometry, for decks and the library alike. The order of every sum follows from
// it, so it depends on the shape, the tiling and the number of processors alone.
//
// If there are outputs enough to fill the machine, each goes to one thread or a few lanes, and
// nothing is merged between threads. If not, a whole team shares an output (across: a block of
// them), and several teams split its terms. Scratch then holds the totals that are being merged,
// the tables of bins, and last the body's own.

#include <tally/kernels/tuning.hpp>

#include <algorithm>
#include <bit>
#include <span>

namespace tally::kernels {

/// What a sweep is asked to do.
struct Demand {
  std::span<Index const> extents;  ///< At least one; at least two for a sweep across.
  int kept = 0;                    ///< Leading axes that are not reduced.
  bool across = false;             ///< Whether the last axis is kept as well.
  Tiling tiling{};
  int processors = 1;  ///< Multiprocessors, or a CPU's threads.
  int words = 0, widest_total = 0;
  bool has_epilogue = false;
  std::span<Table> tables{};  ///< Their offsets are filled in.

  /// How many fill the machine: at least four, so that one thread runs the same merges as many.
  int teams() const {
    return processors * std::max(tiling.teams_per_processor, (processors + 3) / processors);
  }
};

namespace detail {

inline constexpr Index most_team_elements = Index{1} << 30;  ///< Keeps a team's counts in 32 bits.
inline constexpr int teams_per_slot = 16;  ///< Short teams let the hardware even out the load.

/// Whether teams share is decided for a machine within these bounds, so that for most shapes it is
/// known before the machine is, and only one way need be compiled.
inline constexpr int fewest_multiprocessors = 16, most_processors = 256;

inline int teams_to_fill(Demand demand) {
  demand.processors = std::clamp(
      demand.processors, demand.tiling.threads > 1 ? fewest_multiprocessors : 1, most_processors);
  return demand.teams();
}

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
  if (elements <= demand.tiling.lone_elements) return 1;
  // With nothing to merge, short teams mix their loads and stores better. But each must have a few
  // tiles, to pay for its start.
  constexpr Index most_waves = 4 * teams_per_slot, least_tiles = 4;
  bool const is_free = demand.tiling.threads > 1 && demand.words == 0 && demand.tables.empty();
  Index const teams =
      demand.teams() *
      (is_free ? std::clamp<Index>(most * blocks / least_tiles / demand.teams(), 1, most_waves)
               : 1);
  Index const wanted = std::max(teams / blocks, elements / blocks / most_team_elements + 1);
  return static_cast<int>(std::clamp<Index>(wanted, 1, most));
}

/// The threads that lie side by side along a row.
inline int group_along(std::span<Index const> extents, Tiling const& tiling) {
  int const lanes = std::min(tiling.threads, warp_lanes);
  return extents.size() == 1
             ? lanes
             : power_of_two(divide_up(extents.back(), Index{tiling.packs} * tiling.width), lanes);
}

inline void divide_along(Demand const& demand, Division& division, Policy& policy) {
  Tiling const& tiling = demand.tiling;
  Index const inner = demand.extents.back();
  Index const tile = tiling.packs * tiling.width;
  division.units = product(demand.extents.first(demand.kept));
  division.group = group_along(demand.extents, tiling);
  division.chunks_per_line = divide_up(inner, division.group * tile);
  division.chunks = division.chunks_per_line * (product(demand.extents) / division.units / inner);

  int const groups = tiling.threads / division.group;
  Index const blocks = divide_up(division.units, groups);
  // A GPU's lanes keep its memory busy with under half of its teams, and need no barrier.
  double const enough = (tiling.threads > 1 ? 0.4
                         : demand.words > 1 ? 1
                                            : 2) *
                        teams_to_fill(demand);
  division.shared =
      demand.kept == 0 || (static_cast<double>(blocks) < enough && division.chunks > 4);
  if (division.shared) {
    division.splits = choose_splits(demand, division.units, divide_up(division.chunks, groups));
    policy.scratch = (tiling.threads / policy.lanes + 1) * demand.words;
  } else {
    policy.lanes = division.group;
  }
  division.jobs = division.shared ? division.units * division.splits : blocks;
}

inline void divide_across(Demand const& demand, Division& division, Policy& policy) {
  Tiling const& tiling = demand.tiling;
  auto const reduced = demand.extents.subspan(demand.kept, demand.extents.size() - demand.kept - 1);
  division.units_per_line = divide_up(demand.extents.back(), tiling.width);
  division.units = division.units_per_line * product(demand.extents.first(demand.kept));
  division.shared = division.units < Index{teams_to_fill(demand)} * tiling.threads &&
                    product(reduced) > 8 * tiling.packs;
  division.group = division.shared ? power_of_two(division.units, policy.lanes) : tiling.threads;
  division.chunks_per_line =
      divide_up(reduced.back(), tiling.threads / division.group * tiling.packs);
  division.chunks = division.chunks_per_line * (product(reduced) / reduced.back());

  Index const blocks = divide_up(division.units, division.group);
  if (division.shared) {
    division.splits = choose_splits(demand, blocks, division.chunks);
    policy.scratch = tiling.threads * tiling.width * demand.widest_total;
  }
  division.jobs = blocks * division.splits;
}

/// The scratch in which the last team of a GPU receives the totals of all, or 0 if they go through
/// records.
inline Index posted_words(Demand const& demand, int teams) {
  constexpr Index most = 576;
  Index const words = Index{teams} * demand.words;
  bool const is_whole = demand.kept == 0 && !demand.across && demand.tables.empty();
  return demand.tiling.threads > 1 && is_whole && teams > 1 && words <= most ? words : 0;
}

/// Gives each table its offsets, at the ends of a team's record and of its scratch.
inline void place_tables(std::span<Table> tables, int threads, Index& record, Index& scratch) {
  Index bins = 0;
  Index room = (threads > 1 ? staged_gpu_words : staged_cpu_words) - scratch;
  for (Table const& table : tables) room -= scratch_words(table, threads);
  for (Table& table : tables) {
    Index& global = table.placement == Placement::thread ? record : bins;
    table.global = global;
    if (table.target == nullptr) global += table.length;
    table.scratch = scratch;
    if (table.placement == Placement::device && !table.is_rare && table.length <= room) {
      table.placement = Placement::staged;
      room -= table.length;
    }
    scratch += scratch_words(table, threads);
  }
}

}  // namespace detail

/// Every extent must be positive.
inline Geometry choose_geometry(Demand const& demand) {
  int const threads = demand.tiling.threads;
  bool const gpu = threads > 1;
  // Designated initialisers would warn of the other members, in a user's build with -Wextra.
  Axes axes{};
  axes.first = max_rank - static_cast<int>(demand.extents.size());
  axes.first_reduced = axes.first + demand.kept;
  std::fill_n(axes.extents, max_rank, 1);
  std::copy(demand.extents.begin(), demand.extents.end(), axes.extents + axes.first);

  Division division{};
  division.splits = 1;
  Policy policy{};
  policy.lanes = std::min(threads, warp_lanes);
  policy.scratch_level = gpu ? 0 : 1;
  (demand.across ? detail::divide_across : detail::divide_along)(demand, division, policy);
  division.group_shift = std::countr_zero(static_cast<unsigned>(division.group));

  Index const outputs = demand.across ? division.group * demand.tiling.width : 1;
  Merging merging{};
  merging.record = outputs * demand.words;
  merging.words = demand.words;
  Index const posted = detail::posted_words(demand, division.splits);
  merging.posts = posted > 0;
  policy.scratch += posted;
  detail::place_tables(demand.tables, threads, merging.record, policy.scratch);
  merging.closes = demand.words > 0 || demand.has_epilogue || !demand.tables.empty();
  // One team would be slow to merge long records from every team, so those go through a tree.
  merging.fan_shift = gpu && (demand.across || merging.record > demand.words) ? 5 : 30;

  Index const slots =
      std::max<Index>(demand.teams() * (gpu ? detail::teams_per_slot : 1), division.splits);
  bool const small = detail::product(demand.extents) <= demand.tiling.lone_elements;
  policy.league = static_cast<int>(small && !gpu ? 1 : std::min(division.jobs, slots));
  policy.team_size = threads / policy.lanes;
  Index const unit = scratch_alignment(gpu) / Index{sizeof(Word)};
  policy.body_scratch = policy.scratch = detail::divide_up(policy.scratch, unit) * unit;
  return {axes, division, merging, policy};
}

/// What holds for a sweep's Geometry on every machine of its kind. A Body that says so compiles
/// sooner, and some run faster.
struct Certainties {
  bool fills_warps;  ///< Whether a whole warp lies along each row.
  bool always_shares, never_shares;
  bool has_only_full_tiles;  ///< Only on a GPU, where the others are code of their own.
};

inline Certainties certainties_of(Demand demand) {
  Tiling const& tiling = demand.tiling;
  Certainties known{!demand.across, true, true, tiling.threads > 1};
  for (int const processors : {1, detail::most_processors}) {
    demand.processors = processors;
    Division const division = choose_geometry(demand).division;
    known.fills_warps &= division.group == warp_lanes;
    (division.shared ? known.never_shares : known.always_shares) = false;
    Index const inner = demand.extents.back();
    known.has_only_full_tiles &=
        demand.across
            ? inner % tiling.width == 0 &&
                  demand.extents.end()[-2] % (tiling.threads / division.group * tiling.packs) == 0
            : inner % (division.group * tiling.packs * tiling.width) == 0;
  }
  return known;
}

/// For a resident loop (resident.hpp), whose stages have up to `demand.words`. It divides the
/// elements as a sweep does, and its scratch has the totals of its threads twice, and of all teams.
inline Geometry resident_geometry(Demand const& demand) {
  Geometry geometry = choose_geometry(demand);
  Policy& policy = geometry.policy;
  policy.scratch = Index{2 * policy.team_size + policy.league} * demand.words;
  return geometry;
}

inline int tiles_per_thread(Geometry const& geometry) {
  Division const& division = geometry.division;
  Index const groups = geometry.policy.team_size * geometry.policy.lanes / division.group;
  return static_cast<int>(detail::divide_up(division.chunks, division.splits * groups));
}

/// The sizes that a Workspace needs for a sweep.
struct WorkspaceSize {
  Index partials = 0, tickets = 0, bins = 0;

  void cover(Geometry const& geometry, std::span<Table const> tables) {
    Division const& division = geometry.division;
    if (!division.shared) return;
    partials = std::max(partials, division.jobs * geometry.merging.record);
    tickets = std::max(tickets, division.jobs / division.splits * tickets_per_block(geometry));
    if (geometry.merging.posts) bins = std::max(bins, 2 * division.jobs * geometry.merging.words);
    for (Table const& table : tables) {
      if (table.placement != Placement::thread && table.target == nullptr)
        bins = std::max(bins, table.global + table.length);
    }
  }
};

}  // namespace tally::kernels
