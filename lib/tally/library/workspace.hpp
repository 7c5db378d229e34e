#pragma once

#include <tally/kernels/geometry.hpp>
#include <tally/kernels/kokkos_ext.hpp>

namespace tally {

/// Sums are the same to the bit in every run with one device and number of threads.
struct Repeatable {};

/// Sums are the same to the bit on every device, with any number of threads, in any layout.
struct Reproducible {};
inline constexpr Reproducible reproducible;

namespace detail {

struct Idle {
  template <class Team>
  KOKKOS_FUNCTION void operator()(Team const& /*team*/) const {}
};

}  // namespace detail

/// The scratch memory of the calls on one execution space instance. Calls that may run at the same
/// time need one each. It starts with room for ordinary calls, and grows for one that needs more.
template <class Space, class Mode = Repeatable>
class Workspace {
  static_assert(std::is_same_v<Mode, Repeatable> || std::is_same_v<Mode, Reproducible>);

 public:
  explicit Workspace(Space const& space, Mode /*mode*/ = {}) {
    constexpr Index words = 1 << 16;
    for_sweep(space, {2 * words, words, words});
    notes(space, words);
    // Kokkos allocates team scratch when a launch first needs it. Until it has some at level 1, its
    // CUDA back end allocates 0 bytes at every launch.
    Kokkos::TeamPolicy<Space> policy(space, 1, 1);
    policy.set_scratch_size(1, Kokkos::PerTeam(kernels::is_gpu<Space> ? 8 : words));
    Kokkos::parallel_for("tally::reserve_scratch", policy, detail::Idle{});
  }

  Workspace(Workspace const&) = delete;
  Workspace& operator=(Workspace const&) = delete;
  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(Workspace&&) noexcept = default;

  // The rest is for the library's own use.

  kernels::Workspace for_sweep(Space const& space, kernels::WorkspaceSize const& size) {
    return {at_least(space, partials_, "tally::partials", size.partials),
            at_least(space, tickets_, "tally::tickets", size.tickets),
            at_least(space, bins_, "tally::bins", size.bins), nullptr, nullptr};
  }

  /// Memory in which one launch of a call leaves something for the next.
  std::span<kernels::Word> notes(Space const& space, Index words) {
    return {at_least(space, notes_, "tally::notes", words), notes_.size()};
  }

 private:
  template <class T>
  using Buffer = Kokkos::View<T*, typename Space::memory_space>;

  template <class T>
  static T* at_least(Space const& space, Buffer<T>& buffer, char const* label, Index size) {
    if (static_cast<Index>(buffer.size()) < size) {
      // Queued kernels may still use the old memory.
      if (buffer.size() > 0) kernels::fence(space, "tally::grow_workspace");
      buffer = {};
      buffer = Buffer<T>(Kokkos::view_alloc(space, std::string(label)), size);
    }
    return buffer.data();
  }

  Buffer<kernels::Word> partials_, notes_;
  Buffer<unsigned> tickets_;
  Buffer<Index> bins_;
};

}  // namespace tally
