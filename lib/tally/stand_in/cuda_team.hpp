#pragma once

// A GPU's team is a block, with its vector lanes along x and its threads along y, as in Kokkos.

namespace Kokkos {

struct Cuda {};

struct Team {
  using execution_space = Cuda;

  TALLY_INLINE int league_rank() const { return blockIdx.x; }
  TALLY_INLINE int league_size() const { return gridDim.x; }
  TALLY_INLINE int team_rank() const { return threadIdx.y; }
  TALLY_INLINE void team_barrier() const { __syncthreads(); }
  TALLY_INLINE ScratchSpace team_scratch(int /*level*/) const {
    extern __shared__ uint4 scratch[];
    return {scratch};
  }
};

/// As long as the policy's vector length, which is all that sweeps ask for.
struct Lanes {
  int count;
};

TALLY_INLINE Lanes ThreadVectorRange(Team const& /*team*/, int count) { return {count}; }

template <class I>
TALLY_INLINE Range<I> TeamVectorRange(Team const& /*team*/, I count) {
  return {threadIdx.y * blockDim.x + threadIdx.x, count, blockDim.y * blockDim.x};
}

template <class F>
TALLY_INLINE void parallel_for(Lanes /*lanes*/, F const& f) {
  f(threadIdx.x);
}

/// Applies a shuffle to each word of a value.
template <class T, class F>
TALLY_INLINE T shuffled(T value, F const& shuffle) {
  unsigned words[sizeof(T) / 4];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (unsigned& word : words) word = shuffle(word);
  memcpy(&value, words, sizeof(T));
  return value;
}

/// The lower half of the lanes joins the upper half, until one lane is left to tell the others.
template <class F, class Reducer>
TALLY_INLINE void parallel_reduce(Lanes lanes, F const& f, Reducer const& reducer) {
  int const count = lanes.count;
  unsigned const mask = ~0U >> (32 - count) << (threadIdx.y * count & 31);
  typename Reducer::value_type value;
  reducer.init(value);
  f(threadIdx.x, value);
#pragma unroll
  for (int half = count / 2; half > 0; half /= 2) {
    reducer.join(value, shuffled(value, [&](unsigned word) TALLY_INLINED {
                   return __shfl_down_sync(mask, word, half, count);
                 }));
  }
  reducer.reference() = shuffled(
      value, [&](unsigned word) TALLY_INLINED { return __shfl_sync(mask, word, 0, count); });
}

/// The value is a flag, which a barrier can pass to the team.
template <class F>
TALLY_INLINE void single(PerTeam /*team*/, F const& f, int& flag) {
  bool const leads = threadIdx.x == 0 && threadIdx.y == 0;
  if (leads) f(flag);
  flag = __syncthreads_or(leads && flag != 0);
}

TALLY_INLINE void memory_fence() { __threadfence(); }

TALLY_INLINE unsigned atomic_fetch_add(unsigned* target, unsigned value) {
  return atomicAdd(target, value);
}
TALLY_INLINE void atomic_add(std::uint64_t* target, std::uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(target), value);
}
TALLY_INLINE void atomic_max(unsigned* target, unsigned value) { atomicMax(target, value); }
TALLY_INLINE void atomic_max(std::int64_t* target, std::int64_t value) {
  atomicMax(reinterpret_cast<long long*>(target), value);
}

}  // namespace Kokkos

/// The engine launches this as Kokkos would its own.
#define TALLY_EXPORT(name, Body)                                                          \
  extern "C" __global__ __launch_bounds__(Body::threads, Body::resident_teams) void name( \
      __grid_constant__ KernelOf<Body> const kernel) {                                    \
    kernel({});                                                                           \
  }
