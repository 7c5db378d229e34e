#pragma once

// The sinks that fill tables of bins: with counts, with each bin's scale, or with weights.

#include <tally/formulas/fixed_point.hpp>
#include <tally/library/detail/sink.hpp>

namespace tally::detail {

using kernels::Placement;
using FixedPoint = formulas::FixedPoint<double>;

/// A sink that fills the first `used` of its tables, all of one length. It stages each term's bin,
/// and a `Value`: its weight, the scale of that, or nothing.
template <class Locator, class Value, int Tables>
struct TableSink : Sink {
  static constexpr bool has_values = !std::is_same_v<Value, Absent>;
  static constexpr int most_tables = Tables;
  static constexpr int waiting_bytes = sizeof(int) + (has_values ? sizeof(Value) : 0);
  kernels::Table table[Tables];
  Word* destination[Tables];
  int used;
  Locator locate;

  template <int Outputs>
  struct Held {
    kernels::Streak streak[Tables];
  };

  template <class Tile>
  struct Staged {
    Buffer<int, Tile> bins;
    Optional<has_values, Buffer<Value, Tile>> values;
  };

  template <class Staged, class Term>
  TALLY_INLINE void stage(Staged& staged, int p, int k, Term const& term) const {
    if constexpr (has_values) {
      staged.bins(p, k) = locate(term.key, table[0].length);
      if constexpr (ops::is_real<Value>)
        staged.values(p, k) = term.weight;
      else
        staged.values(p, k) = FixedPoint::scale_of(term.weight);
    } else {
      staged.bins(p, k) = locate(term, table[0].length);
    }
  }

  template <class Held, class F>
  TALLY_INLINE void for_each_table(Held& held, F const& f) const {
    TALLY_UNROLL
    for (int k = 0; k < Tables; ++k) {
      if (k < used) f(table[k], held.streak[k], destination[k]);
    }
  }

  std::span<kernels::Table> tables() { return {table, static_cast<std::size_t>(used)}; }
};

template <class Locator>
struct CountSink : TableSink<Locator, Absent, 1> {
  template <class Context, class Tile, class Staged, class Held>
  TALLY_INLINE void consume(Context const& context, Tile const& tile, Staged& staged,
                            Held& held) const {
    kernels::Table const& counts = this->table[0];
    auto const bins = staged.bins.reader();
    if (counts.placement == Placement::team)
      kernels::add_counts(context, tile, counts, bins);
    else
      kernels::add_integers(context, tile, counts, held.streak[0], bins, kernels::Same<Index>{1});
  }
};

/// Finds the scale of each bin, unless it uses no table.
template <class Locator>
struct ScaleSink : TableSink<Locator, Index, 1> {
  template <class Context, class Tile, class Staged, class Held>
  TALLY_INLINE void consume(Context const& context, Tile const& tile, Staged& staged,
                            Held& held) const {
    if (this->used == 0) return;
    kernels::add_integers(context, tile, this->table[0], held.streak[0], staged.bins.reader(),
                          staged.values.reader());
  }
};

/// Adds weights to a table for each thread, or in fixed point to two that all share.
template <class Locator>
struct WeightSink : TableSink<Locator, double, 2> {
  FixedPoint format;
  Word const* scales;

  template <class Context, class Tile, class Staged, class Held>
  TALLY_INLINE void consume(Context const& context, Tile const& tile, Staged& staged,
                            Held& held) const {
    auto const& table = this->table;
    auto const bins = staged.bins.reader();
    if (table[0].placement == Placement::thread)
      return kernels::add_weights(context, tile, table[0], bins, staged.values.reader());
    Buffer<Index, Tile> highs;
    Buffer<Index, Tile> lows;
    tile.for_each([&](int p, int k) TALLY_INLINED {
      int const bin = bins(p, k);
      FixedPoint::Words const words =
          bin < 0 ? FixedPoint::Words{}
                  : words_of(staged.values(p, k), static_cast<Index>(scales[bin]));
      highs(p, k) = words.high;
      lows(p, k) = words.low;
    });
    kernels::add_integers(context, tile, table[0], held.streak[0], bins, highs.reader());
    kernels::add_integers(context, tile, table[1], held.streak[1], bins, lows.reader());
  }

  TALLY_INLINE FixedPoint::Words words_of(double weight, Index scale) const {
    return FixedPoint::is_spoilt(scale) ? FixedPoint::pulls(weight) : format.split(weight, scale);
  }
};

/// Makes the sums of those two tables.
struct JoinWords {
  FixedPoint format;
  Word const *scales, *highs, *lows;
  double* sums;

  KOKKOS_FUNCTION double sum_of(Index bin) const {
    return format.join({static_cast<Index>(highs[bin]), static_cast<Index>(lows[bin])},
                       static_cast<Index>(scales[bin]));
  }
  KOKKOS_FUNCTION void operator()(Index bin) const { sums[bin] = sum_of(bin); }
};

}  // namespace tally::detail
