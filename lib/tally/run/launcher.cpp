#include <tally/run/launcher.hpp>

#include <tally/graph/cadence.hpp>

namespace tally::run {

void Launcher::visit(plan::Block const& block, kernels::Moment const& moment) const {
  for (int const pass : block.passes) {
    site_.engine.launch(pass, moment);
    if (site_.check != nullptr) site_.check->after(pass);
  }
  site_.engine.finish_exchange();
}

void Launcher::visit(plan::Loop const& loop, kernels::Moment const& /*outer*/) const {
  kernels::Moment moment = start_of(loop);
  iterate(loop, moment, site_.plan.source_of(loop).count);
  leave(loop, moment.turn);
}

void Launcher::iterate(plan::Loop const& loop, kernels::Moment& moment, Index iterations) const {
  iterate_in_stretches(loop, moment, iterations,
                       [&](Index count) { iterate_freely(loop, moment, count); });
}

void Launcher::iterate_in_stretches(plan::Loop const& loop, kernels::Moment& moment,
                                    Index iterations,
                                    std::function<void(Index)> const& freely) const {
  if (!loop.prefers_fused || loop.fused.unless == graph::no_node) return freely(iterations);
  graph::Cadence const exceptions(site_.plan.program.graph, loop.fused.unless);
  for (Index const end = moment.counter + iterations; moment.counter < end;) {
    Index next = moment.counter;
    while (next < end && !exceptions.holds(next)) ++next;
    freely(next - moment.counter);
    if (next < end) iterate_singly(loop, moment, 1);
  }
}

void Launcher::iterate_singly(plan::Loop const& loop, kernels::Moment& moment,
                              Index iterations) const {
  repeat(loop, loop.last_block(), moment, iterations);
}

void Launcher::iterate_freely(plan::Loop const& loop, kernels::Moment& moment,
                              Index iterations) const {
  if (loop.is_innermost()) {
    plan::Block const& usual = usual_block(loop);
    repeat(loop, usual, moment, iterations / usual.iterations);
    return iterate_singly(loop, moment, iterations % usual.iterations);
  }
  // The device would skip what follows a stop, but a CPU has seen it already.
  Index const end = moment.counter + iterations;
  while (moment.counter < end && !site_.engine.has_ended()) {
    for (plan::Step const& step : loop.body)
      std::visit([&](auto const& work) { visit(work, moment); }, step.work);
    end_iteration(loop, moment);
  }
  moment.counter = end;
}

void Launcher::repeat(plan::Loop const& loop, plan::Block const& block, kernels::Moment& moment,
                      Index turns) const {
  kernels::Moment now = moment;
  now.iterations = block.iterations;
  moment.counter += turns * block.iterations;
  moment.turn += turns;
  if (repeats_in_kernel(loop, block)) {
    now.repeat = static_cast<int>(turns);
    if (turns > 0) visit(block, now);
    return;
  }
  for (; now.turn < moment.turn && !site_.engine.has_ended();
       ++now.turn, now.counter += now.iterations)
    visit(block, now);
}

void Launcher::end_iteration(plan::Loop const& loop, kernels::Moment& moment) const {
  gather_states(loop, 1);
  ++moment.counter;
}

// The copy is not skipped after a stop, but then it only does again what it did last.
void Launcher::gather_states(plan::Loop const& loop, Index turns) const {
  for (int const state : loop.states) {
    plan::Buffer const& buffer = site_.plan.buffers[state];
    if (buffer.rows == 1 || turns % 2 == 0) continue;
    site_.device.copy(site_.buffers[state],
                      site_.buffers[state] + buffer.row_stride * size_of(buffer.storage),
                      buffer.row_bytes());
  }
}

void Launcher::leave(plan::Loop const& loop, Index turns) const {
  gather_states(loop, turns);
  if (site_.check != nullptr) site_.check->after(loop);
}

plan::Block const& Launcher::usual_block(plan::Loop const& loop) const {
  bool const is_refused = loop.is_resident && !site_.engine.can_launch(loop.fused.passes[0]);
  return is_refused ? loop.last_block() : loop.usual_block();
}

bool Launcher::repeats_in_kernel(plan::Loop const& loop, plan::Block const& block) const {
  if (loop.is_resident && &block == &loop.fused) return true;
  return loop.may_repeat && block.passes.size() == 1 && site_.engine.is_one_team(block.passes[0]);
}

}  // namespace tally::run
