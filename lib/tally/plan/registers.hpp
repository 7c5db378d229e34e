#pragma once

// Gives the values of a routine places to live, reusing each as soon as its last reader is done.

#include <tally/plan/plan.hpp>

namespace tally::plan {

struct Registers {
  /// For each instruction, its register among those of its Type; `none` if it is uniform, has no
  /// value or is folded into its reader.
  std::vector<int> of;
  std::array<int, 5> counts{};  ///< By Type.

  /// For one element of every register.
  Index bytes() const;
  /// Those of them that come before an instruction's register, if they lie in order of type.
  Index offset(Type type, int instruction) const;
};

/// An instruction that is `folded` is evaluated as part of its one reader.
Registers allocate_registers(Routine const& routine, std::vector<bool> const& folded = {});

/// The positions that are only compared with uniform values, which an interpreter need not make.
std::vector<bool> only_compared(Routine const& routine);

/// A GPU's interpreter keeps in team scratch a thread's totals, and after those its registers.
/// These are the bytes of the former, and of both.
Index totals_scratch(Sweep const& sweep);
Index own_scratch(Sweep const& sweep);

}  // namespace tally::plan
