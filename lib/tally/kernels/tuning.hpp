#pragma once

// The limits of a kind of machine, and the sizes of tiles and teams that follow from them, for
// decks and the library alike. They hold for every device of that kind, so decks can be explained
// and compiled where there is no GPU.

#include <tally/kernels/launch.hpp>

#include <algorithm>

namespace tally::kernels {

/// These fix the order of every sum.
struct Tiling {
  int packs, width;  ///< The shape of a tile.
  int threads;       ///< In a team: a multiple of 32 on a GPU, 1 on a CPU.
  int teams_per_processor;
  Index lone_elements = 16384;  ///< Up to here, merging teams costs more than it saves.

  bool operator==(Tiling const&) const = default;
};

struct Machine {
  bool gpu;
  Index table_bytes;  ///< Team scratch for the bins of one sweep.
  int least_threads;  ///< In a team.
  Index short_row;    ///< Rows up to this long are reduced side by side.
  Index cache_bytes;  ///< That stay in the last cache from one pass to the next.
  Tiling usual;       ///< Of a sweep that needs few registers and little scratch.
};

inline constexpr Machine gpu_machine{true, 40 << 10, 32, 4, 32 << 20, {4, 4, 256, 4}};
inline constexpr Machine cpu_machine{false, 4 << 20, 1, 32, 32 << 20, {4, 64, 1, 1}};

/// A GPU's interpreter needs many registers for each thread, and is slow over each tile.
inline constexpr Tiling gpu_interpreter_tiling{4, 4, 128, 4, 2048};

template <bool Gpu>
inline constexpr Machine machine_of = Gpu ? gpu_machine : cpu_machine;

/// The same threads on a processor, in twice as many teams.
constexpr Tiling halve_teams(Tiling tiling) {
  return {tiling.packs, tiling.width, tiling.threads / 2, tiling.teams_per_processor * 2,
          tiling.lone_elements};
}

/// Halves a GPU's teams until the scratch of one, `bytes(threads)`, is within a budget. Then it
/// puts as many on a multiprocessor as have room, up to the threads that `tiling` asks for there.
template <class Bytes>
Tiling fit_teams(Tiling tiling, Index budget, Bytes const& bytes) {
  constexpr Index scratch_per_processor = 220 << 10, reserved_per_team = 1536;
  while (tiling.threads > gpu_machine.least_threads && bytes(tiling.threads) > budget)
    tiling = halve_teams(tiling);
  Index const taken = std::min(bytes(tiling.threads), budget) + reserved_per_team;
  tiling.teams_per_processor =
      static_cast<int>(std::min<Index>(tiling.teams_per_processor, scratch_per_processor / taken));
  return tiling;
}

}  // namespace tally::kernels
