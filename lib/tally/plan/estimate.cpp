#include <tally/plan/estimate.hpp>

#include <tally/graph/cadence.hpp>
#include <tally/plan/detail/timing.hpp>

#include <numeric>

namespace tally::plan {
namespace {

constexpr double usual_steps = 10'000;  ///< Of a host program.

/// In what share of a loop's iterations a pass has anything to do.
double share_of(Plan const& plan, graph::Loop const& loop, graph::NodeId guard) {
  if (guard == graph::no_node) return 1;
  if (!graph::follows_from(plan.program.graph, guard, loop.counter)) return 0.5;
  Index const sample = std::clamp<Index>(loop.count, 1, 1024);
  graph::Cadence cadence(plan.program.graph, guard);
  cadence.extend(sample);
  return static_cast<double>(cadence.rows(sample)) / static_cast<double>(sample);
}

bool is_open(Plan const& plan, Loop const& loop) {
  auto const may_stop = [&](Loop const* each) {
    return plan.source_of(*each).may_stop() || plan.source_of(*each).stepped;
  };
  return may_stop(&loop) || std::ranges::any_of(all<Loop>(loop.body), may_stop);
}

/// Adds the open loops of some steps, which run `least` to `most` times. Returns the cost of the
/// rest.
Cost add_open_loops(Plan const& plan, Sequence const& steps, double least, double most,
                    Estimate& sum) {
  Cost rest;
  for (Step const& step : steps) {
    auto const* const loop = std::get_if<Loop>(&step.work);
    if (loop == nullptr || !is_open(plan, *loop)) {
      rest += loop == nullptr ? plan.cost_of(std::get<Block>(step.work))
                              : plan.cost_of(*loop, plan.source_of(*loop).count);
      continue;
    }
    graph::Loop const& source = plan.source_of(*loop);
    double const count = source.stepped ? usual_steps : static_cast<double>(source.count);
    double const fewest =
        least * (source.may_stop() && !source.stepped ? std::min(count, 1.0) : count);
    Cost const each = loop->prefers_fused
                          ? plan.cost_of(loop->fused) * (1.0 / loop->fused.iterations)
                          : add_open_loops(plan, loop->body, fewest, most * count, sum);
    sum.each[loop->index] = each.seconds;
    sum.least += each * fewest;
    sum.most += each * (most * count);
  }
  return rest;
}

}  // namespace

double Estimate::seconds_after(std::span<Index const> iterations) const {
  return std::inner_product(each.begin(), each.end(), iterations.begin(), certain);
}

Estimate estimate(Plan plan, int threads) {
  for (Pass& pass : plan.passes) pass.seconds = detail::seconds_to_run(plan, pass, threads);
  for (Loop const* loop : all<Loop>(plan.steps)) {
    for (Step const& step : loop->body) {
      if (auto const* const block = std::get_if<Block>(&step.work)) {
        for (int const pass : block->passes)
          plan.passes[pass].seconds *=
              share_of(plan, plan.source_of(*loop), plan.passes[pass].guard);
      }
    }
  }
  Estimate sum{.each = std::vector<double>(plan.program.loops.size())};
  Cost const certain = add_open_loops(plan, plan.steps, 1, 1, sum);
  sum.certain = certain.seconds;
  sum.least += certain;
  sum.most += certain;
  if (!plan.options.interpreted) sum.compiling = detail::seconds_to_compile(plan, threads);
  return sum;
}

}  // namespace tally::plan
