#include <tally/run/replay.hpp>

namespace tally::run {
namespace {

constexpr double replayed_launches = 64;
constexpr double replayed_bytes = 4e9;  ///< About a millisecond's worth.

}  // namespace

Replay::Replay(Site const& site, plan::Loop const& loop, Index most)
    : engine_(site.engine), launcher_(site), loop_(loop) {
  plan::Plan const& plan = site.plan;
  // Which row of a state a launch uses is frozen into the graph, so it spans an even number of
  // turns.
  Index const most_turns = std::min(most, plan.source_of(loop).count / 2) / iterations();
  if (!loop.may_replay || !engine::Device::can_replay() || most_turns < 2 ||
      launcher_.repeats_in_kernel(loop, launcher_.usual_block(loop))) {
    return;
  }
  for (turns_ = 2; 2 * turns_ <= most_turns; turns_ *= 2) {
    plan::Cost const cost = plan.cost_of(loop, iterations());
    if (cost.launches >= replayed_launches || cost.bytes >= replayed_bytes) break;
  }
  auto const queue = [&] {
    kernels::Moment moment = Launcher::start_of(loop);
    moment.relative = true;
    launcher_.iterate_freely(loop, moment, iterations());
    engine_.advance_clock(iterations());
  };
  graph_ = site.device.capture(queue);
}

void Replay::iterate(kernels::Moment& moment, Index count) {
  Index const doubted = std::min(count, doubted_);
  if (doubted > 0) launcher_.iterate_singly(loop_, moment, doubted);
  doubted_ -= doubted;
  launcher_.iterate_in_stretches(loop_, moment, count - doubted,
                                 [&](Index stretch) { iterate_freely(moment, stretch); });
}

void Replay::iterate_freely(kernels::Moment& moment, Index count) {
  Index const end = moment.counter + count;
  if (graph_ && moment.turn % 2 == 1 && count > iterations())
    launcher_.iterate_freely(loop_, moment, loop_.usual_block().iterations);
  while (graph_ && moment.turn % 2 == 0 && end - moment.counter >= iterations()) {
    if (!engine_.has_ended()) {
      if (clock_ != moment.counter) engine_.set_clock(moment.counter);
      graph_();
      clock_ = moment.counter + iterations();
    }
    moment.counter += iterations();
    if (loop_.is_innermost()) moment.turn += turns_;
  }
  launcher_.iterate_freely(loop_, moment, end - moment.counter);
}

}  // namespace tally::run
