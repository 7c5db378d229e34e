#pragma once

// What differs between versions and back ends of Kokkos, outside kernels.

#include <tally/kernels/portability.hpp>

/// The first argument of a Kokkos Kernels call, in the versions that take an instance.
#if KOKKOS_VERSION >= 40000
#define TALLY_KERNELS_SPACE(space) (space),
#else
#define TALLY_KERNELS_SPACE(space)
#endif

namespace tally::kernels {

/// Multiprocessors, or threads.
template <class Space>
int processors_of(Space const& space) {
  constexpr int usual_threads = 2048;  // Resident on a multiprocessor.
  if constexpr (requires { space.cuda_device_prop(); })
    return space.cuda_device_prop().multiProcessorCount;
  else
    return is_gpu<Space> ? (space.concurrency() - 1) / usual_threads + 1 : space.concurrency();
}

/// Host memory that kernels can write to, and that copies need not stage.
#if KOKKOS_VERSION >= 40000
using PinnedSpace = Kokkos::SharedHostPinnedSpace;
#else
using PinnedSpace = Kokkos::HostSpace;
#endif

/// Every fence of tally's is this one, so that Kokkos Tools see it in any version.
template <class Space>
void fence(Space const& space, char const* label) {
#if KOKKOS_VERSION >= 40000
  space.fence(label);
#else
  std::uint64_t event = 0;
  Kokkos::Tools::beginFence(label, 0, &event);
  space.fence();
  Kokkos::Tools::endFence(event);
#endif
}

/// Kokkos::Profiling::ScopedRegion, which older versions lack.
struct Region {
  explicit Region(std::string const& label) { Kokkos::Profiling::pushRegion(label); }
  ~Region() { Kokkos::Profiling::popRegion(); }
  Region(Region const&) = delete;
  Region& operator=(Region const&) = delete;
};

}  // namespace tally::kernels
