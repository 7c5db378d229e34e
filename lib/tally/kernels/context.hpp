#pragma once

#include <tally/kernels/instant.hpp>
#include <tally/kernels/portability.hpp>

namespace tally::kernels {

template <class Space>
using TeamOf = typename Kokkos::TeamPolicy<Space>::member_type;

/// What one thread of a sweep knows of its place and time.
///
/// On a GPU, Kokkos runs a team's code on every vector lane, and a "thread" here is one lane: it
/// keeps its own totals between nested ranges. On a CPU a team is one thread of one lane.
template <class Team>
struct Context : Instant {
  static constexpr bool gpu = is_gpu<typename Team::execution_space>;

  Team const& team;
  Geometry const& geometry;
  Word* scratch;
  int lane, thread, threads;

  /// Whether this is the first thread of all.
  TALLY_INLINE bool leads() const { return thread == 0 && team.league_rank() == 0; }

  /// Calls `f(i)` for each i below `count`, spread over the team.
  template <class F>
  TALLY_INLINE void spread(Index count, F const& f) const {
    Kokkos::parallel_for(Kokkos::TeamVectorRange(team, count), f);
  }
};

}  // namespace tally::kernels
