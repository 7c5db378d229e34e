#include <tally/plan/registers.hpp>

#include <algorithm>

namespace tally::plan {

Index Registers::bytes() const {
  Index sum = 0;
  for (std::size_t k = 0; k < counts.size(); ++k) sum += counts[k] * size_of(static_cast<Type>(k));
  return sum;
}

Index Registers::offset(Type type, int instruction) const {
  Index sum = of[instruction] * size_of(type);
  for (int k = 0; k < static_cast<int>(type); ++k) sum += counts[k] * size_of(static_cast<Type>(k));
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

std::vector<bool> only_compared(Routine const& routine) {
  std::vector<bool> found;
  for (Instruction const& instruction : routine) {
    found.push_back(instruction.code == Code::position && !instruction.is_uniform);
    std::vector<int> const& operands = instruction.operands;
    bool const tests = instruction.code == Code::apply &&
                       instruction.operation >= ops::Operation::less &&
                       instruction.operation <= ops::Operation::not_equal &&
                       (routine[operands[0]].is_uniform || routine[operands[1]].is_uniform);
    for (int const operand : operands) found[operand] = found[operand] && tests;
  }
  return found;
}

Index totals_scratch(Sweep const& sweep) {
  Index const words =
      Index{sweep.words()} * (sweep.across ? kernels::gpu_interpreter_tiling.width : 1);
  return (words + words % 2) * Index{sizeof(kernels::Word)};
}

Index own_scratch(Sweep const& sweep) {
  Index most = 0;
  for (Routine const* routine : {&sweep.elements, &sweep.epilogue})
    most = std::max(most, allocate_registers(*routine, only_compared(*routine)).bytes());
  // An odd number of 16-byte units keeps neighbouring threads out of one another's banks.
  return (totals_scratch(sweep) +
          most * kernels::gpu_interpreter_tiling.packs * kernels::gpu_interpreter_tiling.width) |
         16;
}

}  // namespace tally::plan
