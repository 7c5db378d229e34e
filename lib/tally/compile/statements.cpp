// A routine becomes calls to the templates of kernels/, each on a whole tile. A row mean that is
// recorded is `load` and `accumulate<Sum<T>>` in the Body's `apply`, and in its `finish`,
// `Sum<T>::finish`, a division and a `store` to the history's row. An expression that one statement
// alone needs is folded into that statement's lambda; any other value gets a tile of its own. No
// size or parameter is printed, so that the source, and with it the cached code, serves all sizes
// of one kind.

#include <tally/compile/statements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tally::compile {
namespace {

using plan::Code;
using plan::Instruction;
using plan::none;

std::string storage_name(Storage storage) {
  switch (storage) {
    case Storage::boolean: return "bool";
    case Storage::float16: return "Half";
    case Storage::float32: return "float";
    case Storage::float64: return "double";
    default: return fmt::format("std::{}_t", name_of(storage));
  }
}

char const* stride_name(plan::Access const& access) {
  return access.strides.back() == 0 ? "zero" : access.strides.back() == 1 ? "unit" : "any";
}

/// Whether an instruction can be written as an expression for one element.
bool is_expression(Code code) {
  return code == Code::apply || code == Code::position || code == Code::gather ||
         code == Code::total || code == Code::total_word || code == Code::row_total ||
         code == Code::inside;
}

/// Whether an operation is faster on a whole tile: see kernels/quotients.hpp for a GPU, and
/// ops/shortcuts.hpp and `is_run` for a CPU.
bool is_tilewise(Instruction const& instruction, bool gpu) {
  if (instruction.code == Code::gather) return !gpu && !instruction.is_per_row;
  if (instruction.code != Code::apply || (!gpu && instruction.is_per_row)) return false;
  if (!gpu) return ops::has_shortcut(instruction.operation, instruction.type);
  return instruction.type == Type::float32 && (instruction.operation == ops::Operation::divide ||
                                               instruction.operation == ops::Operation::sqrt);
}

/// Whether a GPU's code for an operation may branch, for its rare cases.
bool branches(Instruction const& instruction) {
  return instruction.code == Code::apply && !instruction.is_uniform &&
         !is_tilewise(instruction, true) &&
         ops::signature(instruction.operation).cost >= ops::signature(ops::Operation::divide).cost;
}

/// Where a table lies does not depend on the number of processors.
std::vector<kernels::Table> placed_tables(plan::Sweep const& sweep) {
  std::vector<kernels::Table> tables = kernel_tables(sweep);
  choose_geometry(demand_of(sweep, 1, tables));
  return tables;
}

/// Whether tiles use a uniform value that takes work to compute.
bool is_read_by_tiles(plan::Routine const& routine, int id) {
  return routine[id].code == Code::apply &&
         std::any_of(routine.begin() + id, routine.end(), [&](Instruction const& reader) {
           return !reader.is_uniform &&
                  std::count(reader.operands.begin(), reader.operands.end(), id) > 0;
         });
}

/// Expressions that only one statement needs. On a CPU they stay out of stores and reductions,
/// which are then calls to shared code. What only rare tables need is folded into each.
std::vector<bool> find_folded(plan::Sweep const& sweep, plan::Routine const& routine, bool gpu) {
  constexpr int several = -2;
  int const rare = static_cast<int>(routine.size());  // Stands for all terms of rare tables.
  std::vector<int> statement(routine.size(), none);
  std::vector<bool> folded(routine.size());
  for (int k = static_cast<int>(routine.size()) - 1; k >= 0; --k) {
    folded[k] =
        !routine[k].is_uniform && is_expression(routine[k].code) && !is_tilewise(routine[k], gpu) &&
        statement[k] >= 0 &&
        (statement[k] == rare ||
         ((gpu || routine[statement[k]].has_value() || routine[statement[k]].code == Code::keep) &&
          routine[k].is_per_row == routine[statement[k]].is_per_row));
    bool const is_rare = routine[k].code == Code::bin && sweep.tables[routine[k].slot].is_rare;
    for (int const operand : routine[k].operands) {
      int const own = folded[k]                                      ? statement[k]
                      : is_rare && operand != routine[k].operands[0] ? rare
                                                                     : k;
      // These take a whole tile of their operands.
      bool const is_shared = routine[k].code == Code::beside || routine[k].code == Code::publish ||
                             is_tilewise(routine[k], gpu);
      statement[operand] =
          !is_shared && (statement[operand] == none || statement[operand] == own) ? own : several;
    }
  }
  return folded;
}

}  // namespace

std::string type_name(Type type) { return storage_name(storage_of(type)); }

std::string access_name(int slot) {
  return fmt::format("a.{}accesses[{}]", slot < closure_operands ? "" : "all.", slot);
}

std::string reducer_name(plan::Total const& total) {
#define TALLY_ROW(name, ...) #__VA_ARGS__,
  constexpr char const* reducers[] = {TALLY_REDUCTIONS(TALLY_ROW)};
#undef TALLY_ROW
  std::string name = reducers[static_cast<int>(total.reducer)];
  auto const argument = name.find("<T");
  return argument == name.npos ? name : name.replace(argument + 1, 1, type_name(total.type));
}

std::string total_name(plan::Sweep const& sweep, int slot) {
  int first = slot;
  while (first > 0 && plan::count_like(sweep, first - 1) > 1) --first;
  return fmt::format("t{}.states[{}]", first, slot - first);
}

Statements::Statements(plan::Plan const& plan, plan::Sweep const& sweep,
                       plan::Routine const& routine, char prefix)
    : plan_(plan),
      sweep_(sweep),
      routine_(routine),
      prefix_(prefix),
      folded_(find_folded(sweep, routine, plan.options.machine.gpu)),
      registers_(plan::allocate_registers(routine, folded_)) {}

std::string Statements::place(int id) const {
  return fmt::format("{}_{}", name_of(routine_[id].type), registers_.of[id]);
}

std::string Statements::value(int id) const {
  if (routine_[id].code == Code::literal) return expression(id);
  if (routine_[id].is_uniform) return fmt::format("{}{}", prefix_, id);
  if (routine_[id].code == Code::beside) return place(id) + "(p, k)";
  if (folded_[id]) return fmt::format("v{}", id);
  std::string const element = place(id) + (routine_[id].is_per_row ? "[p][0]" : "[p][k]");
  // GCC vectorises no selection by a bool that it loads, unless it loads that as a byte.
  return routine_[id].type == Type::boolean && !plan_.options.machine.gpu ? "widen(" + element + ")"
                                                                          : element;
}

std::string Statements::stored_type(Instruction const& instruction) const {
  return storage_name(plan_.buffers[sweep_.accesses[instruction.slot].buffer].storage);
}

std::string Statements::expression(int id) const {
  Instruction const& instruction = routine_[id];
  int const slot = instruction.slot;
  std::string const type = type_name(instruction.type);
  switch (instruction.code) {
    case Code::literal:
      return fmt::format("from_bits<{}>(Word{{{:#x}}})", type, instruction.value.bits);
    case Code::argument:
      return fmt::format("from_bits<{}>(a.{}constants[{}])", type,
                         slot < closure_operands ? "" : "all.", slot);
    case Code::counter: return "c.counter";
    case Code::turn: return "c.turn";
    case Code::total:
      return fmt::format("{}::finish({}[k])", reducer_name(sweep_.totals[slot]), total(slot));
    case Code::total_word:
      return fmt::format("word_of<{}>({}[k], {})", reducer_name(sweep_.totals[slot]), total(slot),
                         instruction.value.as<int>());
    case Code::position:
      return instruction.is_uniform
                 ? access_name(slot) + ".offset"
                 : fmt::format("position<Stride::{}>({}, {}, p, k)",
                               stride_name(sweep_.accesses[slot]), tile(id), access_name(slot));
    case Code::uniform:
    case Code::normal:
      return fmt::format("random_at<{}, {}>({{{}, {}, {}}}, {}.offset)", type,
                         instruction.code == Code::normal, value(instruction.operands[0]),
                         value(instruction.operands[1]), instruction.value.as<int>(),
                         access_name(slot));
    case Code::load:
    case Code::gather:
      return fmt::format("gather<{}>({}, {}, {})", stored_type(instruction), access_name(slot),
                         value_or(instruction.row, "0"),
                         instruction.code == Code::load ? access_name(slot) + ".offset"
                                                        : value(instruction.operands[0]));
    default: break;
  }
  std::string operands;
  for (int const operand : instruction.operands)
    operands += (operands.empty() ? "" : ", ") + value(operand);
  return fmt::format("ops::{}({})", ops::signature(instruction.operation).name, operands);
}

void Statements::collect_folded(int id, std::set<int>& folded) const {
  for (int const operand : routine_[id].operands) {
    if (folded_[operand] && folded.insert(operand).second) collect_folded(operand, folded);
  }
}

/// A function of an element that gives a value, or if it `defines` the value, computes it.
std::string Statements::lambda(int id, bool defines) const {
  std::string const type = type_name(routine_[id].type);
  if (routine_[id].is_uniform) return fmt::format("Same<{}>{{{}}}", type, value(id));
  if (routine_[id].code == Code::beside) return place(id);
  if (!defines && !folded_[id]) return fmt::format("from({})", place(id));
  std::set<int> folded;
  collect_folded(id, folded);
  std::string text = "[&](int p, int k) TALLY_INLINED {";
  for (int const part : folded)
    text += fmt::format("\n      auto const v{} = {};", part, expression(part));
  return text + fmt::format("{}return {}; }}", folded.empty() ? " " : "\n      ", expression(id));
}

/// The template arguments and leading arguments of a load or a store.
std::string Statements::memory_arguments(int id) const {
  Instruction const& instruction = routine_[id];
  plan::Access const& access = sweep_.accesses[instruction.slot];
  plan::Buffer const& buffer = plan_.buffers[access.buffer];
  // Only in patches does it pay to compile for the alignment of the rows.
  auto const is_aligned = [&](Index elements) {
    return sweep_.patches ? elements * size_of(buffer.storage) % 16 == 0 : elements == 0;
  };
  bool const starts_aligned =
      buffer.role != plan::Role::external && is_aligned(access.offset) &&
      std::all_of(access.strides.begin(), access.strides.end() - 1, is_aligned) &&
      (instruction.row == none || buffer.role == plan::Role::state);
  char const* const kind =
      starts_aligned && access.strides.back() == 1 ? "aligned" : stride_name(access);
  return fmt::format("<{}, Stride::{}{}>({}, {}, {}", stored_type(instruction), kind,
                     instruction.streams ? ", true" : "", tile(id), access_name(instruction.slot),
                     value_or(instruction.row, "0"));
}

std::string Statements::terms(int id) const {
  std::string text;
  for (int const operand : routine_[id].operands) text += ", " + lambda(operand);
  return text;
}

/// On a GPU, the loads of a row's few components share one address, and may share an instruction.
std::optional<std::string> Statements::component_load(int id) const {
  constexpr Index most_components = 32;
  Instruction const& load = routine_[id];
  plan::Access const& own = sweep_.accesses[load.slot];
  plan::Buffer const& buffer = plan_.buffers[own.buffer];
  if (!plan_.options.machine.gpu || own.overhangs || own.strides.back() == 1) return std::nullopt;
  int first = load.slot;
  int siblings = 0;
  for (int slot = 0; slot < std::ssize(sweep_.accesses); ++slot) {
    plan::Access const& other = sweep_.accesses[slot];
    if (other.buffer != own.buffer || other.strides != own.strides || other.overhangs ||
        std::abs(other.offset - own.offset) >= most_components)
      continue;
    ++siblings;
    if (other.offset < sweep_.accesses[first].offset) first = slot;
  }
  if (siblings == 1) return std::nullopt;

  Index const size = size_of(buffer.storage), start = sweep_.accesses[first].offset;
  bool const rows_are_aligned =
      buffer.role != plan::Role::external && (load.row == none || buffer.role == plan::Role::state);
  Index bits = rows_are_aligned ? 16 | start * size | buffer.size * size : size;
  for (Index const stride : own.strides) bits |= stride * size;
  return fmt::format("load_component<{}, {}, {}, {}>({}, {}, {}, {});", stored_type(load),
                     own.strides.back() <= most_components ? own.strides.back() : -1, bits & -bits,
                     own.offset - start, tile(id), access_name(first), value_or(load.row, "0"),
                     place(id));
}

std::string Statements::statement(int id) const {
  Instruction const& instruction = routine_[id];
  if (is_tilewise(instruction, plan_.options.machine.gpu)) {
    if (instruction.code == Code::gather) {
      return fmt::format("gather<{}>({}, {}, {}, {}{});", stored_type(instruction), tile(id),
                         access_name(instruction.slot), value_or(instruction.row, "0"), place(id),
                         terms(id));
    }
    std::string const function = !plan_.options.machine.gpu
                                     ? fmt::format("evaluate<ops::Operation::{}>",
                                                   ops::signature(instruction.operation).name)
                                 : instruction.operands.size() == 2 ? "divide"
                                                                    : "square_root";
    return fmt::format("{}({}, {}{});", function, tile(id), place(id), terms(id));
  }
  if (is_expression(instruction.code))
    return fmt::format("{}.fill({}, {});", tile(id), place(id), lambda(id, true));
  int const slot = instruction.slot;
  std::string const terms = this->terms(id);
  switch (instruction.code) {
    case Code::load:
      if (auto const joined = component_load(id)) return *joined;
      return fmt::format("load{}{}, {});", sweep_.accesses[slot].overhangs ? "_clamped" : "",
                         memory_arguments(id), place(id));
    case Code::uniform:
    case Code::normal:
      return fmt::format("draw<{}, {}>({}, {}, {{{}, {}, {}}}, {});", type_name(instruction.type),
                         instruction.code == Code::normal, tile(id), access_name(slot),
                         value(instruction.operands[0]), value(instruction.operands[1]),
                         instruction.value.as<int>(), place(id));
    case Code::store: return fmt::format("store{}{});", memory_arguments(id), terms);
    case Code::scatter:
      return fmt::format("scatter<{}>({}, {}{});", stored_type(instruction), tile(id),
                         access_name(slot), terms);
    case Code::accumulate:
      return fmt::format("accumulate<{}>(tile, {}{});", reducer_name(sweep_.totals[slot]),
                         total(slot), terms);
    case Code::stop: return fmt::format("c.stop({}(0, 0));", lambda(instruction.operands[0]));
    case Code::fail:
      return fmt::format("c.fail({}(0, 0), {});", lambda(instruction.operands[0]), slot);
    default: break;
  }
  switch (sweep_.tables[slot].binning) {
    case graph::Binning::count:
      return fmt::format("add_counts(c, tile, a.tables[{}]{});", slot, terms);
    case graph::Binning::weights:
      return fmt::format("add_weights(c, tile, a.tables[{}]{});", slot, terms);
    case graph::Binning::pairs:
      return fmt::format(
          "add_pairs<fills_warps>(c, tile, known<Placement::device, false, false>(a.tables[{0}]), "
          "s{0}{1});",
          slot, terms);
    default: {
      kernels::Table const table = placed_tables(sweep_)[slot];
      return fmt::format(
          "add_integers(c, tile, known<Placement::{0}, {1}, {2}>(a.tables[{3}]), s{3}{4});",
          table.placement == kernels::Placement::staged ? "staged" : "device", table.greatest,
          table.is_rare, slot, terms);
    }
  }
}

std::string Statements::uniforms(bool are_members) const {
  std::string text;
  for (int id = 0; id < std::ssize(routine_); ++id) {
    if (!routine_[id].is_uniform || routine_[id].code == Code::literal) continue;
    // CUDA's front end follows local variables' initialisers along every path, which takes
    // exponential time in a chain of selections. It does not follow assignments.
    bool const assigns =
        !are_members && plan_.options.machine.gpu && routine_[id].code == Code::apply;
    text += fmt::format(
        "{}{} {} {} = {};\n", are_members ? "  " : "    ", type_name(routine_[id].type),
        assigns ? value(id) + ';' : "const", value(id),
        is_read_by_tiles(routine_, id) ? "kernels::detail::settle(" + expression(id) + ")"
                                       : expression(id));
  }
  return text;
}

std::string Statements::tiled() const {
  std::string text;
  for (std::size_t type = 0; type < registers_.counts.size(); ++type) {
    for (int k = 0; k < registers_.counts[type]; ++k) {
      text += fmt::format("    Values<{}, Tile> {}_{};\n", type_name(static_cast<Type>(type)),
                          name_of(static_cast<Type>(type)), k);
    }
  }
  // The compiler would put off each load to just before its use, past the branches of other
  // elements.
  bool holds_loads = plan_.options.machine.gpu && std::ranges::any_of(routine_, branches);
  std::string holds;
  for (int id = 0; id < std::ssize(routine_); ++id) {
    if (routine_[id].is_uniform || folded_[id]) continue;
    int const guard = routine_[id].guard;
    holds_loads = holds_loads && routine_[id].code == Code::load;
    if (!holds_loads) text += std::exchange(holds, "");
    if (holds_loads && guard == none) holds += fmt::format("    hold(tile, {});\n", place(id));
    text +=
        fmt::format("    {}{}\n", guard == none ? "" : "if (" + value(guard) + ") ", statement(id));
  }
  return text;
}

}  // namespace tally::compile
