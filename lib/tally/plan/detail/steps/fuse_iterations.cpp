// Fusing iterations is unrolling the graph, and letting the planner fuse what it can. Independent
// elements then stay in registers for many iterations. Where each iteration waits for a reduction,
// the passes stay apart, but they recompute the state instead of storing it. A stencil becomes a
// longer chain of stages in its patches.
//
// A `break` need not stand in the way, if the fused pass leaves its input as it was: it then only
// tells the host to turn back.

#include <tally/plan/detail/patches/patches.hpp>
#include <tally/plan/detail/steps/rare_work.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr int most_iterations = 32;
constexpr int most_interpreted =
    4;  ///< Its totals take scratch, and it is bound by dispatch anyway.

constexpr int most_cost = 300;  ///< Past this a pass is bound by arithmetic, and slow to compile.
constexpr int most_fused_loads = 8;
constexpr int most_passes = 32;  ///< A longer body hardly ever fuses, and trying is slow.
constexpr Index most_instructions = 10'000;  ///< Likewise for a body of much scalar work.
constexpr Index most_row_bytes = 16 << 20;  ///< Of frames and records, since their rings must grow.

Sweep const* sweep_of(Pass const& pass) { return std::get_if<Sweep>(&pass.work); }

int count_loads(Sweep const& sweep) {
  return static_cast<int>(std::count_if(
      sweep.elements.begin(), sweep.elements.end(), [](Instruction const& instruction) {
        return instruction.code == Code::load && !instruction.is_uniform;
      }));
}

bool walk_alike(Sweep const& a, Sweep const& b) {
  return std::tie(a.extents, a.kept, a.across, a.order) ==
             std::tie(b.extents, b.kept, b.across, b.order) &&
         a.patches.has_value() == b.patches.has_value();
}

/// Whether two sweeps may have the same total, whose bits depend on the order of its terms.
bool may_share_a_sum(Sweep const& a, Sweep const& b) {
  using graph::Reducer;
  auto const is_shared = [&](Total const& own) {
    bool const rounds = own.reducer == Reducer::sum || own.reducer == Reducer::product ||
                        own.reducer == Reducer::deviations || own.reducer == Reducer::exponentials;
    return rounds && is_float(own.type) && std::ranges::any_of(b.totals, [&](Total const& other) {
             return std::tie(own.reducer, own.type, own.terms, own.axes) ==
                    std::tie(other.reducer, other.type, other.terms, other.axes);
           });
  };
  return std::ranges::any_of(a.totals, is_shared);
}

/// Gives a fused sweep the tiling of the plain one over the same space, so that their sums agree
/// to the bit. Returns whether that can be done, and pays.
bool inherit_tiling(Plan const& plan, Block const& plain, Sweep& fused, int free_loads) {
  std::optional<Tiling> tiling;
  int loads = most_fused_loads;
  for (int const pass : plain.passes) {
    Sweep const& sweep = *sweep_of(plan.passes[pass]);
    if (!walk_alike(sweep, fused)) continue;
    if (sweep.patches) {
      fused.tiling = sweep.tiling;
      fused.patches->halo = sweep.patches->halo;
      fused.patches->unrolls = sweep.patches->unrolls;
      return pass == plain.passes[0] && fits_team(fused);
    }
    if (tiling && *tiling != sweep.tiling) return false;
    tiling = sweep.tiling;
    loads = std::max(loads, count_loads(sweep));
  }
  if (!tiling) return false;
  // The fused sweep's own choice says whether its scratch fits a team of the inherited size.
  bool const fits =
      fused.tiling.threads >= std::min(tiling->threads, plan.options.machine.usual.threads);
  fused.tiling = *tiling;
  return fits && fused.cost() <= most_cost && count_loads(fused) <= loads + free_loads;
}

double total_bytes(std::span<Pass const> passes) {
  double bytes = 0;
  for (Pass const& pass : passes) bytes += pass.bytes;
  return bytes;
}

Patches const* patches_of(Plan const& plan, Block const& block) {
  for (int const pass : block.passes) {
    if (auto const& patches = sweep_of(plan.passes[pass])->patches) return &*patches;
  }
  return nullptr;
}

/// If each pass computes the state again from the first, as many as memory's time hides.
int recomputed_iterations(Plan const& plan, Block const& plain) {
  constexpr int cheap = 10;
  return plan.options.machine.gpu && sweep_of(plan.passes[plain.passes[0]])->cost() <= cheap ? 5
                                                                                             : 4;
}

int first_guess(Plan const& plan, Loop const& loop) {
  int cost = 1;
  Index instructions = 0;
  for (int const pass : loop.last_block().passes) {
    Sweep const& sweep = *sweep_of(plan.passes[pass]);
    cost = std::max(cost, sweep.cost());
    instructions += std::ssize(sweep.elements) + std::ssize(sweep.epilogue);
  }
  Index row_bytes = 0;
  for (int const input : plan.source_of(loop).frames)
    row_bytes += plan.buffers[plan.inputs[input]].row_bytes();
  for (Column const& column : loop.columns) row_bytes += plan.buffers[column.buffer].row_bytes();
  int iterations = plan.options.interpreted ? most_interpreted : most_iterations;
  if (Patches const* const patches = patches_of(plan, loop.last_block())) {
    iterations = patches->depth;
    cost = 1;
  }
  while (iterations > 1 &&
         (cost * iterations > 2 * most_cost || instructions * iterations > most_instructions ||
          row_bytes * iterations > most_row_bytes))
    iterations /= 2;
  // A short loop that runs many times had best be one launch each time.
  Index const count = plan.source_of(loop).count;
  return loop.depth > 1 && count < iterations ? static_cast<int>(count) : iterations;
}

/// Puts one sink that turns back in place of all that stop or fail.
void turn_back_instead(Graph& graph, std::vector<Sink>& sinks) {
  NodeId any = graph.number(0, Type::boolean);
  for (Sink const& sink : sinks) {
    if (sink.code != Code::store)
      any = graph.map(ops::Operation::bitwise_or, {any, graph.cast(sink.value, Type::boolean)});
  }
  std::erase_if(sinks, [](Sink const& sink) { return sink.code != Code::store; });
  sinks.push_back({.code = Code::stop,
                   .value = graph.where(any, graph.number(kernels::turn_back, Type::int32),
                                        graph.number(0, Type::int32))});
}

/// The sinks of `iterations` iterations of a loop in a row, given those of one, if none of the
/// `idle` guards holds.
std::vector<Sink> unroll(Graph& graph, graph::Loop const& loop, std::vector<Sink> sinks,
                         int iterations, std::set<NodeId> const& idle) {
  std::erase_if(sinks, [&](Sink const& sink) { return idle.contains(sink.guard); });
  std::vector<NodeId> const body = reach_within(graph, roots_of(sinks), loop.body.first);
  std::vector<Sink> unrolled;
  std::unordered_map<NodeId, NodeId> copies;
  auto const copy_of = [&](NodeId id) { return copies.contains(id) ? copies[id] : id; };
  for (int iteration = 0; iteration < iterations; ++iteration) {
    std::unordered_map<NodeId, NodeId> start;
    for (graph::Carry const& carry : loop.carries) {
      if (iteration > 0) start[carry.variable] = copy_of(carry.next);
    }
    start[loop.counter] =
        graph.map(ops::Operation::add, {loop.counter, graph.number(iteration, Type::int64)});
    for (NodeId const guard : idle) start[guard] = graph.number(0, Type::boolean);
    copies = std::move(start);
    for (NodeId const id : body) {
      std::vector<NodeId> operands = graph[id].operands;
      std::transform(operands.begin(), operands.end(), operands.begin(), copy_of);
      copies.emplace(id, graph.with_operands(id, std::move(operands)));
    }
    for (Sink sink : sinks) {
      bool const accumulates = sink.code != Code::store || sink.to.row != no_node;
      if (!accumulates && iteration + 1 < iterations) continue;
      sink.value = copy_of(sink.value);
      sink.guard = copy_of(sink.guard);
      sink.to.row = copy_of(sink.to.row);
      unrolled.push_back(sink);
    }
  }
  if (loop.ends_early()) turn_back_instead(graph, unrolled);
  return unrolled;
}

bool try_fusing(Draft& draft, Loop& loop, int iterations, std::set<NodeId> const& idle) {
  Plan& plan = draft.plan;
  Graph& graph = plan.program.graph;
  Block const& plain = loop.last_block();
  graph::Loop const& source = plan.source_of(loop);
  std::vector<Sink> const sinks =
      unroll(graph, source, draft.sinks[plain.number], iterations, idle);
  // Without their guards, two iterations might write one row in either order.
  Places const places(plan, draft.homes, plain.number);
  if (!std::ranges::all_of(
          sinks, [&](Sink const& sink) { return is_known_at_start(graph, places, sink.guard); }))
    return false;

  std::size_t const buffers = plan.buffers.size();
  std::vector<Pass> passes = make_passes(plan, draft.homes, plain.number, sinks);
  double const plain_bytes = plan.cost_of(plain).bytes;
  bool const is_shorter =
      !passes.empty() &&
      passes.size() <=
          (source.ends_early() || patches_of(plan, plain) != nullptr ? 1 : plain.passes.size());
  bool const recomputes = iterations == recomputed_iterations(plan, plain) &&
                          !plan.options.interpreted && !source.ends_early() &&
                          !(loop.may_reside && plan.options.has(Optimisation::reside_loops)) &&
                          plain.passes.size() == 1 && std::ssize(passes) == iterations &&
                          total_bytes(passes) < 0.7 * iterations * plain_bytes;
  // Each iteration's frames are read once either way, and on a CPU they take no registers.
  int const free_loads =
      plan.options.machine.gpu ? 0 : iterations * static_cast<int>(source.frames.size());
  auto const inherits = [&](Pass& pass) {
    auto& sweep = std::get<Sweep>(pass.work);
    auto const would_reorder = [&](int id) {
      Sweep const& own = *sweep_of(plan.passes[id]);
      return !idle.contains(plan.passes[id].guard) && !walk_alike(own, sweep) &&
             may_share_a_sum(own, sweep);
    };
    return std::ranges::none_of(plain.passes, would_reorder) &&
           inherit_tiling(plan, plain, sweep, free_loads);
  };
  if (!(is_shorter || recomputes) || !std::ranges::all_of(passes, inherits)) {
    plan.buffers.resize(buffers);
    return false;
  }
  // Fusing that keeps the passes apart saves only memory traffic, which a cache absorbs anyway.
  loop.prefers_fused =
      is_shorter || plain_bytes >= static_cast<double>(plan.options.machine.cache_bytes);
  loop.fused = {
      .number = plain.number, .iterations = iterations, .may_turn_back = source.ends_early()};
  loop.fused.unless = any_of(graph, idle);
  add_passes(plan, loop.fused, std::move(passes));
  return true;
}

/// Turning back needs a second row of each state, which a stencil has anyway, and a host that has
/// taken nothing from the iterations that it undoes.
bool can_turn_back(Plan const& plan, Loop const& loop) {
  return patches_of(plan, loop.last_block()) != nullptr && plan.source_of(loop).frames.empty() &&
         std::ranges::all_of(loop.states, [&](int id) { return plan.buffers[id].rows == 2; }) &&
         std::ranges::all_of(loop.columns,
                             [](Column const& column) { return column.count == none; });
}

void fuse(Draft& draft, Loop& loop) {
  Plan const& plan = draft.plan;
  Block const& plain = loop.last_block();
  graph::Loop const& source = plan.source_of(loop);
  if (plain.passes.empty() || plain.passes.size() > most_passes || source.stepped ||
      !std::ranges::all_of(plain.passes,
                           [&](int pass) { return sweep_of(plan.passes[pass]) != nullptr; }) ||
      (source.ends_early() && !can_turn_back(plan, loop)))
    return;

  for (int iterations = first_guess(plan, loop); iterations > 1; iterations /= 2) {
    if (try_fusing(draft, loop, iterations, {})) return;
    if (int const recomputed = recomputed_iterations(plan, plain);
        iterations / 2 < recomputed && recomputed < iterations &&
        try_fusing(draft, loop, recomputed, {}))
      return;
    std::set<NodeId> const idle = rare_guards(draft, loop, iterations);
    if (!idle.empty() && try_fusing(draft, loop, iterations, idle)) return;
  }
}

}  // namespace

bool fuse_iterations(Draft& draft) {
  std::size_t const plain = draft.plan.passes.size();
  for (Loop* const loop : all<Loop>(draft.plan.steps)) {
    loop->may_repeat = loop->is_innermost();
    if (loop->is_innermost()) fuse(draft, *loop);
  }
  number_passes(draft.plan);
  return draft.plan.passes.size() > plain;
}

}  // namespace tally::plan::detail
