#include <tally/plan/detail/work.hpp>

#include <algorithm>
#include <map>

namespace tally::plan::detail {
namespace {

constexpr Index row_alignment = 64;  ///< Elements.

std::vector<Operand> operands_of(Call const& call) { return {call.left, call.right, call.result}; }

std::vector<Operand> operands_of(Exchange const& exchange) {
  std::vector<Operand> operands;
  for (Exchange::Item const& item : exchange.items) {
    operands.insert(operands.end(), item.operands.begin(), item.operands.end());
    operands.push_back(item.result);
  }
  return operands;
}

/// Finds the states that a schedule must read after, or elsewhere than, it has written them.
class Hazards {
 public:
  explicit Hazards(Plan const& plan) : plan_(plan) {}

  std::unordered_set<int> find(Schedule const& schedule) {
    for (int const pass : schedule.passes)
      std::visit([&](auto const& work) { look(work); }, plan_.passes[pass].work);
    return std::move(unsafe_);
  }

 private:
  template <class Work>
  void look(Work const& work) {
    for (Operand const& operand : operands_of(work)) {
      if (operand.turn == Turn::current && written_.contains(operand.buffer))
        unsafe_.insert(operand.buffer);
    }
  }

  void look(Sweep const& sweep) {
    std::unordered_map<int, std::pair<Routine const*, int>> stores;
    for (Routine const* routine : {&sweep.elements, &sweep.epilogue}) {
      for (Instruction const& instruction : *routine) {
        if (instruction.code == Code::store)
          stores[sweep.accesses[instruction.slot].buffer] = {routine, instruction.slot};
      }
    }
    bool const ends_alone = sweep.kept == 0 && !sweep.across;  // The last team runs the epilogue.
    for (Routine const* routine : {&sweep.elements, &sweep.epilogue}) {
      for (Instruction const& instruction : *routine) {
        bool const reads = instruction.code == Code::load || instruction.code == Code::gather;
        if (!reads || instruction.row == none || (*routine)[instruction.row].code != Code::turn)
          continue;
        int const buffer = sweep.accesses[instruction.slot].buffer;
        auto const store = stores.find(buffer);
        bool const safe = store == stores.end() ? !written_.contains(buffer)
                          : ends_alone && store->second.first == &sweep.epilogue
                              ? instruction.code == Code::load || routine == &sweep.elements
                              : instruction.code == Code::load &&
                                    store->second == std::pair{routine, instruction.slot};
        if (!safe) unsafe_.insert(buffer);
      }
    }
    for (auto const& entry : stores) written_.insert(entry.first);
  }

  Plan const& plan_;
  std::unordered_set<int> written_, unsafe_;
};

void size_states(Plan& plan, Stage const& stage) {
  auto unsafe = Hazards(plan).find(stage.plain);
  unsafe.merge(Hazards(plan).find(stage.fused));
  for (int const state : stage.states) {
    Buffer& buffer = plan.buffers[state];
    if (!unsafe.contains(state) && plan.options.has(Optimisation::update_in_place)) {
      plan.applied.insert(Optimisation::update_in_place);
      continue;
    }
    buffer.rows = 2;
    buffer.ring = true;
    buffer.row_stride = (buffer.size + row_alignment - 1) / row_alignment * row_alignment;
  }
}

template <class F>
void for_each_buffer(Pass const& pass, F const& f) {
  if (auto const* sweep = std::get_if<Sweep>(&pass.work)) {
    for (Access const& access : sweep->accesses) f(access.buffer);
  } else {
    auto const* call = std::get_if<Call>(&pass.work);
    for (Operand const& operand :
         call != nullptr ? operands_of(*call) : operands_of(std::get<Exchange>(pass.work)))
      f(operand.buffer);
  }
}

std::vector<Life> find_lives(Plan const& plan) {
  std::vector<Life> lives(plan.buffers.size());
  int const end = static_cast<int>(plan.passes.size());
  int first = 0;
  for (Stage const& stage : plan.stages) {
    int const count = static_cast<int>(stage.plain.passes.size() + stage.fused.passes.size());
    for (int pass = first; pass < first + count; ++pass) {
      for_each_buffer(plan.passes[pass], [&](int buffer) {
        if (buffer == none) return;
        bool const lasts = stage.loop != none && plan.buffers[buffer].role != Role::temporary;
        lives[buffer].cover(lasts ? first : pass, lasts ? first + count - 1 : pass);
      });
    }
    for (int const state : stage.states) lives[state].cover(first, first + count);
    first += count;
  }
  // A checkpoint holds what earlier loops left.
  int const last_stage = end - static_cast<int>(plan.stages.back().plain.passes.size());
  for (Stage const& stage : plan.stages) {
    for (int const buffer : stage.finals) lives[buffer].cover(last_stage, last_stage);
  }
  for (int const buffer : plan.saves) lives[buffer].cover(end, end);
  for (std::size_t buffer = 0; buffer < lives.size(); ++buffer) {
    Role const role = plan.buffers[buffer].role;
    if (role == Role::external) lives[buffer] = {};
    if (lives[buffer].last == none) continue;
    lives[buffer].first_use = lives[buffer].first;
    if (role == Role::input) lives[buffer].cover(0, 0);
    // These are copied while kernels run, so they share with nothing.
    if (role == Role::frames || role == Role::history) lives[buffer].cover(0, end);
  }
  return lives;
}

void assign_memory(Plan& plan) {
  std::vector<Life> const lives = find_lives(plan);
  std::multimap<int, int> births;
  for (int buffer = 0; buffer < std::ssize(lives); ++buffer) {
    if (lives[buffer].last != none) births.emplace(lives[buffer].first, buffer);
  }
  std::multimap<int, int> busy;    // Allocations by their last use.
  std::multimap<Index, int> idle;  // And by their size.
  for (auto const& [now, id] : births) {
    for (; !busy.empty() && busy.begin()->first < now; busy.erase(busy.begin())) {
      idle.emplace(plan.allocations[busy.begin()->second], busy.begin()->second);
    }
    Buffer& buffer = plan.buffers[id];
    buffer.life = lives[id];
    Index const bytes = buffer.bytes();
    auto const fit = idle.lower_bound(bytes);
    if (fit != idle.end() && fit->first <= 2 * bytes &&
        plan.options.has(Optimisation::reuse_buffers)) {
      buffer.allocation = fit->second;
      idle.erase(fit);
      plan.applied.insert(Optimisation::reuse_buffers);
    } else {
      buffer.allocation = static_cast<int>(plan.allocations.size());
      plan.allocations.push_back(bytes);
    }
    busy.emplace(lives[id].last, buffer.allocation);
  }
}

/// A state with one row needs no turn, which spares a replayed kernel a load before its first.
void drop_turns(Plan& plan) {
  for (Pass& pass : plan.passes) {
    auto* const sweep = std::get_if<Sweep>(&pass.work);
    if (sweep == nullptr) continue;
    for (Routine* routine : {&sweep->elements, &sweep->epilogue}) {
      for (Instruction& instruction : *routine) {
        if (instruction.row == none) continue;
        Buffer const& buffer = plan.buffers[sweep->accesses[instruction.slot].buffer];
        if (buffer.role == Role::state && buffer.rows == 1) instruction.row = none;
      }
    }
  }
}

}  // namespace

void allocate(Plan& plan) {
  for (Stage& stage : plan.stages) {
    if (stage.loop != none) size_states(plan, stage);
  }
  size_rings(plan, usual_history_bytes);
  drop_turns(plan);
  assign_memory(plan);
}

}  // namespace tally::plan::detail
