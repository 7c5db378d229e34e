#pragma once

#include <tally/plan/registers.hpp>

#include <set>
#include <string>

namespace tally::compile {

/// Accesses and constants that fit in a kernel's closure. Any more are read from device memory.
inline constexpr int closure_operands = 32;

std::string access_name(int slot);
std::string reducer_name(plan::Total const& total);

/// Prints a routine as C++. Each statement works on a whole tile, and takes the elementwise work
/// that it alone needs as a lambda.
class Statements {
 public:
  /// Uniform values are named by `prefix` and their number.
  Statements(plan::Plan const& plan, plan::Sweep const& sweep, plan::Routine const& routine,
             char prefix);

  /// Definitions of the uniform values, as members or as local variables.
  std::string uniforms(std::string_view indent) const;
  /// All the rest, given a `tile`.
  std::string tiled() const;
  /// Of the tiles that those keep, for each element.
  Index kept_bytes() const { return registers_.bytes(); }

  std::string value_or(int id, std::string_view otherwise) const {
    return id == plan::none ? std::string(otherwise) : value(id);
  }

 private:
  std::string value(int id) const;
  std::string place(int id) const;
  std::string total(int slot) const;
  std::string expression(int id) const;
  std::string lambda(int id, bool defines = false) const;
  void collect_folded(int id, std::set<int>& folded) const;
  std::string memory_arguments(plan::Instruction const& instruction) const;
  std::string stored_type(plan::Instruction const& instruction) const;
  std::string statement(int id) const;

  plan::Plan const& plan_;
  plan::Sweep const& sweep_;
  plan::Routine const& routine_;
  char prefix_;
  std::vector<bool> folded_;
  plan::Registers registers_;
};

}  // namespace tally::compile
