#pragma once

// Takes the place of Kokkos's header in a deck's sweeps, since reading that would be most of their
// compile time. It has the few names that kernels use inside a team, and no more. Each does what
// Kokkos's does, in the same order, so the bits are the same; tests/e2e/test_cache.py compares
// them.

#include <tally/ops/types.hpp>

#define KOKKOS_VERSION 40000
#define KOKKOS_FORCEINLINE_FUNCTION TALLY_INLINE

namespace Kokkos {

struct HostSpace {};
struct MemoryUnmanaged {};

template <class T, class... Properties>
struct View {
  TALLY_INLINE explicit View(T* /*data*/) {}
};

template <unsigned Threads, unsigned Teams>
struct LaunchBounds {};

struct ScratchSpace {
  void* memory;

  /// There is one request for each launch, which has made room for it.
  TALLY_INLINE void* get_shmem_aligned(tally::Index /*bytes*/, int /*alignment*/) const {
    return memory;
  }
};

struct PerTeam {
  template <class Team>
  TALLY_INLINE explicit PerTeam(Team const& /*team*/) {}
};

/// One thread's part of a nested range.
template <class I>
struct Range {
  I first, end, stride;
};

template <class I, class F>
TALLY_INLINE void parallel_for(Range<I> const& range, F const& f) {
  for (I i = range.first; i < range.end; i += range.stride) f(i);
}

}  // namespace Kokkos

#ifdef __CUDACC__
#include <tally/stand_in/cuda_team.hpp>
#else
#include <tally/stand_in/host_team.hpp>
#endif

namespace Kokkos {

using DefaultExecutionSpace = Team::execution_space;

template <class Space>
struct TeamPolicy {
  using member_type = Team;
};

template <class Space, class Memory>
struct SpaceAccessibility {
  static constexpr bool accessible = std::is_same_v<Space, Memory>;
};

}  // namespace Kokkos
