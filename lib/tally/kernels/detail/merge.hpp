#pragma once

// Merges totals between lanes, threads and teams, always in the same order.

#include <tally/kernels/context.hpp>
#include <tally/kernels/reducers.hpp>

namespace tally::kernels::detail {

/// One of tally's reducers, as Kokkos wants it.
template <class Reducer>
class KokkosReducer {
 public:
  using reducer = KokkosReducer;
  using value_type = typename Reducer::State;
  using result_view_type = Kokkos::View<value_type, Kokkos::HostSpace, Kokkos::MemoryUnmanaged>;

  TALLY_INLINE explicit KokkosReducer(value_type& result) : result_(&result) {}

  TALLY_INLINE void init(value_type& value) const { value = identity<Reducer>(); }
  TALLY_INLINE void join(value_type& value, value_type const& other) const {
    Reducer::merge(value, other);
  }
  TALLY_INLINE value_type& reference() const { return *result_; }
  TALLY_INLINE result_view_type view() const { return result_view_type(result_); }
  TALLY_INLINE bool references_scalar() const { return true; }

 private:
  value_type* result_;
};

template <class Reducer>
TALLY_INLINE typename Reducer::State read_state(Word const* words) {
  Word copy[words_of<Reducer>];
  TALLY_UNROLL
  for (int k = 0; k < words_of<Reducer>; ++k) copy[k] = words[k];
  typename Reducer::State state;
  memcpy(&state, copy, sizeof(state));
  return state;
}

template <class Reducer>
TALLY_INLINE void write_state(Word* words, typename Reducer::State const& state) {
  Word copy[words_of<Reducer>] = {};
  memcpy(copy, &state, sizeof(state));
  TALLY_UNROLL
  for (int k = 0; k < words_of<Reducer>; ++k) words[k] = copy[k];
}

/// Leaves in each lane's total the merge of all its thread's lanes.
template <class Reducer, class Context>
TALLY_INLINE void merge_lanes(Context const& context, typename Reducer::State& total) {
  if (context.geometry.lanes == 1) return;
  using State = typename Reducer::State;
  State const own = total;
  Kokkos::parallel_reduce(
      Kokkos::ThreadVectorRange(context.team, context.geometry.lanes),
      [&](int, State& merged) { merged = own; }, KokkosReducer<Reducer>(total));
}

/// States in memory: `count` side by side for each of `outputs` outputs.
struct States {
  Word* first;
  Index output_stride;
};

/// For each of `outputs * count` states, merges `terms` of them, `term_stride` words apart.
template <class Reducer, class Context>
TALLY_INLINE void fold(Context const& context, States from, States to, int outputs, int count,
                       int terms, Index term_stride) {
  using State = typename Reducer::State;
  constexpr int batch = 8 / words_of<Reducer>;  // Loads in flight.
  auto const locate = [&](States const& states, int item) {
    return states.first + item / count * states.output_stride + item % count * words_of<Reducer>;
  };
  auto const merge_batch = [&](Word const* first, int term, State& merged) {
    State loaded[batch];
    TALLY_UNROLL
    for (int k = 0; k < batch; ++k) {
      loaded[k] = term + k < terms ? read_state<Reducer>(first + (term + k) * term_stride)
                                   : identity<Reducer>();
    }
    TALLY_UNROLL
    for (int k = 0; k < batch; ++k) Reducer::merge(merged, loaded[k]);
  };

  // The choice must not depend on how many totals there are, or fusing iterations would alter bits.
  if (terms <= 32 || context.geometry.lanes == 1) {
    context.spread(outputs * count, [&](int item) {
      State merged = identity<Reducer>();
      for (int term = 0; term < terms; term += batch) merge_batch(locate(from, item), term, merged);
      write_state<Reducer>(locate(to, item), merged);
    });
    return;
  }
  Kokkos::parallel_for(Kokkos::TeamThreadRange(context.team, outputs * count), [&](int item) {
    State merged;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(context.team, (terms + batch - 1) / batch),
        [&](int k, State& partial) { merge_batch(locate(from, item), k * batch, partial); },
        KokkosReducer<Reducer>(merged));
    if (context.lane == 0) write_state<Reducer>(locate(to, item), merged);
  });
}

/// Whether this team is the last of `expected` to get here. That one sees all that the others
/// wrote before, and none waits for another.
template <class Context>
TALLY_INLINE bool arrives_last(Context const& context, unsigned* ticket, int expected) {
  context.team.team_barrier();
  int last = 0;
  Kokkos::single(
      Kokkos::PerTeam(context.team),
      [&](int& is_last) {
        Kokkos::memory_fence();
        is_last = static_cast<int>(Kokkos::atomic_fetch_add(ticket, 1U)) + 1 == expected ? 1 : 0;
        if (is_last == 0) return;
        *ticket = 0;
        Kokkos::memory_fence();
      },
      last);
  return last != 0;
}

}  // namespace tally::kernels::detail
