#pragma once

#include <tally/kernels/workspace.hpp>

namespace tally {

/// Sums are the same to the bit in every run with one device and number of threads.
struct Repeatable {};

/// Sums are the same to the bit on every device, with any number of threads, in any layout.
struct Reproducible {};
inline constexpr Reproducible reproducible;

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
    kernels::reserve_scratch(space, kernels::is_gpu<Space> ? 8 : words);
  }

  Workspace(Workspace const&) = delete;
  Workspace& operator=(Workspace const&) = delete;
  Workspace(Workspace&&) noexcept = default;
  Workspace& operator=(Workspace&&) noexcept = default;

  // The rest is for the library's own use.

  kernels::Workspace for_sweep(Space const& space, kernels::WorkspaceSize const& size) {
    return views_.reserve(space, size);
  }

  /// Memory in which one launch of a call leaves something for the next.
  std::span<kernels::Word> notes(Space const& space, Index words) {
    return {kernels::at_least(space, notes_, "tally::notes", words), notes_.size()};
  }

 private:
  kernels::WorkspaceViews<Space> views_;
  Kokkos::View<kernels::Word*, typename Space::memory_space> notes_;
};

}  // namespace tally
