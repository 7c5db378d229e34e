#include <tally/plan/detail/rewrite.hpp>
#include <tally/plan/detail/work.hpp>
#include <tally/plan/registers.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr int most_threads = 256;
constexpr int threads_per_processor = 1024;
constexpr Index scratch_per_processor = 220 << 10;
constexpr Index loaded_bytes = 160;  ///< That a GPU thread holds in registers at once.
constexpr int many_words = 16;
constexpr int unrolled_cost = 700;  ///< Of a tile's straight-line code.

/// Fills 16-byte loads, and keeps as many in flight as the registers and the code's size allow.
void shape_tile(Sweep const& sweep, Tiling& tiling) {
  Index loaded = 0;
  int wide = 0;
  for (Instruction const& instruction : sweep.elements) {
    bool const moves = instruction.code == Code::load || instruction.code == Code::store;
    if (!moves || instruction.is_uniform || sweep.accesses[instruction.slot].strides.back() == 0)
      continue;
    if (instruction.code == Code::load) loaded += size_of(instruction.type);
    wide += size_of(instruction.type) == 8 ? 1 : -1;
  }
  tiling.width = wide > 0 ? 2 : 4;
  // Each total costs a conversion a tile, so many of them on little data want the largest tile.
  bool const is_whole = sweep.kept == 0 && !sweep.across;
  if (is_whole && sweep.words() >= many_words && loaded * tiling.width <= 16 &&
      sweep.cost() <= 3 * sweep.words()) {
    tiling.packs = 8;
    return;
  }
  while (tiling.packs > 1 && (loaded * tiling.width * tiling.packs > loaded_bytes ||
                              sweep.cost() * tiling.width * tiling.packs > unrolled_cost)) {
    tiling.packs /= 2;
  }
}

}  // namespace

Index table_bytes(Sweep const& sweep, int threads) {
  Index bytes = 0;
  for (Table const& table : sweep.tables)
    bytes += table_bytes(table.binning, table.length, threads);
  return bytes;
}

Tiling choose_tiling(Sweep const& sweep, Plan const& plan) {
  Machine const& machine = plan.options.machine;
  if (!machine.gpu) return {4, 64, 1, 1};
  Tiling tiling{4, 4, most_threads, 0};
  Index own = 0;  // The interpreter keeps each thread's registers and totals in scratch.
  if (plan.options.interpreted) {
    tiling.threads /= 2;
    own = shared_bytes(allocate_registers(sweep)) * tiling.packs * tiling.width +
          sweep.words() * (sweep.across ? 2 * tiling.width : 1) * 8;
  } else {
    shape_tile(sweep, tiling);
  }
  auto const scratch = [&] { return table_bytes(sweep, tiling.threads) + own * tiling.threads; };
  while (tiling.threads > machine.least_threads && scratch() > machine.table_bytes)
    tiling.threads /= 2;
  Index const fitting = scratch_per_processor / (std::min(scratch(), machine.table_bytes) + 1536);
  tiling.teams_per_processor =
      static_cast<int>(std::min<Index>(threads_per_processor / tiling.threads, fitting));
  return tiling;
}

}  // namespace tally::plan::detail
