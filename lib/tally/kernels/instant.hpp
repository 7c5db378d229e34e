#pragma once

#include <tally/kernels/launch.hpp>

namespace tally::kernels {

/// What a sweep knows of its time, and how it ends a loop or the run.
struct Instant {
  Workspace const& workspace;
  Index counter, turn;
  int depth;

  TALLY_INLINE bool is_past_end() const {
    return depth * time_of_depth + counter >= workspace.clock->end;
  }

  /// Makes this iteration its loop's last if `which` is positive, and skips the loop that follows
  /// if it is negative.
  TALLY_INLINE void stop(int which) const {
    if (which == 0) return;
    workspace.clock->end = workspace.status->end =
        depth * time_of_depth + (which == turn_back ? counter
                                 : which > 0        ? counter + 1
                                                    : time_of_depth);
    workspace.status->turn = turn;
    workspace.status->stop = which;
  }

  /// Fails the run, unless an earlier check has.
  TALLY_INLINE void fail(bool failed, int check) const {
    if (failed && workspace.clock->failure == 0) {
      workspace.clock->failure = workspace.status->failure = check + 1;
    }
  }
};

}  // namespace tally::kernels
