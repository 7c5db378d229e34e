#include <tally/run/loop.hpp>

namespace tally::run {
namespace {

/// An iteration with more is too long a time to be deaf to signals, and gains nothing by a graph.
constexpr double most_inlined_launches = 256;
constexpr Index least_in_kernel = 256;  ///< Iterations of a first batch that is one launch.

/// Inner loops can be queued with the iteration around them if they are short, need nothing from
/// the host, and leave their rings enough room.
Index most_batch_of(plan::Plan const& plan, plan::Loop const& loop) {
  Index most = loop.batch;
  for (plan::Step const& step : loop.body) {
    auto const* inner = std::get_if<plan::Loop>(&step.work);
    if (inner == nullptr) continue;
    graph::Loop const& source = plan.source_of(*inner);
    if (source.may_stop() || !source.frames.empty() ||
        plan.cost_of(loop, 1).launches > most_inlined_launches)
      return 0;
    most = std::min(most, most_batch_of(plan, *inner) / std::max<Index>(source.count, 1));
  }
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(most)));
}

Pace pace_of(Loop const& loop) {
  Index const most = std::max<Index>(loop.most_batch, 1), unit = loop.replay.iterations();
  if (!loop.source.frames.empty()) return {most, most, most};
  if (loop.replay.is_in_kernel()) return {std::max(unit, least_in_kernel), most, most};
  return {unit, most, !loop.source.ends_early() ? most : loop.steps.depth == 1 ? unit : 1};
}

}  // namespace

Loop::Loop(Site& site, plan::Loop const& steps, bool is_inlined)
    : steps(steps),
      source(site.plan.source_of(steps)),
      label("tally::loop::line_" + std::to_string(source.line)),
      most_batch(most_batch_of(site.plan, steps)),
      feeder(site, steps),
      recorder(site, steps),
      replay(site, steps, is_inlined ? 0 : most_batch),
      pace(pace_of(*this)) {}

}  // namespace tally::run
