#include <tally/plan/registers.hpp>

#include <algorithm>

namespace tally::plan {

Index Registers::bytes() const {
  Index sum = 0;
  for (std::size_t k = 0; k < counts.size(); ++k) sum += counts[k] * size_of(static_cast<Type>(k));
  return sum;
}

Registers allocate_registers(Routine const& routine, std::vector<bool> const& folded) {
  int const count = static_cast<int>(routine.size());
  auto const is_folded = [&](int k) { return !folded.empty() && folded[k]; };
  std::vector<int> last_read(count, none);
  for (int k = count - 1; k >= 0; --k) {
    int const when = is_folded(k) ? last_read[k] : k;
    for (int const operand : routine[k].operands)
      last_read[operand] = std::max(last_read[operand], when);
  }

  Registers registers{std::vector<int>(count, none)};
  std::array<std::vector<int>, 5> free;
  std::vector<std::vector<int>> dying(count);
  for (int k = 0; k < count; ++k) {
    // Elementwise work may overwrite its own operand.
    for (int const dead : dying[k])
      free[static_cast<int>(routine[dead].type)].push_back(registers.of[dead]);
    if (routine[k].is_uniform || !routine[k].has_value() || is_folded(k)) continue;
    auto const type = static_cast<int>(routine[k].type);
    if (free[type].empty()) free[type].push_back(registers.counts[type]++);
    registers.of[k] = free[type].back();
    free[type].pop_back();
    if (last_read[k] != none) dying[last_read[k]].push_back(k);
  }
  return registers;
}

std::array<Registers, 2> allocate_registers(Sweep const& sweep) {
  std::array both{allocate_registers(sweep.elements), allocate_registers(sweep.epilogue)};
  if (sweep.kept == 0 && !sweep.across) return both;
  for (std::size_t type = 0; type < both[0].counts.size(); ++type) {
    both[0].counts[type] = both[1].counts[type] =
        std::max(both[0].counts[type], both[1].counts[type]);
  }
  return both;
}

}  // namespace tally::plan
