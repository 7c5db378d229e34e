// Fusing iterations is unrolling the graph, and letting the planner fuse what it can. Independent
// elements then stay in registers for many iterations. Where each iteration waits for a reduction,
// the passes stay apart, but they recompute the state instead of storing it.

#include <tally/plan/detail/phases.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr int most_iterations = 32;
constexpr int most_interpreted =
    4;  ///< Its totals take scratch, and it is bound by dispatch anyway.
constexpr int recomputed_iterations = 4;
constexpr int most_cost = 300;  ///< Past this a pass is bound by arithmetic, and slow to compile.
constexpr int most_fused_loads = 8;
constexpr double cached_bytes = 32e6;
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

/// Gives a fused sweep the tiling of the plain one over the same space, so that their sums agree
/// to the bit. Returns whether that can be done, and pays.
bool inherit_tiling(Plan const& plan, Block const& plain, Sweep& fused) {
  std::optional<Tiling> tiling;
  int loads = most_fused_loads;
  for (int const pass : plain.passes) {
    Sweep const& sweep = *sweep_of(plan.passes[pass]);
    if (sweep.extents != fused.extents || sweep.kept != fused.kept || sweep.across != fused.across)
      continue;
    if (tiling && *tiling != sweep.tiling) return false;
    tiling = sweep.tiling;
    loads = std::max(loads, count_loads(sweep));
  }
  if (!tiling) return false;
  // The fused sweep's own choice says whether its scratch fits a team of the inherited size.
  bool const fits = fused.tiling.threads >= tiling->threads;
  fused.tiling = *tiling;
  return fits && fused.cost() <= most_cost && count_loads(fused) <= loads;
}

double total_bytes(std::span<Pass const> passes) {
  double bytes = 0;
  for (Pass const& pass : passes) bytes += pass.bytes;
  return bytes;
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
  while (iterations > 1 &&
         (cost * iterations > 2 * most_cost || instructions * iterations > most_instructions ||
          row_bytes * iterations > most_row_bytes))
    iterations /= 2;
  // A short loop that runs many times had best be one launch each time.
  Index const count = plan.source_of(loop).count;
  return loop.depth > 1 && count < iterations ? static_cast<int>(count) : iterations;
}

/// The sinks of `iterations` iterations of a loop in a row, given those of one.
std::vector<Sink> unroll(Graph& graph, graph::Loop const& loop, std::span<Sink const> sinks,
                         int iterations) {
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
  return unrolled;
}

void fuse(Draft& draft, Loop& loop) {
  Plan& plan = draft.plan;
  Graph& graph = plan.program.graph;
  Block const& plain = loop.last_block();
  graph::Loop const& source = plan.source_of(loop);
  std::size_t const count = plain.passes.size();
  if (count == 0 || count > most_passes || source.ends_early() || source.stepped) return;
  if (!std::all_of(plain.passes.begin(), plain.passes.end(),
                   [&](int pass) { return sweep_of(plan.passes[pass]) != nullptr; }))
    return;
  double const plain_bytes = plan.cost_of(plain).bytes;

  Places const places(plan, draft.homes, plain.number);
  for (int iterations = first_guess(plan, loop); iterations > 1; iterations /= 2) {
    std::vector<Sink> const sinks = unroll(graph, source, draft.sinks[plain.number], iterations);
    // Without their guards, two iterations might write one row in either order.
    if (!std::all_of(sinks.begin(), sinks.end(), [&](Sink const& sink) {
          return is_known_at_start(graph, places, sink.guard);
        }))
      return;
    std::size_t const buffers = plan.buffers.size();
    std::vector<Pass> passes = make_passes(plan, draft.homes, plain.number, sinks);
    bool const recomputes = iterations == recomputed_iterations && !plan.options.interpreted &&
                            count == 1 && std::ssize(passes) == iterations &&
                            total_bytes(passes) < 0.7 * iterations * plain_bytes;
    auto const inherits = [&](Pass& pass) {
      return inherit_tiling(plan, plain, std::get<Sweep>(pass.work));
    };
    if ((passes.size() <= count || recomputes) &&
        std::all_of(passes.begin(), passes.end(), inherits)) {
      // Fusing that keeps the passes apart saves only memory traffic, which a cache absorbs anyway.
      loop.prefers_fused = passes.size() <= count || plain_bytes >= cached_bytes;
      loop.fused = {plain.number, {}, iterations};
      return add_passes(plan, loop.fused, std::move(passes));
    }
    plan.buffers.resize(buffers);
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
