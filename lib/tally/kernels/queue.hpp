#pragma once

// Launches a sweep through Kokkos.

#include <tally/kernels/kokkos_ext.hpp>
#include <tally/kernels/sweep.hpp>

#include <string>

namespace tally::kernels {

/// Of a launch, for a Kernel with these Bounds.
template <class... Bounds, class Space>
auto team_policy(Space const& space, Policy const& sizes) {
  constexpr int alignment_slack = 2 * scratch_alignment(is_gpu<Space>);
  Kokkos::TeamPolicy<Space, Bounds...> policy(space, sizes.league, sizes.team_size, sizes.lanes);
  policy.set_scratch_size(sizes.scratch_level,
                          Kokkos::PerTeam(sizes.scratch * sizeof(Word) + alignment_slack));
  // Without the hint, Kokkos passes a closure of 512 bytes or more through a copy and a wait.
  return Kokkos::Experimental::require(policy,
                                       Kokkos::Experimental::WorkItemProperty::HintLightWeight);
}

/// Queues a Kernel of this Body's form. Nothing is allocated, copied or waited for.
template <class B, class Space, class Kernel>
void queue(Space const& space, std::string const& label, Policy const& sizes,
           Kernel const& kernel) {
  using Bounds = Kokkos::LaunchBounds<B::threads, B::resident_teams>;
  Kokkos::parallel_for(label, team_policy<Bounds>(space, sizes), kernel);
}

template <class B, class Space>
requires Body<B, Space>
void sweep(Space const& space, std::string const& label, Launch const& launch,
           typename B::Arguments const& arguments) {
  queue<B>(space, label, launch.geometry.policy, Sweep<Space, B>(launch, arguments));
}

}  // namespace tally::kernels
