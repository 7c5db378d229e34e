// Each phase is a lambda on a `cell` and on what it `kept`. Its other values are its own variables.

#include <tally/compile/patch_statements.hpp>

#include <fmt/core.h>

namespace tally::compile {

using plan::Code;
using plan::Instruction;

std::string PatchStatements::members() const {
  std::string phases;
  int first = 0;
  for (int id = 0; id <= std::ssize(routine_); ++id) {
    if (id < std::ssize(routine_) && routine_[id].code != Code::meet) continue;
    phases += phase(first, id);
    first = id + 1;
  }
  return form() + kept() +
         fmt::format(
             "  template <class Cells> TALLY_INLINE void advance(Cells& cells) {{\n{}  }}\n",
             phases);
}

std::string PatchStatements::form() const {
  plan::Patches const& patches = *sweep_.patches;
  plan::Tiling const& tiling = sweep_.tiling;
  Index const columns = sweep_.extents[2];
  kernels::Patching const grid = cover_plane(sweep_.extents, tiling, patch_demand(sweep_)).value();
  bool const reduces = !patches.row_totals.empty();
  return fmt::format(
      "  static constexpr int lead = {}, lag = {}, least_lag = {}, most_lag = {};\n"
      "  static constexpr bool cuts_rows = {}, cuts_columns = {}, unrolls = {};\n"
      "  static constexpr int row_lanes = {}, kept_bytes = {};\n"
      "  static constexpr bool marches = {}, ragged = {}, long_rows = {}, shares_scratch = {};\n",
      patches.lead, patches.lag, patches.least_lag, patches.most_lag, grid.span[0] < grid.cells[0],
      grid.span[1] < grid.cells[1], patches.unrolls && patches.reach == patches.halo,
      reduces ? std::min(grid.pitch, kernels::warp_lanes) : 1, patch_demand(sweep_).kept_bytes,
      sweep_.extents[0] > 1, sweep_.extents[1] % tiling.packs != 0 || columns % tiling.width != 0,
      reduces && has_long_rows(sweep_), offsets_.back() > 0);
}

std::string PatchStatements::kept() const {
  plan::Patches const& patches = *sweep_.patches;
  std::string text;
  for (std::size_t k = 0; k < patches.slots.size(); ++k) {
    text += fmt::format("    Pack<{}, {}> k{}[packs];\n", type_name(patches.slots[k].type),
                        patches.slots[k].is_per_row ? "1" : "width", k);
  }
  for (std::size_t k = 0; k < patches.row_totals.size(); ++k)
    text += fmt::format("    {}::State rows{}[packs];\n", reducer_name(patches.row_totals[k]), k);
  return fmt::format("  struct Kept {{\n{}  }};\n", text);
}

std::string PatchStatements::phase(int first, int end) const {
  std::string text;
  bool tests = false;
  for (int id = first; id < end; ++id) {
    Instruction const& instruction = routine_[id];
    tests = tests || (instruction.box != plan::none &&
                      sweep_.patches->boxes[instruction.box].usually.has_value());
    if (instruction.is_uniform || is_folded(id) || instruction.code == Code::kept) continue;
    if (instruction.has_value() && instruction.code != Code::beside) {
      text += fmt::format("    Pack<{}, {}> {}[packs];\n", type_name(instruction.type),
                          instruction.is_per_row ? "1" : "width", place(id));
    }
    std::string condition;
    if (instruction.code == Code::store || instruction.code == Code::accumulate) {
      condition = fmt::format("if (cell.owns{}({}) && {}) ", instruction.is_per_row ? "_row" : "",
                              instruction.lag, value_or(instruction.guard, "true"));
    }
    text += fmt::format("    {}{}\n", condition, statement(id));
  }
  return fmt::format(
      "    cells.template phase<{}>([&](auto const& cell, Kept& kept) TALLY_INLINED {{\n{}    "
      "}});\n",
      tests, text);
}

std::string PatchStatements::edge(int slot) const {
  plan::Patches::Edge const& own = sweep_.patches->edges[slot];
  return fmt::format("Edge<{}, {}, {}>", offsets_[slot], own.rows, own.columns);
}

std::string PatchStatements::row_total(int slot) const {
  plan::Patches const& patches = *sweep_.patches;
  return fmt::format("<{}, {}>(kept.rows{}", reducer_name(patches.row_totals[slot]),
                     offsets_[patches.edges.size() + slot], slot);
}

std::string PatchStatements::inside(Instruction const& instruction) const {
  plan::Patches::Box const& box = sweep_.patches->boxes[instruction.box];
  std::string test = "true";
  auto side = instruction.operands.begin();
  for (int axis = 0; axis < 3; ++axis) {
    if (!box.sides[axis]) continue;
    test += fmt::format(" & cell.template within<{}>({}, p, k, {}, {})", axis, instruction.lag,
                        value(side[0]), value(side[1]));
    side += 2;
  }
  return box.usually ? fmt::format("cell.is_interior ? {} : bool({})", *box.usually, test)
                     : fmt::format("bool({})", test);
}

/// Whether a GPU marches through an array, from more memory than its cache holds. Of several loads
/// of one array's components, only the first counts.
bool PatchStatements::is_streamed(Instruction const& load) const {
  constexpr Index cached_bytes = 4 << 20;
  plan::Access const& own = sweep_.accesses[load.slot];
  auto const first = std::ranges::find_if(sweep_.accesses, [&](plan::Access const& other) {
    return other.buffer == own.buffer && other.strides == own.strides &&
           std::abs(other.offset - own.offset) < 8;
  });
  return plan_.options.machine.gpu && own.strides[0] != 0 && *first == own &&
         plan_.buffers[own.buffer].row_bytes() > cached_bytes;
}

std::string PatchStatements::place(int id) const {
  return routine_[id].code == Code::kept ? fmt::format("kept.k{}", routine_[id].slot)
                                         : fmt::format("r{}", id);
}

std::string PatchStatements::tile(int id) const {
  return fmt::format("cell.{}{}({})", routine_[id].code == Code::store ? "own_" : "",
                     routine_[id].is_per_row ? "row" : "tile", routine_[id].lag);
}

std::string PatchStatements::expression(int id) const {
  Instruction const& instruction = routine_[id];
  if (instruction.code == Code::row_total)
    return fmt::format("cell.template row_total{}, p)", row_total(instruction.slot));
  if (instruction.code == Code::inside) return inside(instruction);
  return Statements::expression(id);
}

std::string PatchStatements::statement(int id) const {
  Instruction const& instruction = routine_[id];
  int const slot = instruction.slot;
  switch (instruction.code) {
    case Code::load: {
      std::string text = Statements::statement(id);
      if (instruction.box != plan::none && sweep_.patches->boxes[instruction.box].usually == true)
        text = fmt::format("if (cell.is_interior) load{}, {}); else {}", memory_arguments(id),
                           place(id), text);
      if (is_streamed(instruction))
        text += fmt::format("\n    cell.template prefetch{});", memory_arguments(id));
      return text;
    }
    case Code::beside:
      return fmt::format("auto const {} = cell.template beside<{}, {}, {}>({});", place(id),
                         edge(slot), instruction.offsets[1], instruction.offsets[2],
                         place(instruction.operands[0]));
    case Code::keep: return fmt::format("{}.fill(kept.k{}{});", tile(id), slot, terms(id));
    case Code::publish:
      return fmt::format("cell.template publish<{}>({});", edge(slot),
                         place(instruction.operands[0]));
    case Code::add_to_rows:
      return fmt::format("cell.template add_to_rows{}{});", row_total(slot), terms(id));
    case Code::accumulate:
      return fmt::format("accumulate{}<{}>({}, {}{});",
                         sweep_.totals[slot].is_whole ? "_cell" : "_inline",
                         reducer_name(sweep_.totals[slot]), tile(id), total(slot), terms(id));
    case Code::store:
      if (instruction.operands.size() == 1) break;
      return fmt::format("store_inside{}{});", memory_arguments(id), terms(id));
    default: break;
  }
  return Statements::statement(id);
}

}  // namespace tally::compile
