// Decides all that it can before the run: each instruction's action, its pattern and its memory.

#include <tally/engine/cpu_interpreter/program.hpp>

#include <tally/engine/position_test.hpp>
#include <tally/plan/registers.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tally::engine::cpu {
namespace {

using plan::Code;
using plan::Instruction;

template <class T>
void set(Step const& step, Frame& frame) {
  *frame.result<T>(step, true) = from_bits<Lane<T>>(step.value);
}

template <Index kernels::Instant::*Member>
void tell(Step const& step, Frame& frame) {
  *frame.result<Index>(step, true) = frame.instant->*Member;
}

void stop(Step const& step, Frame& frame) {
  frame.instant->stop(frame.first<std::int32_t>(step.operands[0]));
}

void fail(Step const& step, Frame& frame) {
  frame.instant->fail(frame.first<bool>(step.operands[0]), step.slot);
}

/// `Term` is a bool where it counts. The step's value is the table's length.
template <class Key, class Term, bool Greatest = false>
void bin(Step const& step, Frame& frame) {
  Key const* const keys = frame.whole<Key>(step.operands[0], 0);
  auto const* const terms = ops::is_bool<Term> ? nullptr : frame.whole<Term>(step.operands[1], 1);
  using Total = kernels::Wide<Term>;
  auto* const table = reinterpret_cast<Total*>(frame.tables[step.slot]);
  Word const length = step.value;
  for (int k = 0, count = frame.count; k < count; ++k) {
    if (static_cast<Word>(Index{keys[k]}) >= length) continue;
    Total const term = ops::is_bool<Term> ? 1 : terms[k];
    table[keys[k]] = Greatest ? ops::maximum(table[keys[k]], term) : ops::add(table[keys[k]], term);
  }
}

template <class Key>
Action bin_for(graph::Binning binning, Type term) {
  switch (binning) {
    case graph::Binning::count: return bin<Key, bool>;
    case graph::Binning::weights: return term == Type::float32 ? bin<Key, float> : bin<Key, double>;
    case graph::Binning::greatest: return bin<Key, Index, true>;
    default: return bin<Key, Index>;
  }
}

int volume_of(Sides const& sides) {
  return std::accumulate(sides.begin(), sides.end(), 1, std::multiplies{});
}

int padded(int count) { return (count + group - 1) & -group; }

Pattern pattern_of(kernels::Access const& access, Sides const& sides) {
  Pattern pattern{&access, {0}};
  for (int axis = max_rank - 1; axis >= 0; --axis) {
    if (sides[axis] == 1) continue;
    auto const inner = static_cast<int>(pattern.offsets.size());
    if (inner == 1) pattern.stride = access.strides[axis];
    if (pattern.run == inner && access.strides[axis] == pattern.stride * inner)
      pattern.run *= sides[axis];
    for (int k = inner; k < inner * sides[axis]; ++k)
      pattern.offsets.push_back(pattern.offsets[k - inner] + access.strides[axis]);
  }
  pattern.lowest = std::ranges::min(pattern.offsets);
  pattern.highest = std::ranges::max(pattern.offsets);
  pattern.offsets.resize(padded(volume_of(sides)));
  return pattern;
}

/// Adds one routine to a program.
class Assembler {
 public:
  Assembler(plan::Plan const& plan, plan::Sweep const& sweep, BoundSweep const& bound,
            plan::Routine const& routine, Sides const& sides, Program& program)
      : plan_(plan),
        sweep_(sweep),
        bound_(bound),
        routine_(routine),
        sides_(sides),
        program_(program),
        first_(std::exchange(program.values, program.values + static_cast<int>(routine.size()))),
        last_read_(routine.size(), none),
        is_fixed_(routine.size()),
        is_folded_(plan::only_compared(routine)) {
    for (int id = 0; id < std::ssize(routine); ++id) {
      is_fixed_[id] = is_fixed(routine[id]);
      for (int const operand : routine[id].operands) last_read_[operand] = id;
    }
  }

  void assemble(std::vector<Step>& steps) {
    std::array<std::vector<int>, 5> free;  // Blocks of memory, by type.
    std::vector<int> places(routine_.size());
    for (int id = 0; id < std::ssize(routine_); ++id) {
      if (is_folded_[id]) continue;
      Instruction const& instruction = routine_[id];
      // An action may overwrite its own operand, since it goes through both in step.
      for (int const operand : std::set(instruction.operands.begin(), instruction.operands.end())) {
        if (last_read_[operand] == id && !is_fixed_[operand] && !is_folded_[operand])
          free[static_cast<int>(routine_[operand].type)].push_back(places[operand]);
      }
      Step step = encode(id);
      if (instruction.has_value()) {
        auto& alike = free[static_cast<int>(instruction.type)];
        step.block_place = step.group_place = take(group, instruction.type);
        if (!is_fixed_[id] && !alike.empty()) {
          step.block_place = alike.back();
          alike.pop_back();
        } else if (!instruction.is_uniform) {
          step.block_place = take(padded(volume_of(sides_)) + group, instruction.type);
        }
        places[id] = step.block_place;
      }
      (instruction.is_uniform ? program_.uniforms
       : is_fixed_[id]        ? program_.fixed
                              : steps)
          .push_back(step);
      if (instruction.is_uniform && is_read_by_blocks(id)) {
        program_.uniforms.push_back({broadcast_for(instruction.type),
                                     step.id,
                                     none,
                                     none,
                                     {},
                                     0,
                                     0,
                                     step.group_place,
                                     step.group_place});
      }
    }
  }

 private:
  int take(int elements, Type type) {
    return std::exchange(program_.bytes,
                         program_.bytes + elements * static_cast<int>(size_of(type)));
  }

  bool is_single(Instruction const& instruction) const {
    return instruction.is_uniform || volume_of(sides_) == 1;
  }

  bool is_read_by_blocks(int id) const {
    return std::any_of(routine_.begin() + id, routine_.end(), [&](Instruction const& reader) {
      return !is_single(reader) && std::ranges::count(reader.operands, id) > 0;
    });
  }

  /// Whether it varies only along axes that a block spans, as a row's mask or coefficients do.
  bool is_fixed(Instruction const& instruction) const {
    if (instruction.is_uniform) return true;
    if (!instruction.has_value() || instruction.code == Code::total ||
        instruction.code == Code::total_word || &routine_ != &sweep_.elements)
      return false;
    for (int axis = 0; axis < max_rank && instruction.has_access(); ++axis) {
      if (bound_.accesses[instruction.slot].strides[axis] != 0 &&
          sides_[axis] < bound_.geometry.axes.extents[axis])
        return false;
    }
    return std::ranges::all_of(instruction.operands, [&](int id) { return is_fixed_[id]; });
  }

  /// Whether nothing is stored to a load's array while its value is wanted.
  bool may_borrow(int id) const {
    auto const memory_of = [&](Instruction const& instruction) {
      return plan_.buffers[sweep_.accesses[instruction.slot].buffer].allocation;
    };
    auto const overwrites = [&](Instruction const& other) {
      return other.writes() && memory_of(other) == memory_of(routine_[id]);
    };
    return std::none_of(routine_.begin() + id, routine_.begin() + std::max(last_read_[id], id),
                        overwrites) &&
           !is_fixed_[id];
  }

  Step encode(int id) const {
    Instruction const& instruction = routine_[id];
    auto const name = [&](int other) { return other == none ? none : first_ + other; };
    Step step{nullptr,
              name(id),
              name(instruction.guard),
              name(instruction.row),
              {none, none, none},
              instruction.slot,
              instruction.value.bits};
    std::ranges::transform(instruction.operands, step.operands, name);
    if (instruction.has_access()) {
      step.pattern = pattern_of(bound_.accesses[step.slot],
                                instruction.is_uniform ? Sides{1, 1, 1, 1, 1, 1} : sides_);
    }
    step.borrows = instruction.code == Code::load && may_borrow(id);
    step.action = action_for(instruction, step);
    for (int k = 0; k < std::ssize(instruction.operands); ++k) {
      if (!is_folded_[instruction.operands[k]]) continue;
      step.action = position_test();
      step.value = sides_that_pass(instruction.operation, k);
      step.pattern = pattern_of(bound_.accesses[routine_[instruction.operands[k]].slot], sides_);
      step.operands[0] = step.operands[1 - k];
    }
    return step;
  }

  Action action_for(Instruction const& instruction, Step& step) const {
    Code const code = instruction.code;
    Type const last =
        instruction.operands.empty() ? Type{} : routine_[instruction.operands.back()].type;
    switch (code) {
      case Code::argument: step.value = sweep_.constants[step.slot].bits; [[fallthrough]];
      case Code::literal:
        return visit(instruction.type, []<class T>(T) -> Action { return set<T>; });
      case Code::counter: return tell<&kernels::Instant::counter>;
      case Code::turn: return tell<&kernels::Instant::turn>;
      case Code::apply: return operation_for(instruction.operation, last, is_single(instruction));
      case Code::position: return position_for(is_single(instruction));
      case Code::uniform:
      case Code::normal: return draw_for(instruction.type, code == Code::normal);
      case Code::load:
      case Code::gather:
      case Code::store:
      case Code::scatter:
        return move_for(code, plan_.buffers[sweep_.accesses[step.slot].buffer].storage,
                        is_single(instruction));
      case Code::bin:
        step.value = sweep_.tables[step.slot].length;
        return (routine_[instruction.operands[0]].type == Type::int32
                    ? bin_for<std::int32_t>
                    : bin_for<Index>)(sweep_.tables[step.slot].binning, last);
      case Code::stop: return stop;
      case Code::fail: return fail;
      default: break;
    }
    plan::Total const& total = sweep_.totals[step.slot];
    step.slot = total.word;
    return code == Code::accumulate ? accumulate_for(total.reducer, total.type)
                                    : total_for(code, total.reducer, total.type);
  }

  plan::Plan const& plan_;
  plan::Sweep const& sweep_;
  BoundSweep const& bound_;
  plan::Routine const& routine_;
  Sides const& sides_;
  Program& program_;
  int first_;
  std::vector<int> last_read_;
  std::vector<bool> is_fixed_, is_folded_;
};

}  // namespace

Program assemble(plan::Plan const& plan, plan::Sweep const& sweep, BoundSweep const& bound,
                 Sides const& elements, Sides const& outputs) {
  Program program{.bytes = 2 * Frame::spare_bytes};
  Assembler(plan, sweep, bound, sweep.elements, elements, program).assemble(program.elements);
  Assembler(plan, sweep, bound, sweep.epilogue, outputs, program).assemble(program.epilogue);
  return program;
}

}  // namespace tally::engine::cpu
