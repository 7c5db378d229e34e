// Turns a sweep's routines into a Script. All that the host can decide is decided here, so that the
// interpreter looks little up: a value becomes its Place, a total its word, and a constant part of
// the image. The uniform instructions of both routines make the prologue.

#include <tally/engine/gpu_interpreter/bytecode.hpp>
#include <tally/engine/interpret.hpp>
#include <tally/plan/registers.hpp>

#include <algorithm>
#include <utility>

namespace tally::engine {
namespace gpu {
namespace {

using kernels::Word;
using plan::Code;
using plan::none;

constexpr Index most_fast_scratch = 46 << 10;  ///< Bytes that Kokkos grants a team at level 0.
constexpr int unit = kernels::scratch_alignment(true);

/// For each instruction, the mask without which its value is not wanted: it leads only to one side
/// of a `where`. That is twice the mask's number, and one more for the false side.
std::vector<int> find_masks(plan::Routine const& routine) {
  std::vector<std::optional<int>> wanted(routine.size());
  std::vector<int> masks(routine.size(), none);
  for (auto id = std::ssize(routine); id-- > 0;) {
    plan::Instruction const& reader = routine[id];
    if (wanted[id].value_or(none) / 2 < id) masks[id] = wanted[id].value_or(none);
    bool const selects = reader.code == Code::apply && reader.operation == ops::Operation::where;
    for (int k = 0; k < std::ssize(reader.operands); ++k) {
      int const mask = selects && k > 0 ? 2 * reader.operands[0] + k - 1 : masks[id];
      auto& operand = wanted[reader.operands[k]];
      operand = operand.value_or(mask) == mask ? mask : none;
    }
  }
  return masks;
}

Action action_for(Code code, Bytecode const& op) {
  auto const by_size = [&](Action narrow, Action wide, Action other) {
    return op.size == 4 ? narrow : op.size == 8 ? wide : other;
  };
  auto const on_floats = [&](Action narrow, Action wide, Action other) {
    return is_float(type_of(op.storage)) ? by_size(narrow, wide, other) : other;
  };
  using enum Action;
  switch (code) {
    case Code::counter: return counter;
    case Code::turn: return turn;
    case Code::position: return position;
    case Code::uniform: return uniform;
    case Code::normal: return normal;
    case Code::load: return op.storage <= Storage::float64 ? by_size(load32, load64, load) : load;
    case Code::gather: return gather;
    case Code::total: return total;
    case Code::total_word: return total_word;
    case Code::store: return by_size(store32, store64, store8);
    case Code::scatter: return scatter;
    case Code::accumulate:
      return op.kind == static_cast<int>(kernels::Reduction::sum)
                 ? on_floats(sum32, sum64, accumulate)
                 : accumulate;
    case Code::bin: return bin;
    case Code::stop: return stop;
    case Code::fail: return fail;
    default: break;
  }
  switch (op.operation) {
    case ops::Operation::add: return on_floats(add32, add64, apply);
    case ops::Operation::subtract: return on_floats(subtract32, subtract64, apply);
    case ops::Operation::multiply: return on_floats(multiply32, multiply64, apply);
    case ops::Operation::bitwise_and: return op.size == 1 ? both : apply;
    case ops::Operation::where: return by_size(select, select, apply);
    default: return apply;
  }
}

class Assembler {
 public:
  Assembler(plan::Plan const& plan, plan::Sweep const& sweep)
      : plan_(plan),
        sweep_(sweep),
        tile_(sweep.tiling.packs * sweep.tiling.width),
        image_(tile_),
        script_{.own_bytes = static_cast<int>(plan::own_scratch(sweep))} {
    add(sweep.elements, elements);
    script_.guard = place(sweep.guard);
    for (int k = 0; k < std::ssize(sweep.tables); ++k) {
      plan::Table const& table = sweep.tables[k];
      code_[tables].push_back({.operands = {place(table.guard)},
                               .access = table.access,
                               .row = place(table.row),
                               .slot = k});
    }
    add(sweep.epilogue, epilogue);
    for (int first = 0; first < std::ssize(sweep.totals); first += code_[totals].back().value) {
      Bytecode& like = code_[totals].emplace_back(Bytecode{.access = none, .slot = first});
      like.value = plan::count_like(sweep, first);
      name_total(like);
    }
    link();
  }

  std::vector<Word> const& image() const { return image_; }
  Script const& script() const { return script_; }

 private:
  Place place(int id) const { return id == none ? none : places_[id]; }
  int image_bytes() const { return static_cast<int>(image_.size() * sizeof(Word)); }

  void add(plan::Routine const& routine, Part part) {
    std::vector<bool> const folded = plan::only_compared(routine);
    std::vector<int> const masks = find_masks(routine);
    plan::Registers const registers = plan::allocate_registers(routine, folded);
    std::vector<bool> is_read_by_tiles(routine.size());
    for (plan::Instruction const& reader : routine) {
      for (int const operand : reader.operands)
        is_read_by_tiles[operand] = is_read_by_tiles[operand] || !reader.is_uniform;
    }
    places_.assign(routine.size(), none);
    int last_mask = none;
    std::size_t skip = 0;  // Instructions in a row that have one mask are skipped together.
    for (int id = 0; id < std::ssize(routine); ++id) {
      if (folded[id]) continue;
      plan::Instruction const& instruction = routine[id];
      Bytecode op = encode(routine, instruction, folded);
      if (instruction.is_uniform) {
        places_[id] = add_uniform(instruction, op, is_read_by_tiles[id] ? tile_ : 1);
        continue;
      }
      if (instruction.has_value()) {
        Index const offset = registers.offset(instruction.type, id) * tile_;
        op.result = places_[id] =
            static_cast<Place>(plan::totals_scratch(sweep_) + offset) | own_bit;
      }
      std::vector<Bytecode>& code = code_[part];
      int const mask = instruction.guard != none ? 2 * instruction.guard : masks[id];
      if (mask != std::exchange(last_mask, mask) && mask != none) {
        skip = code.size();
        code.push_back({Action::skip, none, {places_[mask / 2]}, none, none, 0, mask % 2});
      }
      if (mask != none) code[skip].slot += sizeof(Bytecode);
      code.push_back(op);
    }
  }

  /// Makes room in the image for so many copies of its value. A constant needs no code.
  Place add_uniform(plan::Instruction const& instruction, Bytecode op, int copies) {
    op.result = spare;
    op.home = image_bytes();
    op.words = std::max(op.size * copies, unit) / sizeof(Word);
    image_.resize(image_.size() + op.words);
    if (instruction.code != Code::literal && instruction.code != Code::argument) {
      code_[prologue].push_back(op);
      return op.home;
    }
    Word const bits =
        (instruction.code == Code::literal ? instruction.value : sweep_.constants[op.slot]).bits;
    auto const bytes = std::as_writable_bytes(std::span(image_).last(op.words));
    for (std::size_t at = 0; at < bytes.size(); at += op.size)
      std::memcpy(&bytes[at], &bits, op.size);
    return op.home;
  }

  void name_total(Bytecode& op) const {
    plan::Total const& total = sweep_.totals[op.slot];
    op.storage = storage_of(total.type);
    op.kind = static_cast<std::uint8_t>(total.reducer);
    op.slot = total.word;
  }

  Bytecode encode(plan::Routine const& routine, plan::Instruction const& instruction,
                  std::vector<bool> const& folded) const {
    std::vector<int> const& operands = instruction.operands;
    Code const code = instruction.code;
    Bytecode op{
        .operands = {none, none, none},
        .access = instruction.has_access() ? instruction.slot : none,
        .row = place(instruction.row),
        .slot = instruction.slot,
        .value = static_cast<int>(instruction.value.bits),
        .operation = instruction.operation,
        .storage = storage_of((operands.empty() ? instruction : routine[operands.back()]).type),
        .size = static_cast<std::uint8_t>(size_of(instruction.type))};
    if (code == Code::load || code == Code::gather) {
      op.storage = plan_.buffers[sweep_.accesses[op.slot].buffer].storage;
      op.kind = sweep_.accesses[op.slot].overhangs ? 1 : 0;
    } else if (code == Code::total || code == Code::total_word || code == Code::accumulate) {
      name_total(op);
    } else if (code == Code::bin) {
      op.kind = static_cast<std::uint8_t>(routine[operands[0]].type);
    }
    op.action = action_for(code, op);
    for (int k = 0; k < std::ssize(operands); ++k) op.operands[k] = place(operands[k]);
    for (int k = 0; k < std::ssize(operands); ++k) {
      if (!folded[operands[k]]) continue;
      op.action = Action::test;
      op.kind = sides_that_pass(op.operation, k);
      op.access = routine[operands[k]].slot;
      op.operands[0] = op.operands[1 - k];
    }
    return op;
  }

  /// Appends the code to the image, once it is known where the accesses will lie.
  void link() {
    script_.starts[0] = image_bytes();
    for (int part = 0; part < parts; ++part) {
      script_.starts[part + 1] =
          script_.starts[part] + static_cast<int>(code_[part].size() * sizeof(Bytecode));
    }
    auto const place_of_access = [&](std::size_t number) {
      return script_.starts[parts] + static_cast<int>(number * sizeof(kernels::Access));
    };
    for (std::vector<Bytecode>& part : code_) {
      for (Bytecode& op : part) {
        if (op.access != none) op.access = place_of_access(op.access);
        auto const words = std::bit_cast<std::array<Word, sizeof(op) / sizeof(Word)>>(op);
        image_.insert(image_.end(), words.begin(), words.end());
      }
    }
    script_.shared_bytes = place_of_access(sweep_.accesses.size());
  }

  plan::Plan const& plan_;
  plan::Sweep const& sweep_;
  int tile_;  ///< Its elements.
  std::vector<Word> image_;
  Script script_;
  std::vector<Bytecode> code_[parts];
  std::vector<Place> places_;  ///< Of the values of the routine in hand.
};

}  // namespace
}  // namespace gpu

Launcher interpret(Device const& device, plan::Plan const& plan, plan::Sweep const& sweep,
                   BoundSweep& bound, int processors, kernels::Workspace const& workspace) {
  constexpr Index word = sizeof(kernels::Word);
  gpu::Assembler const assembler(plan, sweep);
  gpu::Script script = assembler.script();
  plan::Tiling const& tiling = sweep.tiling;
  kernels::Policy& policy = bound.geometry.policy;
  policy.scratch += (script.shared_bytes + Index{script.own_bytes} * tiling.threads) / word;
  script.is_on_chip = policy.scratch * word <= gpu::most_fast_scratch;
  policy.scratch_level = script.is_on_chip ? 0 : 1;
  // A team takes long to start, so those that fit the device take all the jobs in turn.
  if (!bound.geometry.merging.posts)
    policy.league = std::min(policy.league, processors * tiling.teams_per_processor);

  Uploads uploads(device);
  script.image = uploads(assembler.image());
  script.operands = bound.uploaded;
  auto* const queue = sweep.across ? gpu::interpret_across : gpu::interpret_along;
  return [&device, &bound, &workspace, queue, script, uploads](kernels::Moment const& moment) {
    queue(device.space(), bound.label, {bound.geometry, workspace, moment}, script);
    device.allow_early_start();
  };
}

}  // namespace tally::engine
