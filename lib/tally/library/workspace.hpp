#pragma once

#include <tally/kernels/workspace.hpp>

#include <memory>

namespace tally {

template <class Space>
class Communicator;

namespace detail {
template <class Space>
class Ledger;
}

/// Sums are the same to the bit in every run with one device and number of threads.
struct Repeatable {};

/// Sums are the same to the bit on every device, with any number of threads, in any layout.
struct Reproducible {};
inline constexpr Reproducible reproducible;

/// Whether a call's results are of its own range, or of those of all a Communicator's ranks.
struct OneProcess {};
struct AcrossRanks {};

/// The scratch memory of the calls on one execution space instance. Calls that may run at the same
/// time need one each. It starts with room for ordinary calls, and grows for one that needs more.
template <class Space, class Mode = Repeatable, class Scope = OneProcess>
class Workspace {
  static_assert(std::is_same_v<Mode, Repeatable> || std::is_same_v<Mode, Reproducible>);

 public:
  static constexpr bool reproducible = std::is_same_v<Mode, Reproducible>;
  static constexpr bool across_ranks = std::is_same_v<Scope, AcrossRanks>;

  explicit Workspace(Space const& space, Mode /*mode*/ = {}) {
    static_assert(!across_ranks, "this Workspace needs a Communicator");
    reserve(space);
  }

  Workspace(Space const& space, Communicator<Space> const& ranks, Mode /*mode*/ = {})
      : ledger_(ranks.ledger()) {
    static_assert(across_ranks, "with a Communicator, it is a Workspace<Space, Mode, AcrossRanks>");
    ledger_->channel()->guard("Workspace", [&] { reserve(space); });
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

  detail::Ledger<Space>& ledger() const { return *ledger_; }

 private:
  void reserve(Space const& space) {
    constexpr Index words = 1 << 16;
    for_sweep(space, {2 * words, words, words});
    notes(space, words);
    kernels::reserve_scratch(space, kernels::is_gpu<Space> ? 8 : words);
  }

  kernels::WorkspaceViews<Space> views_;
  Kokkos::View<kernels::Word*, typename Space::memory_space> notes_;
  std::shared_ptr<detail::Ledger<Space>> ledger_;
};

template <class Space>
Workspace(Space const&, Communicator<Space> const&) -> Workspace<Space, Repeatable, AcrossRanks>;
template <class Space, class Mode>
Workspace(Space const&, Communicator<Space> const&, Mode) -> Workspace<Space, Mode, AcrossRanks>;

}  // namespace tally
