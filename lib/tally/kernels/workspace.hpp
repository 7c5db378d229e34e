#pragma once

// The Views behind a Workspace, for decks and the library alike. A launch takes only their
// pointers, which keeps its closure small and counts no references.

#include <tally/kernels/geometry.hpp>
#include <tally/kernels/kokkos_ext.hpp>

namespace tally::kernels {

/// Replaces a View that is too short with a longer one, of zeros.
template <class Space, class View>
auto* at_least(Space const& space, View& view, char const* label, Index size) {
  if (static_cast<Index>(view.size()) < size) {
    // Queued kernels may still use the old memory.
    if (view.size() > 0) kernels::fence(space, "tally::grow_workspace");
    view = {};
    view = View(Kokkos::view_alloc(space, std::string(label)), size);
  }
  return view.data();
}

template <class Space>
struct WorkspaceViews {
  Kokkos::View<Word*, typename Space::memory_space> partials;
  Kokkos::View<unsigned*, typename Space::memory_space> tickets;
  Kokkos::View<Index*, typename Space::memory_space> bins;

  /// A Workspace of at least this size, with no clock.
  Workspace reserve(Space const& space, WorkspaceSize const& size) {
    return {at_least(space, partials, "tally::partials", size.partials),
            at_least(space, tickets, "tally::tickets", size.tickets),
            at_least(space, bins, "tally::bins", size.bins), nullptr, nullptr};
  }
};

struct Idle {
  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& /*team*/) const {}
};

/// Kokkos allocates team scratch when a launch first needs it. Until it has some at level 1, its
/// CUDA back end allocates 0 bytes at every launch.
template <class Space>
void reserve_scratch(Space const& space, Index bytes) {
  Kokkos::TeamPolicy<Space> policy(space, 1, 1);
  policy.set_scratch_size(1, Kokkos::PerTeam(bytes));
  Kokkos::parallel_for("tally::reserve_scratch", policy, Idle{});
}

}  // namespace tally::kernels
