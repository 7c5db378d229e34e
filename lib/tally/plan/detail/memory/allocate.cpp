// Lives follow from what the steps read and write. A buffer lives from its first use to its last,
// and if that takes it across an end of a loop, through all of the loop, since the next iteration
// comes back to it. Buffers whose lives do not overlap can then share memory.

#include <tally/plan/detail/phases.hpp>

#include <map>

namespace tally::plan::detail {
namespace {

/// A checkpoint is made between two blocks, and holds what the earlier loops of each open region
/// have left.
void keep_for_checkpoints(Plan& plan, Sequence const& steps) {
  int const last = std::get<Block>(steps.back().work).start;
  for (Step const& step : steps) {
    auto const* loop = std::get_if<Loop>(&step.work);
    if (loop == nullptr) continue;
    for (int const state : loop->states) plan.buffers[state].life.cover(loop->start(), loop->end());
    for (int const final : loop->finals)
      plan.buffers[final].life.cover(loop->start(), std::max(last, loop->end()));
    keep_for_checkpoints(plan, loop->body);
  }
}

void find_lives(Plan& plan) {
  int const end = static_cast<int>(plan.passes.size());
  for (int pass = 0; pass < end; ++pass) {
    for (int const id : plan.passes[pass].effects.reads) plan.buffers[id].life.cover(pass, pass);
    for (int const id : plan.passes[pass].effects.writes) plan.buffers[id].life.cover(pass, pass);
  }
  keep_for_checkpoints(plan, plan.steps);
  for (int const id : plan.saves) plan.buffers[id].life.cover(end, end);
  for (Buffer& buffer : plan.buffers) {
    if (buffer.role == Role::external) buffer.life = {};
    if (buffer.life.is_empty()) continue;
    if (buffer.role == Role::input) buffer.life.cover(-1, -1);
    // The host copies these while kernels run, so they share with nothing.
    if (buffer.role == Role::frames || buffer.role == Role::history || buffer.role == Role::count)
      buffer.life.cover(-1, end);
  }
  for (Loop const* loop : all<Loop>(plan.steps)) {
    Effects effects = plan.effects_of(*loop);
    effects.reads.merge(effects.writes);
    for (int const id : effects.reads) {
      Life& life = plan.buffers[id].life;
      if (!life.is_empty() && (life.first < loop->start() || life.last >= loop->end()))
        life.cover(loop->start(), loop->end() - 1);
    }
  }
}

/// Returns whether any buffer got another's memory.
bool assign_memory(Plan& plan, bool may_share) {
  std::multimap<int, Buffer*> births;
  for (Buffer& buffer : plan.buffers) {
    if (!buffer.life.is_empty()) births.emplace(buffer.life.first, &buffer);
  }
  plan.allocations.clear();
  std::multimap<int, int> busy;    // Allocations by their last use.
  std::multimap<Index, int> idle;  // And by their size.
  for (auto const& [now, buffer] : births) {
    for (; !busy.empty() && busy.begin()->first < now; busy.erase(busy.begin())) {
      idle.emplace(plan.allocations[busy.begin()->second], busy.begin()->second);
    }
    Index const bytes = buffer->bytes();
    auto const fit = idle.lower_bound(bytes);
    if (may_share && fit != idle.end() && fit->first <= 2 * bytes) {
      buffer->allocation = fit->second;
      idle.erase(fit);
    } else {
      buffer->allocation = static_cast<int>(plan.allocations.size());
      plan.allocations.push_back(bytes);
    }
    busy.emplace(buffer->life.last, buffer->allocation);
  }
  return plan.allocations.size() < births.size();
}

}  // namespace

bool allocate(Draft& draft) {
  size_rings(draft.plan, usual_history_bytes);
  find_lives(draft.plan);
  assign_memory(draft.plan, false);
  return true;
}

bool reuse_buffers(Draft& draft) { return assign_memory(draft.plan, true); }

}  // namespace tally::plan::detail
