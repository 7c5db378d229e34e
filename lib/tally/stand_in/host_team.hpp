#pragma once

// A CPU's team is one thread of one lane. The engine's own `parallel_for` gives it its place in the
// league and its scratch, so Kokkos still runs the threads.

namespace Kokkos {

struct Team {
  using execution_space = HostSpace;

  int rank, league;
  void* scratch;

  int league_rank() const { return rank; }
  int league_size() const { return league; }
  static int team_rank() { return 0; }
  static void team_barrier() {}
  ScratchSpace team_scratch(int /*level*/) const { return {scratch}; }
};

template <class I>
Range<I> ThreadVectorRange(Team const& /*team*/, I count) {
  return {0, count, 1};
}

template <class I>
Range<I> TeamVectorRange(Team const& /*team*/, I count) {
  return {0, count, 1};
}

template <class F, class Reducer>
void parallel_reduce(Range<int> const& range, F const& f, Reducer const& reducer) {
  reducer.init(reducer.reference());
  parallel_for(range, [&](int i) { f(i, reducer.reference()); });
}

template <class F>
void single(PerTeam /*team*/, F const& f, int& value) {
  f(value);
}

inline void memory_fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

template <class T>
T atomic_fetch_add(T* target, T value) {
  return __atomic_fetch_add(target, value, __ATOMIC_RELAXED);
}

template <class T>
void atomic_add(T* target, T value) {
  atomic_fetch_add(target, value);
}

template <class T>
void atomic_max(T* target, T value) {
  T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
  while (seen < value && !__atomic_compare_exchange_n(target, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
}

}  // namespace Kokkos

/// The engine calls this once for each team.
#define TALLY_EXPORT(name, Body)                                                            \
  extern "C" void name(KernelOf<Body> const& kernel, int rank, int league, void* scratch) { \
    kernel({rank, league, scratch});                                                        \
  }
