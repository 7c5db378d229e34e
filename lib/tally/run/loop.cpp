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

template <class Work>
bool has_any(plan::Plan const& plan, plan::Schedule const& schedule) {
  return std::any_of(schedule.passes.begin(), schedule.passes.end(), [&](int pass) {
    return std::holds_alternative<Work>(plan.passes[pass].work);
  });
}

/// Whether a schedule is one team's work, which can loop inside its kernel.
bool repeats_in_kernel(engine::Engine const& engine, plan::Plan const& plan,
                       plan::Schedule const& schedule) {
  return plan.options.has(plan::Optimisation::fuse_iterations) && schedule.passes.size() == 1 &&
         engine.is_one_team(schedule.passes[0]);
}

}  // namespace

Loop::Loop(engine::Device& device, engine::Engine const& engine, plan::Plan const& plan,
           plan::Stage const& stage, Buffers const& buffers, Drain& drain,
           ranks::Communicator communicator)
    : device_(device),
      engine_(engine),
      plan_(plan),
      stage_(stage),
      loop_(plan.program.loops[stage.loop]),
      buffers_(buffers),
      communicator_(std::move(communicator)),
      schedule_(choose_schedule()),
      feeder_(device, plan, stage, buffers),
      recorder_(device, plan, stage, buffers, drain) {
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
  if (!engine::Device::can_replay() || !plan_.options.has(plan::Optimisation::replay_graphs) ||
      schedule_.passes.empty() || repeats_in_kernel(engine_, plan_, schedule_) || loop_.stepped ||
      has_any<plan::Exchange>(plan_, schedule_)) {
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
  auto const queue = [this] {
    queue_turns(schedule_, replayed_turns_, {.relative = true});
    device_.advance(engine_.clock(), replayed_turns_ * schedule_.iterations, replayed_turns_);
  };
  bool const only_sweeps = !has_any<plan::Call>(plan_, schedule_) && !plan_.options.checks_memory;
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

void Loop::start_timing() {
  if (!start_) start_ = Time::now();
}

double Loop::seconds() const {
  return paused_seconds_ +
         (start_ ? std::chrono::duration<double>(Time::now() - *start_).count() : 0);
}

bool Loop::step() {
  if (queued_ == loop_.count) return false;
  if (replay_ && queued_ == first_ && first_ > 0) device_.advance(engine_.clock(), first_, 0);
  start_timing();
  double const before = seconds();
  Index const earlier = queued_;
  Index const iterations = std::min(batch_, loop_.count - queued_);
  if (!loop_.frames.empty()) communicator_.together([&] { feeder_.deliver(queued_, iterations); });
  recorder_.make_room(queued_ + iterations);
  queue(iterations);
  device_.wait_for_previous_mark();

  // Ranks must queue the same batches, or they would not meet here.
  Index news[] = {has_ended() ? 1 : 0, seconds() - before < batch_seconds ? 0 : 1};
  communicator_.maximum(news);
  auto const [ended, is_long] = news;
  if (ended != 0) return false;
  finished_ = earlier;
  recorder_.keep_up(finished_);
  // With a break, what is queued past the stop is wasted, so batches stay a small part of the
  // whole.
  bool const may_grow =
      batch_ < stage_.batch && (loop_.breaks.empty() || 16 * batch_ < queued_ - first_);
  if (may_grow && is_long == 0) batch_ *= 2;
  return true;
}

// Another thread drains each batch when the device has finished it. The host waits for that only a
// whole batch later, so the ring cannot overflow.
void Loop::step_once() {
  start_timing();
  queue(1);
  if (queued_ % stage_.batch != 0) return;
  if (draining_.valid()) draining_.get();
  draining_ = std::async(std::launch::async, [this, iterations = queued_, wait = device_.mark()] {
    wait();
    if (!has_ended()) recorder_.catch_up(iterations, 0);
  });
}

void Loop::pause() {
  device_.fence();
  paused_seconds_ = seconds();
  start_.reset();
  feeder_.wait();
  if (draining_.valid()) draining_.get();
  if (engine_.status().failure != 0) return;
  finished_ = queued_;
  stop_ = engine_.status().stop;
  if (stop_ != 0) {
    finished_ = engine_.status().end;
    turn_ = finished_ - first_;
    bytes_ = static_cast<double>(turn_) * bytes_of(plan_, schedule_);
  }
  recorder_.catch_up(finished_, stop_);
  for (int const state : stage_.states) {
    plan::Buffer const& buffer = plan_.buffers[state];
    if (buffer.rows == 1 || turn_ % 2 == 0) continue;
    device_.copy(buffers_[state], buffers_[state] + buffer.row_stride * size_of(buffer.storage),
                 buffer.row_bytes());
  }
  device_.fence();
}

void Loop::restore(io::Results const& earlier, Index iterations, int stop) {
  first_ = queued_ = finished_ = iterations;
  stop_ = stop;
  recorder_.restore(earlier, iterations, stop);
}

Progress Loop::progress() const {
  return {finished_ - first_, loop_.count - first_, seconds(), bytes_};
}

}  // namespace tally::run
