// A state starts with two rows: an iteration reads one, and writes the other. One row will do if
// every read comes before the write, or is by the thread that then writes that same element.

#include <tally/plan/detail/phases.hpp>

namespace tally::plan::detail {
namespace {

/// Finds the states that a block must read after, or elsewhere than, it has written them.
class Hazards {
 public:
  explicit Hazards(Plan const& plan) : plan_(plan) {}

  std::unordered_set<int> find(Block const& block) {
    for (int const pass : block.passes)
      std::visit([&](auto const& work) { look(work); }, plan_.passes[pass].work);
    return std::move(unsafe_);
  }

 private:
  void look(Operand const& operand) {
    if (operand.turn == Turn::current && written_.contains(operand.buffer))
      unsafe_.insert(operand.buffer);
  }
  void look(Call const& call) { look(call.left), look(call.right); }
  void look(Exchange const& exchange) {
    for (Exchange::Item const& item : exchange.items) {
      for (Operand const& operand : item.operands) look(operand);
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
        // A patch's halo reads what others own, and its threads all run the epilogue.
        bool const is_shared =
            store != stores.end() && sweep.patches &&
            (sweep.patches->shifts() || instruction.is_per_row || routine == &sweep.epilogue ||
             store->second.first == &sweep.epilogue);
        if (!safe || is_shared) unsafe_.insert(buffer);
      }
    }
    for (auto const& entry : stores) written_.insert(entry.first);
  }

  Plan const& plan_;
  std::unordered_set<int> written_, unsafe_;
};

/// A state with one row needs no turn, which spares each access the arithmetic.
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

bool update_in_place(Draft& draft) {
  Plan& plan = draft.plan;
  bool any = false;
  for (Loop const* loop : all<Loop>(plan.steps)) {
    auto unsafe = Hazards(plan).find(loop->last_block());
    unsafe.merge(Hazards(plan).find(loop->fused));
    for (int const state : loop->states) {
      if (unsafe.contains(state) || loop->fused.may_turn_back) continue;
      Buffer& buffer = plan.buffers[state];
      std::tie(buffer.rows, buffer.ring, buffer.row_stride) = std::tuple(1, false, 0);
      any = true;
    }
  }
  drop_turns(plan);
  return any;
}

}  // namespace tally::plan::detail
