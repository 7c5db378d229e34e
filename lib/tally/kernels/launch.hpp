#pragma once

// The plain data that describes one launch of a sweep. It needs no Kokkos, so the code that
// prepares launches stays off the GPU's compiler.

#include <tally/ops/types.hpp>

namespace tally::kernels {

using Word = std::uint64_t;

inline constexpr int warp_lanes = 32;

/// A CPU's, in bytes. Its packs and scratch start on one, so that no vector straddles two.
inline constexpr int cache_line = 64;

TALLY_INLINE constexpr int scratch_alignment(bool gpu) { return gpu ? 16 : cache_line; }

/// An affine map from a sweep's coordinates to an array's elements. Like the sweep's extents, the
/// strides are right-aligned: the last is that of the innermost axis.
struct Access {
  void* data;
  Index offset;
  Index strides[max_rank];
  Index size;        ///< Of one row, in elements.
  Index row_stride;  ///< Histories, frames and double-buffered state are rings of rows.
  Index row_mask;
  Index cached;  ///< The first elements, which a load that streams leaves in the cache.
};

/// A loop's depth, times this, and its counter make a launch's time. So when a loop stops, its
/// later iterations and all the loops in them are past the end, with one comparison.
inline constexpr Index time_of_depth = Index{1} << 56;

/// The loops' progress, in memory that kernels can reach.
struct Clock {
  Index counter = 0;  ///< What a replayed launch adds to its Moment.
  Index end = 0;      ///< Launches from this time on do nothing.
  Index turn = 0;     ///< Of the launch that stopped.
  int stop = 0;       ///< Which break ended the loop, from 1.
  int failure = 0;    ///< Which check failed first, from 1.
};

/// In place of a break's number: one of a launch's several iterations would have stopped or failed,
/// so they must be done again, one at a time.
inline constexpr int turn_back = 1 << 30;

/// Which iterations a launch runs.
struct Moment {
  Index counter = 0;
  Index turn = 0;          ///< How often the loop's passes have run; it picks the state's buffer.
  int repeat = 1;          ///< More than one only for a sweep of a single team.
  int iterations = 1;      ///< In each repeat.
  bool relative = false;   ///< Whether to add the Clock's counter.
  bool stoppable = false;  ///< Whether to heed the Clock's end.
  std::uint8_t depth = 0;  ///< Of its loop.
};

/// Device memory that sweeps on one execution space instance share.
struct Workspace {
  Word* partials;
  unsigned* tickets;  ///< Zero between launches.
  Index* bins;        ///< Zero between launches.
  Clock* clock;
  Clock* status;  ///< In host memory, so that the host learns of a stop without a copy.
};

/// Where a table of bins is kept while a sweep fills it.
enum class Placement : std::uint8_t {
  thread,  ///< Float64 sums, a copy for each thread in team scratch.
  team,    ///< 32-bit counts in team scratch.
  staged,  ///< As `device`, through a copy in team scratch.
  device   ///< Int64 sums or maxima in Workspace::bins.
};

struct Table {
  Index length;
  Index scratch;  ///< Offset in the team's scratch, in words.
  Index global;   ///< Offset in a team's record (Placement::thread) or in Workspace::bins.
  Placement placement;
  bool greatest;
  bool is_rare = false;  ///< Whether it takes too few terms to be worth staging.
  Index* target =
      nullptr;  ///< If set, zeros that take the place of Workspace::bins, and the result.
};

/// All that a sweep's routines name by number.
struct OperandArrays {
  Access const* accesses;
  Word const* constants;
  Table const* tables;
};

/// Accesses and constants that fit in a kernel's closure. Any more are read from device memory.
inline constexpr int closure_operands = 32;

/// The scratch that each bin takes in a team of `threads`.
TALLY_INLINE Index bin_bytes(Placement placement, int threads) {
  switch (placement) {
    case Placement::thread: return Index{8} * threads;
    case Placement::team: return 4;
    case Placement::staged: return 8;
    default: return 0;
  }
}

TALLY_INLINE Index scratch_words(Table const& table, int threads) {
  return (table.length * bin_bytes(table.placement, threads) + 7) >> 3;
}

/// A sweep's index space, right-aligned. The axes from `first` to `first_reduced` are kept, and
/// those after are reduced, except that a sweep *across* keeps its last axis too.
struct Axes {
  Index extents[max_rank];
  int first, first_reduced;
};

/// Who visits which elements. A *unit* is what one thread holds totals for: one output, or in a
/// sweep across, a pack of neighbouring outputs. A *job* is one team's share of a block of units. A
/// *chunk* is one tile for each thread of a group.
struct Division {
  Index units, units_per_line;
  Index chunks, chunks_per_line;  ///< Of one unit.
  Index jobs;
  int splits;   ///< Teams that share a block.
  bool shared;  ///< Whether the threads of a team share units; if not, none waits for another.
  int group, group_shift;  ///< Threads side by side along the innermost axis, and its logarithm.
};

/// How the totals of threads and teams that share a unit become one.
struct Merging {
  Index record;   ///< Words that a team leaves for the merge: totals, then tables.
  int words;      ///< Of one output's totals.
  int fan_shift;  ///< The last of 2^fan_shift teams to arrive merges their records.
  bool closes;    ///< Whether anything is left to do after the elements.
  bool posts =
      false;  ///< Whether teams post their totals to the last, in place of all that: mail.hpp.
};

/// What the Kokkos::TeamPolicy is made of.
struct Policy {
  int league, team_size, lanes;
  int scratch_level;
  Index body_scratch, scratch;  ///< Where the body's own scratch starts, and all of it, in words.
};

struct Interval {
  int first, end;

  bool operator==(Interval const&) const = default;
};

/// How a sweep in patches (patch.hpp) covers a plane. Pairs are for rows and columns, in cells.
struct Patching {
  int cells[2];    ///< Of the plane.
  int span[2];     ///< Of a patch, with its halo on both sides.
  int halo[2];     ///< None if the patch spans the plane.
  int patches[2];  ///< In the plane.
  int pitch;       ///< Between the indices of a cell and of the one below it.
  int capacity;    ///< More than any such index.
  int run;         ///< Planes in a job.
  int jobs;
  Interval interior[3];  ///< The elements that need no test for a boundary, along each axis.
};

inline constexpr int longest_shift = 4;  ///< Of a value in a patch, along an axis.
/// A CPU's packs up to this wide are unrolled, as a GPU's are.
inline constexpr int narrow_pack = 4;
inline constexpr int row_margin = 16;  ///< Elements at each end of a published row of wider ones.

/// The elements of a tile that lie within some rows or columns of its sides.
TALLY_INLINE constexpr int edge_elements(int rows, int columns, int packs, int width) {
  int const inner_rows = packs - 2 * rows, inner_columns = width - 2 * columns;
  return packs * width - (inner_rows > 0 && inner_columns > 0 ? inner_rows * inner_columns : 0);
}

/// How a sweep lies on the machine. geometry.hpp chooses it.
struct Geometry {
  Axes axes;
  Division division;
  Merging merging;
  Policy policy;
  Patching patching{};
};

/// At least as many as a block's tree of merges has nodes.
TALLY_INLINE constexpr Index tickets_per_block(Geometry const& geometry) {
  return 2 * (geometry.division.splits >> geometry.merging.fan_shift) + 8;
}

/// How the teams of a resident loop reach each other: detail/mail.hpp.
inline constexpr int teams_per_mailbox = 8;
TALLY_INLINE constexpr int mailboxes(int teams) { return (teams - 1) / teams_per_mailbox + 1; }
TALLY_INLINE constexpr int mailbox_words(int teams, int words) {
  return (2 * teams * words + 15) & -16;
}

struct Launch {
  Geometry geometry;
  Workspace workspace;
  Moment moment;
};

}  // namespace tally::kernels
