#pragma once

// What Kokkos cannot say to CUDA. Each has a portable twin with the same results, but for
// `from_other_lane`, which every kind of GPU spells in its own way.

#include <tally/ops/types.hpp>

#include <cstddef>

#if defined(__HIP_DEVICE_COMPILE__)
#include <hip/hip_runtime.h>
#elif defined(__SYCL_DEVICE_ONLY__)
#include <sycl/sycl.hpp>
#endif

namespace tally::kernels::detail {

/// Promises that the policy's vector length is `Lanes`. A ThreadVectorRange reduction is then five
/// shuffles, instead of a loop with two divisions.
template <int Lanes>
TALLY_INLINE void assume_lanes() {
#ifdef __CUDA_ARCH__
  __builtin_assume(blockDim.x == Lanes);
  __builtin_assume(blockDim.z == 1);
#endif
}

/// The address of a team's scratch at level 0 in its short form, which is quicker to use, and back.
TALLY_INLINE auto shorten(char* pointer) {
#ifdef __CUDA_ARCH__
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
#else
  return pointer;
#endif
}
TALLY_INLINE char* lengthen(char* pointer) { return pointer; }
#ifdef __CUDA_ARCH__
TALLY_INLINE char* lengthen(unsigned address) {
  return static_cast<char*>(__cvta_shared_to_generic(address));
}
#endif

/// The same value, computed here and nowhere else: not again in an inner loop, nor ahead in an
/// outer one, where all that follows from it would take registers.
template <class T>
TALLY_INLINE T settle(T value) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, int>) asm volatile("" : "+r"(value));
  if constexpr (std::is_same_v<T, float>) asm volatile("" : "+f"(value));
  if constexpr (std::is_same_v<T, double>) asm volatile("" : "+d"(value));
#endif
  return value;
}

/// A harmless effect that the compiler must keep. So what `condition` reads is read, and a branch
/// around the call does not become predicates.
TALLY_INLINE void pause_if([[maybe_unused]] bool condition) {
#ifdef __CUDA_ARCH__
  if (condition) __nanosleep(0);
#endif
}

/// The value of the lane whose number differs from this one's in the bits of `mask`. Kokkos reduces
/// over all a policy's lanes or none. A CPU's thread has one lane, and no call for this.
template <class T>
TALLY_INLINE T from_other_lane(T const& value, [[maybe_unused]] int mask) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#if defined(__CUDA_ARCH__)
#pragma unroll
  for (unsigned& word : words) word = __shfl_xor_sync(~0U, word, mask);
#elif defined(__HIP_DEVICE_COMPILE__)
  for (unsigned& word : words) word = __shfl_xor(word, mask);
#elif defined(__SYCL_DEVICE_ONLY__)
  auto const lanes = sycl::ext::oneapi::this_work_item::get_sub_group();
  for (unsigned& word : words) word = sycl::permute_group_by_xor(lanes, word, mask);
#endif
  T other;
  memcpy(&other, words, sizeof(T));
  return other;
}

/// Returns the word as it was. Kokkos's atomics test at run time which memory a word is in, and
/// then take the general way to scratch, which is slower.
TALLY_INLINE unsigned add_in_scratch(unsigned* word, unsigned value) {
#ifdef __CUDA_ARCH__
  return atomicAdd(word, value);
#else
  return __atomic_fetch_add(word, value, __ATOMIC_RELAXED);
#endif
}

/// Asks for memory that may lie outside any array.
TALLY_INLINE void prefetch([[maybe_unused]] std::uintptr_t address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Loads what will not be wanted again soon, so that the cache gives it up first.
template <class T>
TALLY_INLINE T read_once(T const* from) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 16) {
    uint4 const bits = __ldcs(reinterpret_cast<uint4 const*>(from));
    T value;
    memcpy(&value, &bits, sizeof(T));
    return value;
  }
#endif
  return *from;
}

TALLY_INLINE bool in_all_lanes(bool holds) {
#ifdef __CUDA_ARCH__
  return __all_sync(~0U, holds) != 0;
#else
  return holds;
#endif
}

/// The estimates from which a GPU's division and square root start.
#ifdef __CUDA_ARCH__
inline constexpr bool has_estimates = true;
#else
inline constexpr bool has_estimates = false;
#endif

TALLY_INLINE float estimate_reciprocal(float value) {
#ifdef __CUDA_ARCH__
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(value));
#endif
  return value;
}

TALLY_INLINE float estimate_inverse_root(float value) {
#ifdef __CUDA_ARCH__
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
#endif
  return value;
}

/// A value that other threads only raise, so that a stale copy from a cache will do.
TALLY_INLINE Index peek(Index const* value) {
#ifdef __CUDA_ARCH__
  return *value;
#else
  return __atomic_load_n(value, __ATOMIC_RELAXED);
#endif
}

/// In a replayed graph a kernel may start before the one before it ends, which hides its launch.
/// It must call this before it touches device memory. Meanwhile it reads a word of each line of its
/// `closure`, whose first use would otherwise miss the constant cache after the wait.
template <class Closure>
TALLY_INLINE void await_previous_kernel([[maybe_unused]] Closure const& closure) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  unsigned mixed = 0;
#pragma unroll
  for (std::size_t at = 0; at < sizeof(Closure); at += 64) {
    unsigned word = 0;
    memcpy(&word, reinterpret_cast<char const*>(&closure) + at, sizeof(word));
    mixed ^= word;
  }
  pause_if(mixed == 0x9e3779b9);  // Any unlikely number.
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace tally::kernels::detail
