#pragma once

#include <tally/run/feeder.hpp>
#include <tally/run/pace.hpp>
#include <tally/run/recorder.hpp>
#include <tally/run/replay.hpp>

namespace tally::run {

/// One loop as it runs: how far it has got, and the parts that serve it, none of which knows
/// another.
struct Loop {
  /// `is_inlined` says that the loop around it queues it whole.
  Loop(Site& site, plan::Loop const& steps, bool is_inlined);

  plan::Loop const& steps;
  graph::Loop const& source;
  std::string label;
  /// The most iterations that can be queued whole. It is 0 if the host must follow an inner loop.
  Index most_batch;
  Feeder feeder;
  Recorder recorder;
  Replay replay;
  Pace pace;

  kernels::Moment moment;  ///< Of the next iteration to queue.
  Index first = 0;         ///< Of this run: more than 0 if it resumes a checkpoint's.
  Index finished = 0;      ///< As far as the host knows.
  Index earlier = 0;       ///< The iterations of the runs that have ended.
  int stop = 0;            ///< Which `break` has ended it.
};

}  // namespace tally::run
