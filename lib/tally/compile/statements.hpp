#pragma once

#include <tally/plan/registers.hpp>

#include <optional>
#include <set>
#include <string>

namespace tally::compile {

using kernels::closure_operands;

std::string type_name(Type type);
std::string access_name(int slot);
std::string reducer_name(plan::Total const& total);
std::string total_name(plan::Sweep const& sweep, int slot);

/// Prints a routine as C++. Each statement works on a whole tile, and takes the elementwise work
/// that it alone needs as a lambda.
class Statements {
 public:
  /// Uniform values are named by `prefix` and their number.
  Statements(plan::Plan const& plan, plan::Sweep const& sweep, plan::Routine const& routine,
             char prefix);
  virtual ~Statements() = default;

  /// Definitions of the uniform values.
  std::string members() const { return uniforms(true); }
  std::string locals() const { return uniforms(false); }
  /// All the rest, given a `tile`.
  std::string tiled() const;
  /// Of the tiles that those keep, for each element.
  Index kept_bytes() const { return registers_.bytes(); }

  std::string value_or(int id, std::string_view otherwise) const {
    return id == plan::none ? std::string(otherwise) : value(id);
  }

 protected:
  /// The variable that holds a value, and the tile that an instruction works on.
  virtual std::string place(int id) const;
  virtual std::string tile(int /*id*/) const { return "tile"; }
  virtual std::string expression(int id) const;
  virtual std::string statement(int id) const;

  std::string value(int id) const;
  std::string lambda(int id, bool defines = false) const;
  bool is_folded(int id) const { return folded_[id]; }
  std::string total(int slot) const { return total_name(sweep_, slot); }
  /// An instruction's operands as functions of an element, each after a comma.
  std::string terms(int id) const;
  std::string memory_arguments(int id) const;

  plan::Plan const& plan_;
  plan::Sweep const& sweep_;
  plan::Routine const& routine_;

 private:
  std::string uniforms(bool are_members) const;
  void collect_folded(int id, std::set<int>& folded) const;
  std::optional<std::string> component_load(int id) const;
  std::string stored_type(plan::Instruction const& instruction) const;

  char prefix_;
  std::vector<bool> folded_;
  plan::Registers registers_;
};

}  // namespace tally::compile
