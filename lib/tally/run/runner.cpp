#include <tally/run/runner.hpp>

#include <tally/error.hpp>

namespace tally::run {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Runner::Runner(Site& site) : site_(site), path_{{nullptr, &site.plan.steps}} {
  for (plan::Loop const* loop : plan::all<plan::Loop>(site.plan.steps)) {
    int const parent = site.plan.source_of(*loop).parent;
    loops_.emplace_back(site, *loop, parent != graph::no_loop && loops_[parent].most_batch > 0);
  }
}

/// Before more iterations are queued, their frames must be there, and room for their rows.
void Runner::prepare(Loop& loop, Index iterations) {
  loop.feeder.deliver(loop.moment.counter + iterations);
  loop.recorder.make_room(loop.moment.counter, iterations);
  if (loop.most_batch == 0) return;
  for (int const inner : loop.source.body.loops)
    prepare(loops_[inner], iterations * loops_[inner].source.count);
}

void Runner::step() {
  Loop* const loop = path_.back().loop;
  auto const start = Time::now();
  if (loop != nullptr && !running_since_) running_since_ = start;
  engine::Region const region(loop != nullptr ? loop->label : "tally::once");
  if (loop != nullptr && path_.back().next == 0) {
    Index const done = loop->moment.counter;
    Index const iterations = loop->source.stepped ? 1
                                                  : std::min(loop->pace.next(done - loop->first),
                                                             loop->source.count - done);
    if (iterations == 0) return settle();
    prepare(*loop, iterations);
    if (loop->most_batch > 0) {
      loop->replay.iterate(loop->moment, iterations);
      bytes_ += site_.plan.cost_of(loop->steps, iterations).bytes;
      return end_batch(*loop, iterations, start);
    }
  }
  if (Loop* const next = run_block()) return enter(*next, 0);
  if (loop == nullptr) return;
  launcher_.end_iteration(loop->steps, loop->moment);
  path_.back().next = 0;
  end_batch(*loop, 1, start);
}

void Runner::step_once() {
  if (open_loop()->stop != 0) return;
  do step();
  while (path_.size() > 2 || path_.back().next != 0);
}

void Runner::skip_to(Index iterations, int stop) {
  site_.device.fence();
  Loop& loop = *open_loop();
  path_.pop_back();
  enter(loop, iterations);
  loop.stop = stop;
  // It is the last of the outermost loops, so all later ones are in it.
  for (Loop& own : loops_) {
    if (own.steps.index >= loop.steps.index) own.recorder.take_up(iterations, stop);
  }
}

void Runner::run_once(plan::Block const& block) {
  for (int const pass : block.passes) {
    if (site_.check != nullptr) site_.check->before(pass, pass + 1);
    launcher_.visit(plan::Block{.passes = {pass}}, {});
  }
  wait();
}

Loop* Runner::run_block() {
  auto& [loop, steps, next] = path_.back();
  auto const& block = std::get<plan::Block>((*steps)[next++].work);
  if (loop != nullptr) {
    launcher_.visit(block, loop->moment);
    bytes_ += site_.plan.cost_of(block).bytes;
  } else {
    run_once(block);
  }
  return next < steps->size() ? &loops_[std::get<plan::Loop>((*steps)[next++].work).index]
                              : nullptr;
}

void Runner::enter(Loop& loop, Index first) {
  if (site_.check != nullptr && loop.steps.depth == 1)
    site_.check->before(loop.steps.start(), loop.steps.end());
  loop.moment = Launcher::start_of(loop.steps);
  loop.moment.counter = loop.first = loop.finished = first;
  loop.replay.restart();
  loop.feeder.start(first);
  path_.push_back({&loop, &loop.steps.body});
}

void Runner::end_batch(Loop& loop, Index iterations, Time::time_point start) {
  // A host program has its own pace.
  if (loop.source.stepped) return loop.recorder.follow(loop.moment.counter);
  site_.device.wait_for_previous_mark();
  // Ranks must queue the same batches, or they would not meet here.
  Index news[] = {site_.engine.has_ended() ? 1 : 0,
                  seconds_since(start) < Pace::batch_seconds ? 0 : 1};
  site_.communicator.maximum(news);
  auto const [ended, is_long] = news;
  if (ended != 0) return settle();
  loop.finished = loop.moment.counter - iterations;
  loop.recorder.keep_up(loop.finished);
  if (is_long == 0) loop.pace.was_short(iterations);
  if (loop.moment.counter < loop.source.count) return;
  if (loop.source.may_stop() || loop.steps.depth == 1)
    settle();
  else
    leave();
}

void Runner::wait() {
  site_.device.fence();
  site_.communicator.together([&] {
    if (int const failure = site_.engine.status().failure; failure != 0) {
      graph::Check const& check = site_.plan.program.checks[failure - 1];
      throw CheckError(check.message, check.exception);
    }
  });
}

/// Waits, and leaves the loop that has stopped, or the innermost if it has run to its count.
void Runner::settle() {
  wait();
  if (site_.engine.has_stopped()) {
    Index const end = site_.engine.status().end;
    path_.resize(end / kernels::time_of_depth + 1);
    path_.back().next = 0;
    Loop& loop = *path_.back().loop;
    Index const iterations = end % kernels::time_of_depth;
    int const which = site_.engine.status().stop;
    if (loop.most_batch > 0)
      bytes_ -= site_.plan.cost_of(loop.steps, loop.moment.counter - iterations).bytes;
    loop.stop = which > 0 && which <= std::ssize(loop.source.breaks) ? which : 0;
    loop.moment.counter = iterations;
    if (loop.steps.is_innermost())
      loop.moment.turn =
          which < 0 ? 0 : site_.engine.status().turn + (which == kernels::turn_back ? 0 : 1);
    if (which == kernels::turn_back) {
      loop.replay.turn_back();
      return site_.engine.restart();
    }
    loop.pace.expect(iterations);
    if (loop.source.stepped) return;
    site_.engine.restart();
    leave();
  } else if (auto const& [loop, steps, next] = path_.back();
             loop != nullptr && next == 0 && loop->moment.counter == loop->source.count) {
    leave();
  }
}

void Runner::leave() {
  Loop& loop = *path_.back().loop;
  path_.pop_back();
  loop.earlier += loop.moment.counter;
  if (loop.steps.depth == 1) catch_up(loop);
  launcher_.leave(loop.steps, loop.moment.turn);
}

/// Stops the watch, and brings a nest's histories to the host. The device must be idle.
void Runner::catch_up(Loop& loop) {
  if (running_since_) seconds_ += seconds_since(*std::exchange(running_since_, std::nullopt));
  engine::Region const region("tally::drain");
  loop.finished = loop.moment.counter;
  loop.feeder.wait();
  loop.recorder.catch_up(loop.finished, loop.stop);
  for (int const inner : loop.source.body.loops) catch_up(loops_[inner]);
}

void Runner::pause() {
  if (open_loop() != nullptr) settle();
  if (open_loop() != nullptr) {
    catch_up(*open_loop());
    launcher_.gather_states(path_.back().loop->steps, path_.back().loop->moment.turn);
  }
  site_.device.fence();
}

void Runner::return_to(Milestone const& goal, io::Checkpoint const& checkpoint) {
  while (milestone().block < goal.block) {
    if (auto const& [loop, steps, next] = path_.back(); loop != nullptr && next == 0)
      prepare(*loop, 1);
    Loop& loop = *run_block();
    wait();
    site_.engine.restart();
    restore_loop(site_, checkpoint, loop.steps, goal.block);
    if (loop.source.body.holds(goal.block))
      enter(loop, goal.iterations[loop.steps.index]);
    else
      launcher_.leave(loop.steps, 0);
  }
}

Milestone Runner::milestone() const {
  auto const& [loop, steps, next] = path_.back();
  Milestone milestone{is_done() ? site_.plan.program.last_block() + 1
                                : std::get<plan::Block>((*steps)[next].work).number};
  for (Loop const& each : loops_) {
    bool const matters = each.steps.depth == 1 || each.source.body.holds(milestone.block);
    milestone.iterations.push_back(matters ? each.finished : 0);
    milestone.stops.push_back(each.steps.depth == 1 ? each.stop : 0);
  }
  return milestone;
}

std::vector<Index> Runner::iterations() const {
  std::vector<Index> counts;
  for (Loop const& loop : loops_) counts.push_back(loop.earlier);
  for (Place const& place : std::span(path_).subspan(1))
    counts[place.loop->steps.index] += place.loop->finished;
  return counts;
}

Progress Runner::progress() const {
  Progress sum{0, 0, seconds_ + (running_since_ ? seconds_since(*running_since_) : 0), bytes_};
  for (Loop const& loop : loops_) {
    if (loop.steps.depth > 1) continue;
    sum.iterations += loop.finished - loop.first;
    sum.most_iterations =
        std::min(sum.most_iterations + std::min(loop.source.count, graph::endless) - loop.first,
                 graph::endless);
  }
  return sum;
}

}  // namespace tally::run
