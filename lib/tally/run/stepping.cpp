// A run that a host program steps. It hands its rows over as it goes, so its state is only what the
// next step and the saves need. A run that takes that up counts the rows under a guard from 0
// again.

#include <tally/run/entries.hpp>
#include <tally/run/run.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::run {
namespace {

/// A state has this attribute if it has what the loop has left for the statements after it.
constexpr char const* finals_attribute = "finals";

std::vector<Entry> step_entries(plan::Plan const& plan, Loop const& loop, bool with_finals) {
  std::vector<Entry> entries = entries_of(plan, loop.steps, loop.source.body.first);
  auto const add = [&](std::vector<Entry> const& more) {
    entries.insert(entries.end(), more.begin(), more.end());
  };
  add(counts_of(plan));
  std::erase_if(entries, [](Entry const& entry) { return entry.counts_rows; });
  for (std::size_t k = 0; k < plan.saves.size(); ++k) {
    graph::Output const& save = plan.program.saves[k];
    if (save.is_state)
      entries.push_back({fmt::format("saved_{}", k), plan.saves[k], save.value, save.split});
  }
  if (with_finals) add(entries_of(plan, loop.steps, loop.source.body.last + 1));
  return entries;
}

/// An array that another plan holds otherwise goes whole to every rank.
void move_whole(Site& from, Entry const& old, Site const& to, Entry const& entry) {
  io::Result whole = collect(from, old);
  from.spread.with_first([&] { io::bring_in(whole); });
  from.spread.clear();
  whole.array.bytes.resize(element_count(whole.array.shape) * size_of(whole.array.storage));
  if (to.communicator.size() > 1) to.communicator.transport().broadcast(whole.array.bytes, 0);
  io::Checkpoint state;
  state.arrays.emplace_back(entry.name, std::move(whole.array));
  to.communicator.together([&] { restore(to, state, {entry}); });
}

}  // namespace

bool Run::has_stopped() {
  runner_->pause();
  return runner_->open_loop()->stop != 0;
}

bool Run::has_finals() const {
  return has_earlier_finals_ || runner_->open_loop()->finished > runner_->open_loop()->first;
}

io::Results Run::take_rows() {
  runner_->pause();
  engine::Region const region("tally::collect");
  io::Results rows = describe();
  for (Loop& loop : runner_->loops()) loop.recorder.hand_over(rows.results);
  return rows;
}

std::optional<ranks::Bytes> Run::newest_row(std::string const& name) {
  runner_->pause();
  std::optional<ranks::Bytes> newest;
  for (Loop& loop : runner_->loops()) {
    if (auto row = loop.recorder.newest_row(name)) newest = std::move(row);
  }
  return newest;
}

io::Results Run::saves_so_far() {
  runner_->pause();
  if (has_finals()) runner_->run_once(std::get<plan::Block>(site_.plan.steps.back().work));
  engine::Region const region("tally::collect");
  io::Results saves = describe();
  add_saves(saves, has_finals() ? site_.plan.program.last_block() + 1
                                : runner_->open_loop()->source.body.first);
  return saves;
}

io::Results Run::step_state() {
  runner_->pause();
  Loop const& loop = *runner_->open_loop();
  io::Results results = describe();
  results.status = "interrupted";
  io::Checkpoint& state = results.checkpoint.emplace(
      io::Checkpoint{{{"variables", variables_of(site_.plan, loop.source.body.first)}},
                     {{"iterations", io::Array::of(std::vector{loop.finished})},
                      {"stops", io::Array::of(std::vector<Index>{loop.stop})}}});
  if (has_finals()) state.attributes[finals_attribute] = "yes";
  site_.spread.clear();
  add_entries(state, site_, step_entries(site_.plan, loop, has_finals()));
  return results;
}

bool Run::has_step_state() const {
  Loop const& loop = *runner_->open_loop();
  return loop.source.ends_early() || !step_entries(site_.plan, loop, false).empty();
}

void Run::check_step_state(io::Checkpoint const& state) const {
  Loop const& loop = *runner_->open_loop();
  Index const iterations = find_integers(state, "iterations", 1)[0],
              stop = find_integers(state, "stops", 1)[0];
  if (iterations < 0 || iterations > loop.source.count) refuse_checkpoint("iterations");
  if (stop < 0 || stop > (iterations > 0 ? std::ssize(loop.source.breaks) : 0))
    refuse_checkpoint("stops");
  require_entries(site_.plan, state, loop.source.body.first,
                  step_entries(site_.plan, loop, state.attributes.contains(finals_attribute)));
}

void Run::take_up(Index steps, io::Checkpoint const* state) {
  if (state == nullptr) return runner_->skip_to(steps, 0);
  has_earlier_finals_ = state->attributes.contains(finals_attribute);
  site_.device.fence();
  restore(site_, *state, step_entries(site_.plan, *runner_->open_loop(), has_earlier_finals_));
  runner_->skip_to(find_integers(*state, "iterations", 1)[0],
                   static_cast<int>(find_integers(*state, "stops", 1)[0]));
}

void Run::take_over(Run& earlier) {
  earlier.runner_->pause();
  Loop const& loop = *earlier.runner_->open_loop();
  has_earlier_finals_ = earlier.has_finals();
  std::vector<Entry> const olds = step_entries(earlier.plan(), loop, has_earlier_finals_);
  for (Entry const& entry : step_entries(plan(), *runner_->open_loop(), has_earlier_finals_)) {
    auto const alike = std::ranges::find_if(olds, [&](Entry const& old) {
      return std::tie(old.name, old.split, old.axis) ==
             std::tie(entry.name, entry.split, entry.axis);
    });
    if (alike == olds.end()) {
      auto const old = std::ranges::find(olds, entry.name, &Entry::name);
      if (old == olds.end()) refuse_checkpoint(entry.name);
      move_whole(earlier.site_, *old, site_, entry);
      continue;
    }
    Index const bytes = plan().buffers[entry.buffer].row_bytes();
    site_.device.copy(site_.buffers[entry.buffer], earlier.site_.buffers[alike->buffer], bytes);
    for (std::size_t k = 0; k < entry.others.size(); ++k)
      site_.device.copy(site_.buffers[entry.others[k]], earlier.site_.buffers[alike->others[k]],
                        bytes);
  }
  runner_->skip_to(loop.finished, loop.stop);
}

}  // namespace tally::run
