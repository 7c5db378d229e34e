#pragma once

// What differs between compilers and versions of Kokkos, inside a kernel.

#include <Kokkos_Core.hpp>

#include <tally/ops/types.hpp>

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define TALLY_PRAGMA(text) _Pragma(#text)
#define TALLY_UNROLL _Pragma("unroll")
#define TALLY_DO_NOT_UNROLL _Pragma("unroll 1")
#define TALLY_ON_TILES TALLY_INLINE
#define TALLY_UNROLL_BY(count) TALLY_PRAGMA(unroll count)
#else
#define TALLY_UNROLL
#define TALLY_DO_NOT_UNROLL
#define TALLY_UNROLL_BY(count)
/// For functions of a whole tile. A CPU's is large enough to pay for a call, which saves much code.
#define TALLY_ON_TILES TALLY_OUTLINE
#endif

/// For a loop over a CPU's pack. GCC leaves a vectorised loop rolled, which nearly halves its
/// speed. Unless it is told that the elements are independent, it tests for overlap or gives up.
#if defined(__GNUC__) && !defined(__clang__) && !defined(__CUDACC__)
#define TALLY_UNROLL_VECTORS _Pragma("GCC unroll 8")
#define TALLY_INDEPENDENT _Pragma("GCC ivdep")
#else
#define TALLY_UNROLL_VECTORS
#define TALLY_INDEPENDENT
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
