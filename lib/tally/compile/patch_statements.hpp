#pragma once

#include <tally/compile/statements.hpp>

namespace tally::compile {

/// Prints the staged routine of a sweep in patches, as kernels/patch.hpp takes it.
class PatchStatements : public Statements {
 public:
  PatchStatements(plan::Plan const& plan, plan::Sweep const& sweep)
      : Statements(plan, sweep, sweep.elements, 'u'), offsets_(scratch_offsets(sweep)) {}

  /// The members that only such a Body has.
  std::string members() const;

 private:
  std::string form() const;
  std::string kept() const;
  std::string phase(int first, int end) const;
  std::string edge(int slot) const;
  std::string inside(plan::Instruction const& instruction) const;
  bool is_streamed(plan::Instruction const& load) const;
  std::string row_total(int slot) const;

  std::string place(int id) const override;
  std::string tile(int id) const override;
  std::string expression(int id) const override;
  std::string statement(int id) const override;

  std::vector<int> offsets_;
};

}  // namespace tally::compile
