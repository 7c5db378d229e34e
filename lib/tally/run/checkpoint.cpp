#include <tally/run/checkpoint.hpp>

#include <tally/run/entries.hpp>

namespace tally::run {
namespace {

std::vector<Entry> all_entries(plan::Plan const& plan, graph::Block block) {
  std::vector<Entry> entries = counts_of(plan);
  for (plan::Loop const* loop : plan::all<plan::Loop>(plan.steps)) {
    for (Entry& entry : entries_of(plan, *loop, block)) entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

io::Checkpoint make_checkpoint(Site& site, Milestone const& milestone) {
  io::Checkpoint checkpoint{{{"variables", variables_of(site.plan, milestone.block)}},
                            {{"stage", io::Array::of(std::vector<Index>{milestone.block})},
                             {"iterations", io::Array::of(milestone.iterations)},
                             {"stops", io::Array::of(milestone.stops)}}};
  add_entries(checkpoint, site, all_entries(site.plan, milestone.block));
  return checkpoint;
}

Milestone open_checkpoint(Site const& site, io::Checkpoint const& checkpoint) {
  plan::Plan const& plan = site.plan;
  Index const block = find_integers(checkpoint, "stage", 1)[0],
              loops = std::ssize(plan.program.loops);
  if (block < 0 || block > plan.program.last_block()) refuse_checkpoint("stage");
  Milestone milestone{static_cast<graph::Block>(block),
                      find_integers(checkpoint, "iterations", loops),
                      find_integers(checkpoint, "stops", loops)};
  for (std::size_t k = 0; k < plan.program.loops.size(); ++k) {
    graph::Loop const& loop = plan.program.loops[k];
    bool const is_midway = loop.body.holds(milestone.block) && milestone.block > loop.body.first;
    if (milestone.iterations[k] < 0 || milestone.iterations[k] > loop.count - (is_midway ? 1 : 0))
      refuse_checkpoint("iterations");
    if (milestone.stops[k] < 0 ||
        milestone.stops[k] > (milestone.iterations[k] > 0 ? std::ssize(loop.breaks) : 0))
      refuse_checkpoint("stops");
  }
  require_entries(plan, checkpoint, milestone.block, all_entries(plan, milestone.block));
  restore(site, checkpoint, counts_of(plan));
  return milestone;
}

void restore_loop(Site const& site, io::Checkpoint const& checkpoint, plan::Loop const& loop,
                  graph::Block block) {
  restore(site, checkpoint, entries_of(site.plan, loop, block));
}

}  // namespace tally::run
