// The planner is a list of named phases, each a function from a plan to a better or more complete
// one. The first ones rewrite the graph; `fuse-passes` makes the tree of steps from it; the rest
// choose how loops run, and give buffers their memory. Those that are optimisations can be left
// out.

#include <tally/plan/plan.hpp>

#include <tally/plan/detail/phases.hpp>

namespace tally::plan {
namespace {

using namespace detail;

struct Phase {
  std::string_view name;
  bool (*run)(Draft&);     ///< Returns whether it found anything to do.
  bool is_needed = false;  ///< Whether it runs even if the optimisation of its name is off.
};

bool meets_in_kernel(Plan const& plan, Loop const& loop) {
  if (!loop.is_resident) return false;
  auto const& sweep = std::get<Sweep>(plan.passes[loop.fused.passes[0]].work);
  return element_count(sweep.extents) > sweep.tiling.lone_elements;
}

/// Whether the host waits for the device in a pass, as a vendor's solvers may.
bool waits(Pass const& pass) {
  auto const* const call = std::get_if<Call>(&pass.work);
  return std::holds_alternative<Exchange>(pass.work) ||
         (call != nullptr && call->library.routine >= ops::Routine::solve);
}

/// A graph of launches cannot hold such a pass or teams that wait for each other, nor wait to learn
/// where an inner loop ends.
bool replay_graphs(Draft& draft) {
  Plan& plan = draft.plan;
  bool any = false;
  for (Loop* const loop : all<Loop>(plan.steps)) {
    bool may =
        plan.options.machine.gpu && !plan.source_of(*loop).stepped && loop->start() < loop->end();
    for (Pass const& pass : plan.passes_in(*loop)) may = may && !waits(pass);
    for (Loop const* inner : all<Loop>(loop->body))
      may = may && !plan.source_of(*inner).may_stop() && !meets_in_kernel(plan, *inner);
    loop->may_replay = may;
    any = any || loop->may_replay;
  }
  return any;
}

template <auto Rewrite>
bool on_trial(Draft& draft);

constexpr Phase phases[] = {{"lower", [](Draft&) { return false; }},
                            {"update-parts", update_parts},
                            {"reproducible", make_reproducible},
                            {"legalise", legalise},
                            {"share-across-edge", share_across_edge},
                            {"pad-reductions", pad_reductions},
                            {"contract-products", contract_products},
                            {"partition", partition},
                            {"fuse-products", fuse_products},
                            {"split-components", on_trial<split_components>},
                            {"unroll-short-axes", unroll_short_axes},
                            {"absorb-slices", absorb_slices},
                            {"reduce-by-rows", reduce_by_rows},
                            {"fuse-softmax", fuse_softmax},
                            {"hoist", hoist},
                            {"fuse-passes", schedule, true},
                            {"fuse-iterations", fuse_iterations},
                            {"update-in-place", update_in_place},
                            {"reside-loops", reside_loops},
                            {"keep-in-cache", keep_in_cache},
                            {"allocate", allocate},
                            {"reuse-buffers", reuse_buffers},
                            {"replay-graphs", replay_graphs}};

void run(Phase const& phase, Draft& draft) {
  auto const optimisation = find_optimisation(phase.name);
  bool const is_on = !optimisation || draft.plan.options.has(*optimisation);
  if ((is_on || phase.is_needed) && phase.run(draft) && optimisation && is_on)
    draft.plan.applied.insert(*optimisation);
}

/// Of an iteration of each outermost loop, once the phases after `done` have made the passes. How
/// the loops then run is left out, since that must not change the order of any sum.
Cost foresee(Draft draft, bool (*done)(Draft&)) {
  for (Phase const* phase = std::ranges::find(phases, done, &Phase::run); phase->run != schedule;)
    run(*++phase, draft);
  Cost sum;
  for (Step const& step : draft.plan.steps) {
    if (auto const* const loop = std::get_if<Loop>(&step.work)) sum += draft.plan.cost_of(*loop, 1);
  }
  return sum;
}

/// Keeps a rewrite unless the loops would take more passes, and move more bytes too.
template <auto Rewrite>
bool on_trial(Draft& draft) {
  Draft tried = draft;
  if (!Rewrite(tried)) return false;
  Cost const with = foresee(tried, on_trial<Rewrite>), without = foresee(draft, on_trial<Rewrite>);
  if (with.launches > without.launches && with.bytes > without.bytes) return false;
  draft = std::move(tried);
  return true;
}

/// Checkpoints of format 1 list a loop's results by their ids, as the compiled engine's rewrites
/// leave those without `update-parts`, on the kind of machine that began the run. Any other plan
/// must find that order first.
std::map<graph::NodeId, int> order_of_format_1(Draft const& given) {
  graph::Program const& program = given.plan.program;
  Options const& options = given.plan.options;
  bool const has_checkpoints = std::ranges::none_of(
      program.inputs, [](graph::Feed const& feed) { return feed.external != nullptr; });
  if (!has_checkpoints || program.loops.empty() ||
      (!options.interpreted && program.parts.empty() &&
       options.lists_as_gpu == options.machine.gpu))
    return {};
  Draft draft = given;
  draft.plan.options.machine = options.lists_as_gpu ? gpu_machine : cpu_machine;
  draft.plan.options.interpreted = false;
  draft.plan.options.disabled.insert(Optimisation::update_parts);
  draft.plan.options.rank = {};
  for (Phase const* phase = phases; !draft.plan.program.is_settled; ++phase) run(*phase, draft);
  return std::move(draft.plan.program.listed);
}

}  // namespace

std::vector<std::string> phase_names() {
  std::vector<std::string> names;
  for (Phase const& phase : phases) names.emplace_back(phase.name);
  return names;
}

Plan make_plan(graph::Program program, Options const& options, std::string_view last) {
  Draft draft{{std::move(program), options}};
  draft.plan.program.listed = order_of_format_1(draft);
  for (Phase const& phase : phases) {
    run(phase, draft);
    if (options.checks_memory || !last.empty()) verify(draft.plan);
    if (phase.name == last) break;
  }
  return std::move(draft.plan);
}

}  // namespace tally::plan
