// Every choice here is made from one iteration's work, and a pass of several takes it over. So the
// halo is wide enough for those from the start, and sums have one order however a loop runs.

#include <tally/plan/detail/patches/patches.hpp>
#include <tally/plan/registers.hpp>

#include <tally/plan/detail/patches/boxes.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// A GPU has too few rows of a smaller plane to give each team a long march.
constexpr Index least_marched = Index{1} << 21, least_marched_on_cpu = 256;
constexpr int most_registers = 128, processor_registers = 65536;
constexpr int crowded_registers = 72;
constexpr int most_depth = 8, most_deep_cost = 400;

/// How far the results depend on other elements, along each axis.
std::array<int, 3> reach_of(Routine const& routine) {
  std::vector<std::array<int, 6>> reaches(routine.size());
  std::array<int, 3> most{};
  for (std::size_t id = 0; id < routine.size(); ++id) {
    for (int side = 0; side < 6; ++side) {
      int reach = routine[id].operands.empty() ? 0 : -kernels::longest_shift;
      for (int const operand : routine[id].operands)
        reach = std::max(reach, reaches[operand][side]);
      reaches[id][side] = reach + (side < 3 ? 1 : -1) * routine[id].offsets[side % 3];
      most[side % 3] = std::max(most[side % 3], reaches[id][side]);
    }
  }
  return most;
}

void insert_axis(Sweep& sweep, int axis) {
  auto const insert = [&](auto& values) {
    std::rotate(values.begin() + axis, values.end() - 1, values.end());
  };
  sweep.extents.insert(sweep.extents.begin() + axis, 1);
  for (Access& access : sweep.accesses) access.strides.insert(access.strides.begin() + axis, 0);
  for (Instruction& instruction : sweep.elements) insert(instruction.offsets);
  insert(sweep.patches->is_periodic);
  for (Patches::Box& box : sweep.patches->boxes) insert(box.sides);
}

/// In words of four bytes, for each thread.
int count_registers(Sweep const& sweep, int depth) {
  Patches const& patches = *sweep.patches;
  Tiling const& tiling = sweep.tiling;
  Index ringed = 0;
  Index passed = 0;
  for (Patches::Slot const& slot : patches.slots)
    (slot.is_old ? ringed : passed) +=
        std::max<Index>(size_of(slot.type), 4) * (slot.is_per_row ? 1 : tiling.width);
  // Only the first iteration has rings for loads that are on their way.
  if (patches.lead > 0 && depth > 1) ringed = ringed * (2 * depth + 1) / 3;
  int words = 0;
  for (Total const& total : sweep.totals)
    words += total.words() * (sweep.across && !total.is_whole ? tiling.width : 1);
  Index const working = 3 * std::min(tiling.width * 4, 32);
  return static_cast<int>(26 + (ringed + std::min<Index>(passed, 24 * tiling.width) + working) *
                                   tiling.packs / 4) +
         2 * words * depth;
}

bool fits(Sweep const& sweep, int depth) {
  Tiling const& tiling = sweep.tiling;
  Patches const& patches = *sweep.patches;
  kernels::PatchDemand const demand = patch_demand(sweep);
  auto const grid = cover_plane(sweep.extents, tiling, demand);
  if (!grid || efficiency(*grid) < (element_count(sweep.extents) < least_marched ? 0.3 : 0.55) ||
      (patches.lead + patches.lag) * depth >= std::max<Index>(sweep.extents[0], 2) ||
      (patches.is_periodic[1] && sweep.extents[1] % tiling.packs != 0) ||
      (patches.is_periodic[2] && sweep.extents[2] % tiling.width != 0))
    return false;
  if (tiling.threads == 1) return !sweep.across || grid->pitch == 1;
  int const widest = demand_of(sweep, 1, {}).widest_total;
  int const scratch =
      std::max(demand.shared_bytes * depth, sweep.across ? 8 * tiling.width * widest : 0);
  return scratch * tiling.threads <= gpu_machine.table_bytes &&
         count_registers(sweep, depth) <= most_registers;
}

/// Fits as many teams on a multiprocessor as will not spill. A march takes about a third more
/// registers than its values, for its addresses, and a single plane a quarter fewer.
void share_processor(Sweep& sweep) {
  int const counted = count_registers(sweep, sweep.patches->depth);
  int const registers = sweep.extents[0] > 1 ? counted * 4 / 3 : counted * 3 / 4;
  sweep.tiling.teams_per_processor =
      std::clamp(processor_registers / registers / sweep.tiling.threads, 2, 4);
  sweep.patches->unrolls = sweep.patches->depth > 1 && registers <= most_registers;
}

int usual_width(Sweep const& sweep, Machine const& machine) {
  if (!machine.gpu) return machine.usual.width;
  int wide = 0;
  for (Instruction const& instruction : sweep.elements) {
    if (instruction.code == Code::load && !instruction.is_uniform && !instruction.is_per_row)
      wide += size_of(instruction.type) == 8 ? 1 : -1;
  }
  // A GPU's lanes reduce a row in fewer steps if each has more of it.
  return (wide > 0 ? 2 : 4) * (sweep.patches->row_totals.empty() ? 1 : 2);
}

/// Whether a stencil has so many fields that the values which it works on at once would take most
/// of a GPU's registers. Then it gets half a pack for a tile, all the registers that a thread can
/// have, and one iteration at a time.
bool is_crowded(Sweep const& sweep, Machine const& machine) {
  return machine.gpu && sweep.patches->shifts() &&
         allocate_registers(sweep.elements).bytes() / 4 * usual_width(sweep, machine) >
             crowded_registers;
}

/// The tiles to try, the best first.
std::vector<Tiling> tilings_for(Sweep const& sweep, Machine const& machine) {
  Patches const& patches = *sweep.patches;
  int const usual = usual_width(sweep, machine);
  if (is_crowded(sweep, machine))
    return {{1, usual / 2, machine.usual.threads, 2}, {1, 1, machine.usual.threads, 2}};
  std::vector<int> widths;
  for (int width = usual; width > 0; width /= 2) {
    if (width < 2 * sweep.extents[2]) widths.push_back(width);
  }
  for (int width = 2 * usual; machine.gpu && width <= 4 * usual; width *= 2)
    widths.push_back(width);

  std::vector<Tiling> tilings;
  for (int const width : widths) {
    int const elements = machine.gpu            ? (patches.shifts() ? 8 : 16)
                         : sweep.extents[0] > 1 ? 128
                                                : 512;
    for (int packs = std::clamp(elements / width, 1, machine.gpu ? 4 : 8); packs > 0; packs /= 2) {
      if (packs <= sweep.extents[1]) tilings.push_back({packs, width, machine.usual.threads, 1});
    }
  }
  return tilings;
}

}  // namespace

bool fits_team(Sweep const& sweep) {
  Patches const& patches = *sweep.patches;
  return std::ranges::equal(patches.reach, patches.halo, std::less_equal{}) && fits(sweep, 1);
}

bool shape_patches(Sweep& sweep, Plan const& plan, bool may_deepen) {
  Machine const& machine = plan.options.machine;
  Patches& patches = *sweep.patches;
  bool const marches =
      sweep.extents.size() == 2 && reach_of(sweep.elements)[0] > 0 &&
      element_count(sweep.extents) >= (machine.gpu ? least_marched : least_marched_on_cpu) &&
      sweep.extents[1] >= (machine.gpu ? 128 : 16) && sweep.extents[0] >= 32;
  while (sweep.extents.size() < 3) insert_axis(sweep, marches ? 1 : 0);
  patches.reach = reach_of(sweep.elements);
  find_interior(sweep);
  stage_routine(sweep, machine.gpu && sweep.extents[0] > 1);

  // Results that other passes finish, or that the next iteration waits for, end the fusing.
  int const deepest = may_deepen && patches.shifts() && !sweep.across && !is_crowded(sweep, machine)
                          ? most_depth
                          : 1;

  std::vector<Tiling> const tilings = tilings_for(sweep, machine);
  for (patches.depth = deepest; patches.depth > 0; patches.depth /= 2) {
    if (patches.depth > 1 && (patches.depth * sweep.cost() > most_deep_cost ||
                              (patches.depth > 4 && (sweep.extents[0] > 1 || !machine.gpu))))
      continue;
    for (int axis = 0; axis < 3; ++axis) patches.halo[axis] = patches.depth * patches.reach[axis];
    for (Tiling const& tiling : tilings) {
      // Narrower packs would cost more than further iterations save.
      if (patches.depth > 1 && tiling.width < tilings[0].width &&
          !(patches.is_periodic[2] && sweep.extents[2] % (2 * tiling.width) != 0))
        break;
      sweep.tiling = tiling;
      if (!fits(sweep, patches.depth)) continue;
      if (machine.gpu && !is_crowded(sweep, machine)) share_processor(sweep);
      return true;
    }
  }
  return false;
}

}  // namespace tally::plan::detail
