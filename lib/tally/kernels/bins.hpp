#pragma once

// Tables of bins. Floats are added only to a thread's own table, and atomics only ever touch
// integers, so no result depends on the order in which threads run.
//
// A team clears its part of a table in scratch, and its body adds terms by the function for the
// table's Placement. The team then publishes that part, to its record or to the device's table. The
// last team to arrive delivers the whole, and leaves zeros behind, so that no launch needs a fill
// before it. Only a very large table, which one team would be slow to deliver, is filled in place.

#include <tally/kernels/context.hpp>
#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/tile.hpp>
#include <tally/ops/functions.hpp>

namespace tally::kernels {

/// Consecutive terms that a thread has for one bin of a device table. Gathering them keeps equal
/// keys from queueing for one address.
struct Streak {
  Index bin = 0, value = 0;
  Index second = 0;  ///< For the next bin, in a table of pairs.
};

namespace detail {

template <class Key>
TALLY_INLINE bool has_bin(Table const& table, Key key) {
  return static_cast<ops::Wrapping<Key>>(key) < static_cast<ops::Wrapping<Key>>(table.length);
}

template <class T, class Context>
TALLY_INLINE T* scratch_of(Context const& context, Table const& table) {
  return reinterpret_cast<T*>(context.scratch + table.scratch);
}

template <class Context>
TALLY_INLINE void add_on_device(Context const& context, Table const& table, Streak const& streak) {
  if (streak.value == 0) return;
  Index* const bin =
      (table.target != nullptr ? table.target : context.workspace.bins + table.global) + streak.bin;
  if (!table.greatest)
    Kokkos::atomic_add(reinterpret_cast<Word*>(bin), static_cast<Word>(streak.value));
  else if (peek(bin) < streak.value)
    atomic_max(bin, streak.value);
}

}  // namespace detail

template <class Context>
TALLY_INLINE void flush(Context const& context, Table const& table, Streak const& streak) {
  if (table.placement != Placement::staged || (table.greatest && streak.value >> 32 != 0)) {
    detail::add_on_device(context, table, {streak.bin + 1, streak.second});
    return detail::add_on_device(context, table, streak);
  }
  if (streak.value == 0) return;
  auto const value = static_cast<Word>(streak.value);
  Word* const bin = detail::scratch_of<Word>(context, table) + streak.bin;
  if constexpr (Context::gpu) {
    // Scratch has atomics of 32 bits only. Whoever wraps the low half carries into the high one.
    auto* const halves = reinterpret_cast<unsigned*>(bin);
    auto const low = static_cast<unsigned>(value);
    if (table.greatest) return atomic_max(halves, low);
    unsigned const high = static_cast<unsigned>(value >> 32) +
                          (detail::add_in_scratch(halves, low) + low < low ? 1 : 0);
    if (high != 0) detail::add_in_scratch(halves + 1, high);
  } else {
    *bin = table.greatest ? ops::maximum(*bin, value) : *bin + value;
  }
}

/// For a table of Placement::thread.
template <class Context, class Tile, class Keys, class Weights>
TALLY_ON_TILES void add_weights(Context const& context, Tile const& tile, Table const& table,
                                Keys const key, Weights const weight) {
  // Threads are interleaved, so that they never meet in a bank of scratch memory.
  double* const own = detail::scratch_of<double>(context, table) + context.thread;
  int const stride = Context::gpu ? context.threads : 1;
  tile.for_each([&](int p, int k) TALLY_INLINED {
    auto const bin = key(p, k);
    if (detail::has_bin(table, bin)) own[static_cast<int>(bin) * stride] += weight(p, k);
  });
}

/// For a table of Placement::team.
template <class Context, class Tile, class Keys>
TALLY_ON_TILES void add_counts(Context const& context, Tile const& tile, Table const& table,
                               Keys const key) {
  auto* const counts = detail::scratch_of<unsigned>(context, table);
  tile.for_each([&](int p, int k) TALLY_INLINED {
    auto const bin = key(p, k);
    if (!detail::has_bin(table, bin)) return;
    if constexpr (Context::gpu) {
      detail::add_in_scratch(counts + bin, 1U);
    } else {
      ++counts[bin];
    }
  });
}

/// For a table of Placement::device or staged. The caller flushes the streak at the end.
template <class Context, class Tile, class Keys, class Terms>
TALLY_ON_TILES void add_integers(Context const& context, Tile const& tile, Table const& table,
                                 Streak& streak, Keys const key, Terms const term) {
  if (table.is_rare) {
    bool any = false;
    tile.for_each([&](int p, int k) TALLY_INLINED { any |= detail::has_bin(table, key(p, k)); });
    if (!any) return;
  }
  tile.for_each([&](int p, int k) TALLY_INLINED {
    auto const bin = key(p, k);
    if (!detail::has_bin(table, bin)) return;
    // Scratch takes even equal keys faster than a thread could gather them.
    if (table.placement == Placement::staged) return flush(context, table, {bin, term(p, k)});
    if (bin != streak.bin) {
      flush(context, table, streak);
      streak = {bin, 0};
    }
    Index const value = term(p, k);
    streak.value =
        table.greatest ? ops::maximum(streak.value, value) : ops::add(streak.value, value);
  });
}

/// For a table of Placement::device in which a key has two bins. A GPU's cache adds to both for the
/// price of one if they come from one instruction. So if `WholeWarps` work on a full tile,
/// neighbouring lanes trade words: first both add the even lane's, and then the odd one's.
template <bool WholeWarps, class Context, class Tile, class Keys, class Firsts, class Seconds>
TALLY_ON_TILES void add_pairs(Context const& context, Tile const& tile, Table const& table,
                              Streak& streak, Keys const key, Firsts const first,
                              Seconds const second) {
  tile.for_each([&](int p, int k) TALLY_INLINED {
    auto const pair = key(p, k);
    bool const counts = pair >= 0 && pair < table.length / 2;
    bool const ends = counts && Index{2} * pair != streak.bin;
    Index const bin = streak.bin, value = ends ? streak.value : 0, next = ends ? streak.second : 0;
    streak.bin = ends ? Index{2} * pair : bin;
    streak.value = ops::add(streak.value - value, counts ? first(p, k) : 0);
    streak.second = ops::add(streak.second - next, counts ? second(p, k) : 0);
    if constexpr (WholeWarps && Tile::full) {
      bool const odd = (context.lane & 1) != 0;
      Index const other_bin = detail::from_other_lane(bin, 1);
      Index const other = detail::from_other_lane(ops::where(odd, value, next), 1);
      detail::add_on_device(context, table,
                            {ops::where(odd, other_bin + 1, bin), ops::where(odd, other, value)});
      detail::add_on_device(context, table,
                            {ops::where(odd, bin + 1, other_bin), ops::where(odd, next, other)});
    } else {
      flush(context, table, {bin, value, next});
    }
  });
}

namespace detail {

template <class Context>
TALLY_INLINE void clear_table(Context const& context, Table const& table) {
  context.spread(scratch_words(table, context.threads),
                 [&](Index i) { context.scratch[table.scratch + i] = 0; });
}

/// Moves a team's bins from scratch to its record, or adds them to the device's table.
template <class Context>
TALLY_INLINE void publish_table(Context const& context, Table const& table, Word* record) {
  if (table.placement == Placement::thread) {
    context.spread(table.length, [&](Index bin) {
      double const* const copies = scratch_of<double>(context, table) + bin * context.threads;
      double sum = 0;
      // Each bin starts at another copy, again to stay out of its neighbours' banks.
      for (int k = 0; k < context.threads; ++k) sum += copies[(k + bin) & (context.threads - 1)];
      record[table.global + bin] = from_bits<Word>(sum);
    });
  } else if (table.placement != Placement::device) {
    context.spread(table.length, [&](Index bin) {
      Index const value = table.placement == Placement::team
                              ? scratch_of<unsigned>(context, table)[bin]
                              : scratch_of<Index>(context, table)[bin];
      add_on_device(context, table, {bin, value});
    });
  }
}

/// Writes the finished table, and leaves the device's copy zero for the next launch.
template <class Context>
TALLY_INLINE void deliver_table(Context const& context, Table const& table, Word* record,
                                Word* out) {
  if (table.target != nullptr) return;
  Word* const bins = table.global + (table.placement == Placement::thread
                                         ? record
                                         : reinterpret_cast<Word*>(context.workspace.bins));
  constexpr int batch = 8;  // Loads in flight for each thread.
  Index const stride = (table.length + batch - 1) / batch;
  context.spread(stride, [&](Index first) {
    Word values[batch];
    TALLY_UNROLL
    for (int k = 0; k < batch; ++k)
      values[k] = first + k * stride < table.length ? bins[first + k * stride] : 0;
    TALLY_UNROLL
    for (int k = 0; k < batch; ++k) {
      if (first + k * stride >= table.length) break;
      if (out != nullptr) out[first + k * stride] = values[k];
      bins[first + k * stride] = 0;
    }
  });
}

}  // namespace detail
}  // namespace tally::kernels
