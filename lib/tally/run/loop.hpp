#pragma once

#include <tally/run/feeder.hpp>
#include <tally/run/recorder.hpp>
#include <tally/run/run.hpp>

#include <chrono>

namespace tally::run {

/// Queues one loop's iterations in batches, at most two ahead of the device.
class Loop {
 public:
  Loop(engine::Device& device, engine::Engine const& engine, plan::Plan const& plan,
       plan::Stage const& stage, Buffers const& buffers, Drain& drain,
       ranks::Communicator communicator);

  /// Queues a batch, unless the loop is over.
  bool step();
  /// Queues one iteration of a loop that a host program steps.
  void step_once();
  /// Waits for what is queued, and leaves the state in row 0 and the history on the host. The loop
  /// can go on afterwards.
  void pause();
  /// Takes up a loop of which an earlier run, with these results, did some iterations.
  void restore(io::Results const& earlier, Index iterations, int stop);

  Progress progress() const;
  /// These three tell of the last pause.
  Index iterations() const { return finished_; }
  int stop() const { return stop_; }
  bool is_over() const { return finished_ == loop_.count || stop_ != 0; }
  Recorder& recorder() { return recorder_; }

 private:
  using Time = std::chrono::steady_clock;

  plan::Schedule const& choose_schedule() const;
  void prepare_replay();
  void queue(Index iterations);
  void queue_turns(plan::Schedule const& schedule, Index turns, kernels::Moment moment) const;
  bool has_ended() const;
  void start_timing();
  double seconds() const;

  engine::Device& device_;
  engine::Engine const& engine_;
  plan::Plan const& plan_;
  plan::Stage const& stage_;
  graph::Loop const& loop_;
  Buffers const& buffers_;
  ranks::Communicator communicator_;
  plan::Schedule const& schedule_;  ///< For all but the iterations that do not fill it.
  Feeder feeder_;
  Recorder recorder_;

  std::function<void()> replay_;
  Index replayed_turns_ = 1;
  Index batch_ = 1;
  Index first_ = 0;  ///< The iterations of an earlier run.
  Index queued_ = 0, finished_ = 0, turn_ = 0;
  int stop_ = 0;
  double bytes_ = 0;
  double paused_seconds_ = 0;  ///< That the loop had run for at the last pause.
  std::optional<Time::time_point> start_;
  std::future<void> draining_;
};

}  // namespace tally::run
