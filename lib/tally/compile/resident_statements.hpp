#pragma once

#include <tally/compile/statements.hpp>

#include <fmt/core.h>

namespace tally::compile {

/// Prints a routine of a resident loop's stage (kernels/resident.hpp). Its thread's state is in
/// `held`, where each array has the tile `which`. Every thread runs the epilogue.
class ResidentStatements : public Statements {
 public:
  using Statements::Statements;

 private:
  std::string expression(int id) const override {
    if (routine_[id].code != plan::Code::kept) return Statements::expression(id);
    return fmt::format("held.k{}", routine_[id].slot);
  }

  std::string statement(int id) const override {
    plan::Instruction const& instruction = routine_[id];
    bool const is_epilogue = &routine_ == &sweep_.epilogue;
    switch (instruction.code) {
      case plan::Code::kept:
        return fmt::format("tile.fill({}, from(held.k{}[which]));", place(id), instruction.slot);
      case plan::Code::keep:
        return is_epilogue
                   ? fmt::format("held.k{} = {}(0, 0);", instruction.slot,
                                 lambda(instruction.operands[0]))
                   : fmt::format("tile.fill(held.k{}[which]{});", instruction.slot, terms(id));
      case plan::Code::stop:
        return fmt::format("held.stop = {}(0, 0);", lambda(instruction.operands[0]));
      default:
        return (is_epilogue && !instruction.has_value() ? "if (c.leads()) " : "") +
               Statements::statement(id);
    }
  }
};

}  // namespace tally::compile
