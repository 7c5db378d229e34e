#include <tally/plan/detail/passes/make_passes.hpp>
#include <tally/plan/registers.hpp>

namespace tally::plan::detail {
namespace {

constexpr Index loaded_bytes = 160;      ///< That a GPU thread holds in registers at once.
constexpr Index instruction_bytes = 64;  ///< In the interpreter's scratch, on average.
constexpr int many_words = 16;
constexpr Index many_elements = Index{1} << 22;
constexpr int unrolled_cost = 700;  ///< Of a tile's straight-line code.

/// Fills 16-byte loads, and keeps as many in flight as the registers and the code's size allow.
void shape_tile(Sweep const& sweep, Tiling& tiling) {
  Index loaded = 0;
  int wide = 0;
  double scattered = 0;  // How many more elements lie apart than side by side.
  for (Instruction const& instruction : sweep.elements) {
    bool const moves = instruction.code == Code::load || instruction.code == Code::store;
    if (!moves || instruction.is_uniform || sweep.accesses[instruction.slot].strides.back() == 0)
      continue;
    if (instruction.code == Code::load) loaded += size_of(instruction.type);
    wide += size_of(instruction.type) == 8 ? 1 : -1;
    Access const& access = sweep.accesses[instruction.slot];
    scattered += static_cast<double>(footprint(sweep, access)) *
                 (std::abs(access.strides.back()) > 1 ? 1 : -1);
  }
  // The wider a pack of scattered elements, the farther apart those of neighbouring threads.
  tiling.width = scattered > 0 ? 1 : wide > 0 ? 2 : 4;
  // Each total costs a conversion a tile, so many of them on little data want the largest tile.
  bool const is_whole = sweep.kept == 0 && !sweep.across;
  bool const has_many =
      is_whole && sweep.words() >= many_words && sweep.cost() <= 3 * sweep.words();
  // So do short rows, each of which costs a merge of its lanes.
  Index const packs_in_row = sweep.extents.back() / tiling.width;
  bool const has_short_rows = sweep.kept > 0 && !sweep.across && packs_in_row > 8 &&
                              packs_in_row <= 64 && sweep.words() <= 2 && sweep.cost() <= 8 &&
                              element_count(sweep.extents) >= many_elements;
  if ((has_many || has_short_rows) && loaded * tiling.width <= 16) {
    tiling.packs = 8;
    return;
  }
  while (!sweep.across && tiling.packs > 1 && sweep.extents.size() > 1 &&
         tiling.packs * tiling.width >= 2 * sweep.extents.back())
    tiling.packs /= 2;
  while (tiling.packs > 1 && (loaded * tiling.width * tiling.packs > loaded_bytes ||
                              sweep.cost() * tiling.width * tiling.packs > unrolled_cost)) {
    tiling.packs /= 2;
  }
}

}  // namespace

Tiling choose_tiling(Sweep const& sweep, Plan const& plan) {
  Machine const& machine = plan.options.machine;
  Tiling tiling = machine.usual;
  if (!machine.gpu) return tiling;
  Index own = 0;   // The interpreter keeps each thread's registers and totals in scratch.
  Index code = 0;  // And a copy of its code, uniform values and accesses.
  if (plan.options.interpreted) {
    tiling = kernels::gpu_interpreter_tiling;
    own = own_scratch(sweep) + (sweep.across ? totals_scratch(sweep) : 0);  // The latter to merge.
    code = instruction_bytes * (std::ssize(sweep.elements) + std::ssize(sweep.epilogue)) +
           Index{sizeof(kernels::Access)} * std::ssize(sweep.accesses);
  } else {
    shape_tile(sweep, tiling);
  }
  return fit_teams(tiling, machine.table_bytes, [&](int threads) {
    Index bytes = code + own * threads;
    for (Table const& table : sweep.tables)
      bytes += table_bytes(table.binning, table.length, threads);
    return bytes;
  });
}

}  // namespace tally::plan::detail
