#pragma once

#include <tally/library/detail/fixed_point.hpp>
#include <tally/library/detail/sink.hpp>

namespace tally::detail {

using kernels::Placement;

/// A sink that fills the first `used` of its tables, all of one length.
template <int Tables>
struct TableSink : Sink {
  static constexpr int most_tables = Tables;
  kernels::Table table[Tables];
  Word* destination[Tables];
  int used;

  template <int Outputs>
  struct Held {
    kernels::Streak streak[Tables];
  };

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
struct CountSink : TableSink<1> {
  static constexpr int waiting_bytes = sizeof(int);
  Locator locate;

  template <class Tile>
  struct Staged {
    Buffer<int, Tile> bins;
  };

  template <class Staged, class Key>
  TALLY_INLINE void stage(Staged& staged, int p, int k, Key key) const {
    staged.bins(p, k) = locate(key, table[0].length);
  }

  template <class Context, class Tile, class Held>
  TALLY_INLINE void consume(Context const& context, Tile const& tile, Staged<Tile>& staged,
                            Held& held) const {
    auto const bins = staged.bins.reader();
    if (table[0].placement == Placement::team)
      kernels::add_counts(context, tile, table[0], bins);
    else
      kernels::add_integers(context, tile, table[0], held.streak[0], bins, kernels::Same<Index>{1});
  }
};

/// Finds the scale of each bin, unless it uses no table.
template <class Locator>
struct ScaleSink : TableSink<1> {
  static constexpr int waiting_bytes = sizeof(int) + sizeof(Index);
  Locator locate;

  template <class Tile>
  struct Staged {
    Buffer<int, Tile> bins;
    Buffer<Index, Tile> scales;
  };

  template <class Staged, class Key>
  TALLY_INLINE void stage(Staged& staged, int p, int k, Weighted<Key> const& term) const {
    staged.bins(p, k) = locate(term.key, table[0].length);
    staged.scales(p, k) = FixedPoint::scale_of(term.weight);
  }

  template <class Context, class Tile, class Held>
  TALLY_INLINE void consume(Context const& context, Tile const& tile, Staged<Tile>& staged,
                            Held& held) const {
    if (used == 0) return;
    kernels::add_integers(context, tile, table[0], held.streak[0], staged.bins.reader(),
                          staged.scales.reader());
  }
};

/// Adds weights to a table for each thread, or in fixed point to two that all share.
template <class Locator>
struct WeightSink : TableSink<2> {
  static constexpr int waiting_bytes = sizeof(int) + sizeof(double);
  Locator locate;
  FixedPoint format;
  Word const* scales;

  template <class Tile>
  struct Staged {
    Buffer<int, Tile> bins;
    Buffer<double, Tile> weights;
  };

  template <class Staged, class Key>
  TALLY_INLINE void stage(Staged& staged, int p, int k, Weighted<Key> const& term) const {
    staged.bins(p, k) = locate(term.key, table[0].length);
    staged.weights(p, k) = term.weight;
  }

  template <class Context, class Tile, class Held>
  TALLY_INLINE void consume(Context const& context, Tile const& tile, Staged<Tile>& staged,
                            Held& held) const {
    auto const bins = staged.bins.reader();
    if (table[0].placement == Placement::thread) {
      return kernels::add_weights(context, tile, table[0], bins, staged.weights.reader());
    }
    Buffer<Index, Tile> highs;
    Buffer<Index, Tile> lows;
    tile.for_each([&](int p, int k) TALLY_INLINED {
      int const bin = bins(p, k);
      FixedPoint::Words const words =
          bin < 0 ? FixedPoint::Words{}
                  : format.split(staged.weights(p, k), static_cast<Index>(scales[bin]));
      highs(p, k) = words.high;
      lows(p, k) = words.low;
    });
    kernels::add_integers(context, tile, table[0], held.streak[0], bins, highs.reader());
    kernels::add_integers(context, tile, table[1], held.streak[1], bins, lows.reader());
  }
};

}  // namespace tally::detail
