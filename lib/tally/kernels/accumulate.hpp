#pragma once

// Feeds a tile of terms to a reducer.

#include <tally/kernels/reducers.hpp>
#include <tally/kernels/tile.hpp>

namespace tally::kernels {
namespace detail {

/// Folds the first `Count` values pairwise, down to the first `Left`.
template <int Count, int Left, class T, class F>
TALLY_INLINE void halve(T* values, F&& combine) {
  if constexpr (Count > Left) {
    TALLY_UNROLL_VECTORS
    for (int k = 0; k < Count / 2; ++k) combine(values[k], values[k + Count / 2]);
    halve<Count / 2, Left>(values, combine);
  }
}

template <class Reducer, class Tile, class Terms>
TALLY_INLINE void accumulate_whole(Tile const& tile, typename Reducer::State* totals,
                                   Terms const& terms) {
  if constexpr (std::is_same_v<Reducer, BinnedSum> &&
                std::is_same_v<decltype(terms(0, 0)), float> && Tile::full && !Tile::across &&
                !Tile::unrolled) {
    if (Reducer::template add_floats<Tile::packs, Tile::width>(totals[0], terms)) return;
  }
  if constexpr (Tile::across) {
    tile.for_pack(0, [&](int, int k) TALLY_INLINED {
      Reducer::add_each(totals[k], [&](auto const& take) TALLY_INLINED {
        TALLY_UNROLL
        for (int p = 0; p < Tile::packs; ++p) {
          if (k < tile.width_of(p)) take(terms(p, k));
        }
      });
    });
  } else {
    Reducer::add_each(totals[0], [&](auto const& take) TALLY_INLINED {
      tile.for_each([&](int p, int k) TALLY_INLINED { take(terms(p, k)); });
    });
  }
}

template <class Reducer, class Tile, class... Terms>
TALLY_INLINE void accumulate_partials(Tile const& tile, typename Reducer::State* totals,
                                      Terms const&... terms) {
  using State = typename Reducer::State;
  using Partial = typename Reducer::Partial;
  constexpr bool in_lanes = Tile::across || (!Tile::unrolled && Reducer::vectorises);
  constexpr int lanes = in_lanes ? Tile::width : 1;
  Partial partials[lanes];
  if constexpr (in_lanes && Tile::full && !Tile::unrolled) {
    // The same order of terms as below, but each lane's partial stays in a register.
    TALLY_UNROLL_VECTORS
    for (int k = 0; k < lanes; ++k) {
      Partial partial = Reducer::start();
      TALLY_UNROLL_WHOLLY
      for (int p = 0; p < Tile::packs; ++p) Reducer::add(partial, terms(p, k)...);
      partials[k] = partial;
    }
  } else {
    TALLY_UNROLL
    for (int k = 0; k < lanes; ++k) partials[k] = Reducer::start();
    tile.for_each([&](int p, int k)
                      TALLY_INLINED { Reducer::add(partials[in_lanes ? k : 0], terms(p, k)...); });
  }

  if constexpr (Tile::across) {
    tile.for_pack(0, [&](int, int k)
                         TALLY_INLINED { Reducer::merge(totals[k], Reducer::lift(partials[k])); });
  } else if constexpr (in_lanes) {
    constexpr int left = (Tile::packs * Tile::width + 31) / 32;
    detail::halve<lanes, left>(partials, [](Partial& a, Partial b) { Reducer::combine(a, b); });
    State states[left];
    for (int k = 0; k < left; ++k) states[k] = Reducer::lift(partials[k]);
    detail::halve<left, 1>(states, [](State& a, State b) { Reducer::merge(a, b); });
    Reducer::merge(totals[0], states[0]);
  } else {
    Reducer::merge(totals[0], Reducer::lift(partials[0]));
  }
}

/// What ExponentialSum::add_each does, in a form that vectorises.
template <class Reducer, class Tile, class Terms>
TALLY_INLINE void accumulate_exponentials(Tile const& tile, typename Reducer::State* totals,
                                          Terms const& terms) {
  using T = typename Reducer::Term;
  using Greatest = Extreme<T, true>;
  constexpr int held = Tile::across ? Tile::width : 1;
  int const count = Tile::across ? tile.width_of(0) : 1;
  typename Greatest::State greatest[held];
  for (auto& each : greatest) each = identity<Greatest>();
  accumulate_partials<Greatest>(tile, greatest, terms);
  T origins[held] = {};
  for (int k = 0; k < count; ++k) {
    Reducer::admit(totals[k], Greatest::finish(greatest[k]));
    origins[k] = totals[k].origin;
  }
  Values<T, Tile> powers;
  tile.fill(powers, [&](int p, int k) TALLY_INLINED {
    return ops::exp(terms(p, k) - origins[Tile::across ? k : 0]);
  });
  double sums[held] = {};
  accumulate_partials<Sum<T>>(tile, sums, [&](int p, int k) TALLY_INLINED { return powers[p][k]; });
  for (int k = 0; k < count; ++k) totals[k].sum += sums[k];
}

/// What Locate::add does, without a branch for each term: the greatest key, then its least label.
template <class Reducer, class Tile, class Terms, class Labels>
TALLY_INLINE void accumulate_location(Tile const& tile, typename Reducer::State& total,
                                      Terms const& terms, Labels const& labels) {
  auto key = Reducer::start().key;
  Values<decltype(key), Tile> keys;
  // As one loop, these two would not vectorise.
  tile.for_each([&](int p, int k) TALLY_INLINED { keys[p][k] = Reducer::key_of(terms(p, k)); });
  tile.for_each([&](int p, int k) TALLY_INLINED { key = ops::maximum(key, keys[p][k]); });
  if (key < total.key) return;
  Index label = ops::greatest<Index>();
  tile.for_each([&](int p, int k) TALLY_INLINED {
    label = ops::minimum(
        label, ops::where<Index>(keys[p][k] == key, labels(p, k), ops::greatest<Index>()));
  });
  Reducer::merge(total, {label, key});
}

/// What Deviations::add does, in lanes that share one origin.
template <class Tile, class Terms, class Counts>
TALLY_INLINE void accumulate_deviations(Tile const& tile, Deviations::State& total,
                                        Terms const& terms, Counts const& counts) {
  double origin = terms(0, 0);
  if (!counts(0, 0))
    tile.for_each([&](int p, int k)
                      TALLY_INLINED { origin = counts(p, k) ? terms(p, k) : origin; });
  double sums[Tile::width] = {}, squares[Tile::width] = {};
  Index count = 0;
  tile.for_each([&](int p, int k) TALLY_INLINED {
    double const distance = terms(p, k) - origin, kept = counts(p, k) ? distance : 0;
    sums[k] += kept;
    squares[k] += kept * kept;
    count += counts(p, k) ? 1 : 0;
  });
  halve<Tile::width, 1>(sums, [](double& a, double b) { a += b; });
  halve<Tile::width, 1>(squares, [](double& a, double b) { a += b; });
  Deviations::merge(total,
                    Deviations::lift({origin, sums[0], squares[0], static_cast<int>(count)}));
}

}  // namespace detail

/// Adds `terms(p, k)...` for each element of a tile to `totals`: to the first, or in a tile across,
/// to the k-th.
template <class Reducer, class Tile, class... Terms>
TALLY_INLINE void accumulate_inline(Tile const& tile, typename Reducer::State* totals,
                                    Terms const&... terms) {
  if constexpr (!Tile::unrolled && requires { &Reducer::admit; })
    detail::accumulate_exponentials<Reducer>(tile, totals, terms...);
  else if constexpr (!Tile::unrolled && !Tile::across && requires { &Reducer::key_of; })
    detail::accumulate_location<Reducer>(tile, totals[0], terms...);
  else if constexpr (!Tile::unrolled && !Tile::across && std::is_same_v<Reducer, Deviations> &&
                     sizeof...(Terms) == 2)
    detail::accumulate_deviations(tile, totals[0], terms...);
  else if constexpr (requires { Reducer::takes_whole_tiles; })
    detail::accumulate_whole<Reducer>(tile, totals, terms...);
  else
    detail::accumulate_partials<Reducer>(tile, totals, terms...);
}

/// Likewise, but on a CPU as a call to code that statements share.
template <class Reducer, class Tile, class... Terms>
TALLY_ON_TILES void accumulate(Tile const& tile, typename Reducer::State* totals,
                               Terms const... terms) {
  if constexpr (!Tile::unrolled && Reducer::vectorises && !ops::is_bool<typename Reducer::Term>) {
    if (tile.is_full()) return accumulate_inline<Reducer>(tile.as_full(), totals, terms...);
  }
  accumulate_inline<Reducer>(tile, totals, terms...);
}

}  // namespace tally::kernels
