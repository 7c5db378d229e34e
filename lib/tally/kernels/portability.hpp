#pragma once

// What differs between compilers and versions of Kokkos, inside a kernel.

#include <Kokkos_Core.hpp>

#include <tally/ops/types.hpp>

/// For functions of a whole tile. A CPU's is large enough to pay for a call, which saves much code.
#ifdef TALLY_GPU_CODE
#define TALLY_ON_TILES TALLY_INLINE
#else
#define TALLY_ON_TILES TALLY_OUTLINE
#endif

namespace tally::kernels {

template <class Space>
inline constexpr bool is_gpu = !Kokkos::SpaceAccessibility<Space, Kokkos::HostSpace>::accessible;

template <class T>
KOKKOS_FORCEINLINE_FUNCTION void atomic_max(T* target, T value) {
#if KOKKOS_VERSION >= 40000
  Kokkos::atomic_max(target, value);
#else
  Kokkos::atomic_fetch_max(target, value);
#endif
}

}  // namespace tally::kernels
