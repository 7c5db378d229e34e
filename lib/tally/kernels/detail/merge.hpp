#pragma once

// Merges totals between lanes, threads and teams, always in the same order, so that a run repeats
// to the bit. Lanes merge in `reduce_over_lanes`, a `parallel_reduce` over a ThreadVectorRange.
// Threads and teams write their states to memory as words, and `fold` merges those. Each team takes
// a ticket once it has written its own, and the one that `arrives_last` folds them all. Which team
// that is varies, but the order in which it reads does not.

#include <tally/kernels/accumulate.hpp>
#include <tally/kernels/context.hpp>
#include <tally/kernels/detail/hints.hpp>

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

/// Leaves in each lane's total the merge of all its thread's lanes, of which there are `Lanes`.
template <class Reducer, int Lanes, class Context>
TALLY_INLINE void reduce_over_lanes(Context const& context, typename Reducer::State& total) {
  using State = typename Reducer::State;
  assume_lanes<Lanes>();
  State const own = total;
  Kokkos::parallel_reduce(
      Kokkos::ThreadVectorRange(context.team, Lanes), [&](int, State& merged) { merged = own; },
      KokkosReducer<Reducer>(total));
}

/// Likewise for any power of two up to `Most`.
template <class Reducer, int Most = warp_lanes, class Context>
TALLY_INLINE void reduce_over_some_lanes(Context const& context, typename Reducer::State& total) {
  if constexpr (Most > 1) {
    if (context.geometry.policy.lanes == Most)
      reduce_over_lanes<Reducer, Most>(context, total);
    else
      reduce_over_some_lanes<Reducer, Most / 2>(context, total);
  }
}

/// Leaves in each lane's total the merge of its run of `Lanes`, with the same bits in all.
template <class Reducer, int Lanes, class Context>
TALLY_INLINE void reduce_over_neighbours(Context const& context, typename Reducer::State& total) {
  TALLY_UNROLL
  for (int mask = 1; mask < Lanes; mask *= 2) {
    auto other = from_other_lane(total, mask);
    if (words_of < Reducer >> 1 && (context.lane & mask) != 0) {
      Reducer::merge(other, total);
      total = other;
    } else {
      Reducer::merge(total, other);
    }
  }
}

/// States in memory, `stride` words apart.
struct States {
  Word* first;
  int stride;
};

/// Merges states `first`, `first + step`... below `end`, which lie `stride` words apart.
template <class Reducer>
TALLY_INLINE typename Reducer::State merge_series(Word const* states, int stride, int first,
                                                  int step, int end) {
  constexpr int batch = 8 / words_of<Reducer>;  // Loads in flight.
  typename Reducer::State merged = identity<Reducer>();
  TALLY_DO_NOT_UNROLL
  for (; first < end; first += batch * step) {
    typename Reducer::State loaded[batch];
    // Addresses computed ahead would take the registers that keep the loads in flight together.
    int const at = settle(first * stride), hop = step * stride;
    TALLY_UNROLL
    for (int k = 0; k < batch; ++k) {
      loaded[k] = first + k * step < end ? read_state<Reducer>(states + (at + k * hop))
                                         : identity<Reducer>();
    }
    TALLY_UNROLL
    for (int k = 0; k < batch; ++k) Reducer::merge(merged, loaded[k]);
  }
  return merged;
}

/// For each of `count` states, merges `terms` of them, `term_stride` words apart: a thread to each.
template <class Reducer, class Context>
TALLY_INLINE void fold_few(Context const& context, States from, States to, int count, int terms,
                           int term_stride) {
  TALLY_DO_NOT_UNROLL
  for (int item = context.thread; item < count; item += context.threads) {
    write_state<Reducer>(
        to.first + item * to.stride,
        merge_series<Reducer>(from.first + item * from.stride, term_stride, 0, 1, terms));
  }
}

/// The most teams whose totals of a single output one thread merges.
inline constexpr int few_teams = 8;

/// Likewise for any number of terms: a warp to each, if there are more than `Few`.
template <class Reducer, int Few = warp_lanes, class Context>
TALLY_INLINE void fold(Context const& context, States from, States to, int count, int terms,
                       int term_stride) {
  // The choice must not depend on `count`, or fusing iterations would alter bits.
  if (terms <= Few || context.geometry.policy.lanes == 1)
    return fold_few<Reducer>(context, from, to, count, terms, term_stride);
  TALLY_DO_NOT_UNROLL
  for (int item = context.team.team_rank(); item < count;
       item += context.geometry.policy.team_size) {
    auto merged = merge_series<Reducer>(from.first + item * from.stride, term_stride, context.lane,
                                        warp_lanes, terms);
    reduce_over_lanes<Reducer, warp_lanes>(context, merged);
    if (context.lane == 0) write_state<Reducer>(to.first + item * to.stride, merged);
  }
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
        Kokkos::memory_fence();
        *ticket = 0;
      },
      last);
  return last != 0;
}

}  // namespace tally::kernels::detail
