#pragma once

// Walks a plan's tree a little at a time, so that the caller can heed signals and make checkpoints.
//
// The walk always rests at the start of a block. Iterations go to the device in batches, at most
// two ahead of it. The host does not wait to learn whether a loop has stopped: kernels past a stop
// return at once, and when the host sees it, it winds its path back to that loop and goes on from
// there. It never passes the end of a loop that may stop without knowing, so there is only ever one
// stop.

#include <tally/run/checkpoint.hpp>
#include <tally/run/loop.hpp>

#include <chrono>

namespace tally::run {

/// The outermost loops' totals so far, in this process.
struct Progress {
  Index iterations = 0;  ///< Finished.
  Index most_iterations = 0;
  double seconds = 0;  ///< From fence to fence, with no set-up.
  double bytes = 0;    ///< Moved by the passes of those iterations.
};

class Runner {
 public:
  explicit Runner(Site& site);

  /// All of them, in the program's order.
  std::deque<Loop>& loops() { return loops_; }
  std::deque<Loop> const& loops() const { return loops_; }
  /// The outermost that is open, or null.
  Loop* open_loop() const { return path_.size() > 1 ? path_[1].loop : nullptr; }
  bool is_done() const { return path_[0].next == site_.plan.steps.size(); }
  Milestone milestone() const;
  Progress progress() const;
  /// Of each loop that the host follows, in all its runs, as far as is certain.
  std::vector<Index> iterations() const;

  /// Queues a block or a batch of iterations. Throws RunError for a failed check, and InputError
  /// for a frame that cannot be read.
  void step();
  /// Queues one iteration of the open loop, which a host program steps.
  void step_once();
  /// Before its first, puts it where another run's was. Its state and counts must be on the device.
  void skip_to(Index iterations, int stop);
  /// Runs a block that is outside all loops, and waits for it. The walk stays where it is.
  void run_once(plan::Block const& block);
  /// Waits for what is queued, and leaves states in row 0 and histories on the host.
  void pause();
  /// Runs the blocks before a checkpoint's again, and gives loops what they had there.
  void return_to(Milestone const& goal, io::Checkpoint const& checkpoint);

 private:
  using Time = std::chrono::steady_clock;

  struct Place {
    Loop* loop;  ///< Null for the deck itself.
    plan::Sequence const* steps;
    std::size_t next = 0;
  };

  /// Returns the loop that follows it in its region, or null.
  Loop* run_block();
  void prepare(Loop& loop, Index iterations);
  void enter(Loop& loop, Index first);
  void end_batch(Loop& loop, Index iterations, Time::time_point start);
  void wait();
  void settle();
  void leave();
  void catch_up(Loop& loop);

  Site& site_;
  Launcher launcher_{site_};
  std::deque<Loop> loops_;
  std::vector<Place> path_;
  double bytes_ = 0, seconds_ = 0;
  std::optional<Time::time_point> running_since_;
};

}  // namespace tally::run
