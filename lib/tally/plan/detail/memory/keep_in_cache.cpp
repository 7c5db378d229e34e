// A loop that reads more than the cache holds finds none of it there in the next iteration, since
// each line is pushed out before its turn comes again. So a GPU's pass that only reads large arrays
// asks for their first part as usual, and for the rest as a stream, which leaves that part alone.

#include <tally/plan/detail/phases.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// Instructions for each byte, past which arithmetic bounds a pass and the choice only adds to it.
constexpr double most_intensity = 8;

bool mark(Plan const& plan, Pass& pass) {
  auto* const sweep = std::get_if<Sweep>(&pass.work);
  if (sweep == nullptr || sweep->patches || !sweep->tables.empty() ||
      std::ranges::any_of(sweep->elements, [](Instruction const& own) { return own.writes(); }))
    return false;
  if (sweep->cost() * static_cast<double>(element_count(sweep->extents)) >
      most_intensity * pass.bytes)
    return false;
  double const part = std::min(
      static_cast<double>(plan.options.machine.cache_bytes) / std::max(pass.bytes, 1.0), 1.0);
  bool any = false;
  for (Instruction& load : sweep->elements) {
    if (load.code != Code::load || load.is_uniform) continue;
    Access& access = sweep->accesses[load.slot];
    if (access.overhangs || access.strides.back() != 1 ||
        footprint(*sweep, access) < element_count(sweep->extents))
      continue;
    load.streams = any = true;
    access.cached =
        ops::to_int64(std::ceil(part * static_cast<double>(plan.buffers[access.buffer].size)));
  }
  return any && part < 1;
}

}  // namespace

bool keep_in_cache(Draft& draft) {
  Plan& plan = draft.plan;
  if (!plan.options.machine.gpu || plan.options.interpreted) return false;
  bool any = false;
  for (Block const* block : all<Block>(plan.steps)) {
    if (plan.program.owners[block->number] == graph::no_loop) continue;
    for (int const pass : block->passes) any = mark(plan, plan.passes[pass]) || any;
  }
  return any;
}

}  // namespace tally::plan::detail
