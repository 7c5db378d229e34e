#include <tally/run/loop.hpp>

#include <algorithm>

namespace tally::run {
namespace {

/// Batches grow to about this long: enough to hide the host, and little enough to stop soon.
constexpr double batch_seconds = 0.01;
constexpr Index replayed_launches = 64;
constexpr double cached_bytes = 32e6;
constexpr double replayed_bytes = 4e9;  ///< About a millisecond's worth.

double bytes_of(plan::Plan const& plan, plan::Schedule const& schedule) {
  double bytes = 0;
  for (int const pass : schedule.passes) bytes += plan.passes[pass].bytes;
  return bytes;
}

/// Whether a schedule is one team's work, which can loop inside its kernel.
bool repeats_in_kernel(engine::Engine const& engine, plan::Plan const& plan,
                       plan::Schedule const& schedule) {
  return plan.options.has(plan::Optimisation::fuse_iterations) && schedule.passes.size() == 1 &&
         engine.is_one_team(schedule.passes[0]);
}

}  // namespace

Loop::Loop(engine::Device& device, engine::Engine const& engine, plan::Plan const& plan,
           plan::Stage const& stage, std::span<std::byte* const> buffers)
    : device_(device),
      engine_(engine),
      plan_(plan),
      stage_(stage),
      loop_(plan.program.loops[stage.loop]),
      buffers_(buffers),
      schedule_(choose_schedule()),
      feeder_(device, plan, stage, buffers),
      recorder_(device, plan, stage, buffers) {
  prepare_replay();
  batch_ = loop_.frames.empty() ? replayed_turns_ * schedule_.iterations : stage.batch;
}

plan::Schedule const& Loop::choose_schedule() const {
  // Fusing that keeps the passes apart saves only memory traffic, which a cache absorbs anyway.
  bool const only_saves_traffic = stage_.fused.passes.size() > stage_.plain.passes.size();
  bool const plain_is_better = only_saves_traffic && bytes_of(plan_, stage_.plain) < cached_bytes;
  return stage_.fused.passes.empty() || plain_is_better ? stage_.plain : stage_.fused;
}

void Loop::prepare_replay() {
  if (!engine::Device::is_gpu() || !plan_.options.has(plan::Optimisation::replay_graphs) ||
      schedule_.passes.empty() || repeats_in_kernel(engine_, plan_, schedule_)) {
    return;
  }
  // Library calls have their state's row frozen into the graph, so it must span an even number of
  // turns.
  Index const most_turns = std::min(stage_.batch, loop_.count / 2) / schedule_.iterations;
  if (most_turns < 2) return;
  replayed_turns_ = 2;
  while (2 * replayed_turns_ <= most_turns &&
         replayed_turns_ * std::ssize(schedule_.passes) < replayed_launches &&
         static_cast<double>(replayed_turns_) * bytes_of(plan_, schedule_) < replayed_bytes) {
    replayed_turns_ *= 2;
  }
  bool const only_sweeps = std::all_of(
      schedule_.passes.begin(), schedule_.passes.end(),
      [&](int pass) { return std::holds_alternative<plan::Sweep>(plan_.passes[pass].work); });
  auto const queue = [this] {
    queue_turns(schedule_, replayed_turns_, {.relative = true});
    device_.advance(engine_.clock(), replayed_turns_ * schedule_.iterations, replayed_turns_);
  };
  replay_ = device_.capture(queue, only_sweeps);
}

bool Loop::has_ended() const { return engine_.status().stop != 0 || engine_.status().failure != 0; }

void Loop::queue_turns(plan::Schedule const& schedule, Index turns, kernels::Moment moment) const {
  moment.iterations = schedule.iterations;
  moment.stoppable = !loop_.breaks.empty();
  if (repeats_in_kernel(engine_, plan_, schedule)) {
    moment.repeat = static_cast<int>(turns);
    if (turns > 0) engine_.launch(schedule.passes[0], moment);
    return;
  }
  for (; turns > 0 && (moment.relative || !has_ended());
       --turns, ++moment.turn, moment.counter += moment.iterations) {
    for (int const pass : schedule.passes) engine_.launch(pass, moment);
  }
}

// Every batch but the last is a whole number of replays, so the device's clock keeps up.
void Loop::queue(Index iterations) {
  Index const end = queued_ + iterations;
  auto const count = [&](plan::Schedule const& schedule, Index turns) {
    queued_ += turns * schedule.iterations;
    turn_ += turns;
    bytes_ += static_cast<double>(turns) * bytes_of(plan_, schedule);
  };
  while (replay_ && end - queued_ >= replayed_turns_ * schedule_.iterations) {
    if (!has_ended()) replay_();
    count(schedule_, replayed_turns_);
  }
  for (plan::Schedule const* schedule : {&schedule_, &stage_.plain}) {
    Index const turns = (end - queued_) / schedule->iterations;
    queue_turns(*schedule, turns, {.counter = queued_, .turn = turn_});
    count(*schedule, turns);
  }
}

bool Loop::step() {
  if (queued_ == loop_.count || has_ended()) return false;
  Time::time_point const now = Time::now();
  if (queued_ == 0) start_ = now;
  Index const earlier = queued_;
  Index const iterations = std::min(batch_, loop_.count - queued_);
  feeder_.deliver(queued_, iterations);
  queue(iterations);

  device_.wait_for_previous_mark();
  if (has_ended()) return false;
  finished_ = earlier;
  recorder_.keep_up(finished_);
  Time::time_point const later = Time::now();
  seconds_ = std::chrono::duration<double>(later - start_).count();
  // With a break, what is queued past the stop is wasted, so batches stay a small part of the
  // whole.
  bool const may_grow = batch_ < stage_.batch && (loop_.breaks.empty() || 16 * batch_ < queued_);
  if (may_grow && std::chrono::duration<double>(later - now).count() < batch_seconds) batch_ *= 2;
  return true;
}

void Loop::finish() {
  device_.fence();
  if (queued_ > 0) seconds_ = std::chrono::duration<double>(Time::now() - start_).count();
  feeder_.stop();
  if (engine_.status().failure != 0) return;
  finished_ = queued_;
  stop_ = engine_.status().stop;
  if (stop_ != 0) {
    finished_ = turn_ = engine_.status().end;
    bytes_ = static_cast<double>(finished_) * bytes_of(plan_, schedule_);
  }
  recorder_.finish(finished_, stop_);
  for (int const state : stage_.states) {
    plan::Buffer const& buffer = plan_.buffers[state];
    if (buffer.rows == 1 || turn_ % 2 == 0) continue;
    device_.copy(buffers_[state], buffers_[state] + buffer.row_stride * size_of(buffer.storage),
                 buffer.row_bytes());
  }
  engine_.reset_clock();
}

Progress Loop::progress() const { return {finished_, loop_.count, seconds_, bytes_}; }

}  // namespace tally::run
