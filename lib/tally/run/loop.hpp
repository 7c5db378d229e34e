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
       plan::Stage const& stage, std::span<std::byte* const> buffers);

  /// Queues a batch, unless the loop is over.
  bool step();
  /// Waits for what is queued, and makes that the loop's end.
  void finish();

  Progress progress() const;
  bool was_stopped() const { return stop_ != 0; }
  void take_records(std::vector<io::Result>& results) { recorder_.take(results); }

 private:
  using Time = std::chrono::steady_clock;

  plan::Schedule const& choose_schedule() const;
  void prepare_replay();
  void queue(Index iterations);
  void queue_turns(plan::Schedule const& schedule, Index turns, kernels::Moment moment) const;
  bool has_ended() const;

  engine::Device& device_;
  engine::Engine const& engine_;
  plan::Plan const& plan_;
  plan::Stage const& stage_;
  graph::Loop const& loop_;
  std::span<std::byte* const> buffers_;
  plan::Schedule const& schedule_;  ///< For all but the iterations that do not fill it.
  Feeder feeder_;
  Recorder recorder_;

  std::function<void()> replay_;
  Index replayed_turns_ = 1;
  Index batch_ = 1;
  Index queued_ = 0, finished_ = 0, turn_ = 0;
  int stop_ = 0;
  double bytes_ = 0, seconds_ = 0;
  Time::time_point start_;
};

}  // namespace tally::run
