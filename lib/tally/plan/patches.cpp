#include <tally/plan/pass.hpp>

#include <algorithm>

namespace tally::plan {

bool Patches::shifts() const { return reach != std::array<int, 3>{}; }

std::vector<int> scratch_offsets(Sweep const& sweep) {
  Tiling const& tiling = sweep.tiling;
  bool const gpu = tiling.threads > 1;
  std::vector<int> offsets{0};
  for (Patches::Edge const& edge : sweep.patches->edges) {
    int const elements =
        gpu || tiling.width <= kernels::narrow_pack
            ? kernels::edge_elements(edge.rows, edge.columns, tiling.packs, tiling.width)
            : tiling.packs * (tiling.width + 2 * kernels::row_margin);
    offsets.push_back(offsets.back() + elements * static_cast<int>(size_of(edge.type)));
  }
  // A CPU has a state for each row of cells, and a GPU for each warp of a long row.
  for (Total const& total : sweep.patches->row_totals) {
    int const bytes = 8 * total.words() * tiling.packs;
    offsets.push_back(offsets.back() + (!gpu                   ? bytes
                                        : has_long_rows(sweep) ? bytes / kernels::warp_lanes + 1
                                                               : 0));
  }
  return offsets;
}

bool has_long_rows(Sweep const& sweep) {
  return sweep.extents[2] > kernels::warp_lanes * sweep.tiling.width;
}

kernels::PatchDemand patch_demand(Sweep const& sweep) {
  Patches const& patches = *sweep.patches;
  auto const lines = [](Index bytes) {
    return static_cast<int>(bytes / kernels::cache_line +
                            (bytes % kernels::cache_line != 0 ? 1 : 0));
  };
  int kept = 4;  // Lines, each of which may start a member.
  for (Patches::Slot const& slot : patches.slots)
    kept +=
        lines(size_of(slot.type) * sweep.tiling.packs * (slot.is_per_row ? 1 : sweep.tiling.width));
  for (Total const& total : patches.row_totals)
    kept += lines(8 * total.words() * sweep.tiling.packs);
  bool const reduces_rows = !patches.row_totals.empty();
  return {patches.halo,
          reduces_rows || sweep.across,
          reduces_rows,
          scratch_offsets(sweep).back(),
          kept * kernels::cache_line,
          patches.interior};
}

}  // namespace tally::plan
