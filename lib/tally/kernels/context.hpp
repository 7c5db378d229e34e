#pragma once

#include <tally/kernels/launch.hpp>
#include <tally/kernels/portability.hpp>

namespace tally::kernels {

template <class Space>
using TeamOf = typename Kokkos::TeamPolicy<Space>::member_type;

/// What one thread of a sweep knows of its place and time.
///
/// On a GPU, Kokkos runs a team's code on every vector lane, and a "thread" here is one lane: it
/// keeps its own totals between nested ranges. On a CPU a team is one thread of one lane.
template <class Team>
struct Context {
  static constexpr bool gpu = is_gpu<typename Team::execution_space>;

  Team const& team;
  Geometry const& geometry;
  Workspace const& workspace;
  Word* scratch;
  int lane, thread, threads;
  Index counter, turn;
  int depth;

  TALLY_INLINE bool is_past_end() const {
    return depth * time_of_depth + counter >= workspace.clock->end;
  }
  /// Whether this is the first thread of all.
  TALLY_INLINE bool leads() const { return thread == 0 && team.league_rank() == 0; }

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

  /// Calls `f(i)` for each i below `count`, spread over the team.
  template <class F>
  TALLY_INLINE void spread(Index count, F const& f) const {
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, count), f);
  }
};

}  // namespace tally::kernels
