#pragma once

// Moves tiles between arrays and registers.

#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/tile.hpp>

namespace tally::kernels {

/// What is known of an access's innermost stride when a kernel is compiled.
enum class Stride {
  aligned,  ///< One, and every pack starts on its own alignment.
  unit,
  zero,
  any
};

template <class Stored>
using Widened = decltype(widen(Stored{}));

template <class Stored>
TALLY_INLINE Stored* row_of(Access const& access, Index row) {
  return static_cast<Stored*>(access.data) + (row & access.row_mask) * access.row_stride;
}

namespace detail {

template <Stride Kind>
TALLY_INLINE Index inner_stride(Access const& access) {
  return Kind == Stride::any ? access.strides[max_rank - 1] : Kind == Stride::zero ? 0 : 1;
}

TALLY_INLINE Index clamp_index(Access const& access, Index index) {
  return index < 0 ? 0 : index < access.size ? index : access.size - 1;
}

/// The alignment in bytes that all an access's packs have, up to 16. It is the same for every
/// thread, so that none of them branches away from the others.
template <Stride Kind, class Tile, class Stored>
TALLY_INLINE unsigned pack_alignment(Stored const* row, Access const& access) {
  if constexpr (Kind == Stride::aligned) {
    return 16;
  } else {
    auto bits = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(row + access.offset)) | 16U;
    TALLY_UNROLL
    for (int axis = max_rank - Tile::rank; axis < max_rank - 1; ++axis)
      bits |= static_cast<unsigned>(access.strides[axis] * sizeof(Stored));
    return bits & -bits;
  }
}

template <Stride Kind, class Tile>
TALLY_INLINE bool lies_inside(Tile const& tile, Access const& access) {
  Index const inner = inner_stride<Kind>(access);
  Index const first = tile.first(access, inner);
  Index const packs = (Tile::packs - 1) * tile.pack_stride(access, inner);
  Index const pack = (Tile::width - 1) * inner;
  return first + (packs < 0 ? packs : 0) + (pack < 0 ? pack : 0) >= 0 &&
         first + (packs > 0 ? packs : 0) + (pack > 0 ? pack : 0) < access.size;
}

/// The neighbours that one instruction moves, at most.
template <class Tile>
inline constexpr int run_of = Tile::width < 4 ? Tile::width : 4;

/// Loads runs of `Run` neighbours with one instruction each. The tile has whole runs only.
template <int Run, bool Streams = false, class Stored, class Tile>
TALLY_INLINE void load_runs(Tile const& tile, Stored const* first, Index next,
                            Values<Widened<Stored>, Tile>& values) {
  TALLY_UNROLL
  for (int p = 0; p < Tile::packs; ++p) {
    TALLY_UNROLL
    for (int k = 0; k < Tile::width; k += Run) {
      if (k >= tile.width_of(p)) continue;
      auto const* const from = reinterpret_cast<Pack<Stored, Run> const*>(first + p * next + k);
      auto const run = Streams ? read_once(from) : *from;
      TALLY_UNROLL
      for (int j = 0; j < Run; ++j) values[p][k + j] = widen(run[j]);
    }
  }
}

}  // namespace detail

/// The element at a row-major index, clamped into the array.
template <class Stored>
TALLY_INLINE Widened<Stored> gather(Access const& access, Index row, Index index) {
  return widen(row_of<Stored const>(access, row)[detail::clamp_index(access, index)]);
}

/// The index that an access gives an element of a tile.
template <Stride Kind = Stride::any, class Tile>
TALLY_INLINE Index position(Tile const& tile, Access const& access, int p, int k) {
  Index const inner = detail::inner_stride<Kind>(access);
  return tile.first(access, inner) + p * tile.pack_stride(access, inner) + k * inner;
}

/// If it `Streams`, only the access's `cached` elements are worth keeping in the cache.
template <class Stored, Stride Kind, bool Streams = false, class Tile>
TALLY_ON_TILES void load(Tile const& tile, Access const& access, Index row,
                         Values<Widened<Stored>, Tile>& values) {
  Index const inner = detail::inner_stride<Kind>(access);
  Index const next = tile.pack_stride(access, inner);
  Stored const* const start = row_of<Stored const>(access, row);
  Stored const* const first = start + tile.first(access, inner);
  if (!Tile::full && (Tile::unrolled || !tile.is_full())) {
    tile.fill(values, [](int, int) { return Widened<Stored>{}; });
  }

  unsigned const alignment = detail::pack_alignment<Kind, Tile>(start, access);
  auto const has_runs = [&](int run, unsigned aligned) {
    return alignment >= aligned && (Tile::full || tile.footprint.remaining % run == 0);
  };
  if constexpr (Tile::unrolled && Tile::width > 1 &&
                (Kind == Stride::aligned || Kind == Stride::unit)) {
    constexpr int run = detail::run_of<Tile>;
    if (has_runs(run, alignof(Pack<Stored, run>))) {
      if (Streams && tile.first(access, inner) >= access.cached)
        return detail::load_runs<run, true>(tile, first, next, values);
      return detail::load_runs<run>(tile, first, next, values);
    }
    if constexpr (run == 4 && Kind == Stride::unit && sizeof(Stored) == 4) {
      if (has_runs(2, 8)) return detail::load_runs<2>(tile, first, next, values);
    }
  }
  if constexpr (!Tile::unrolled && Tile::full && Tile::across && Kind == Stride::any) {
    if (next == 0) {  // The packs are all alike, and slow to gather.
      tile.for_pack(0, [&](int, int k) TALLY_INLINED { values[0][k] = widen(first[k * inner]); });
      for (int p = 1; p < Tile::packs; ++p) values[p] = values[0];
      return;
    }
  }
  tile.for_each([&](int p, int k)
                    TALLY_INLINED { values[p][k] = widen((first + p * next)[k * inner]); });
  // As predicates, the two forms' addresses take the registers that keep loads in flight together.
  if constexpr (Tile::full && !Tile::across && Tile::width == 2 && Kind == Stride::unit)
    detail::pause_if(access.size < 0);
}

/// Loads one of the few components that lie side by side at each element of an access. Each element
/// starts on `Alignment` bytes, so that the compiler can join the loads of its components. The
/// innermost stride is `Apart`, unless that is negative.
template <class Stored, int Apart, int Alignment, int Component, class Tile>
TALLY_INLINE void load_component(Tile const& tile, Access const& access, Index row,
                                 Values<Widened<Stored>, Tile>& values) {
  constexpr int run = Alignment / sizeof(Stored);
  Index const inner = Apart < 0 ? access.strides[max_rank - 1] : Apart;
  Stored const* const first = row_of<Stored const>(access, row) + tile.first(access, inner);
  tile.fill(values, [&](int p, int k) TALLY_INLINED {
    if (k >= tile.width_of(p)) return Widened<Stored>{};
    auto const* const runs = reinterpret_cast<Pack<Stored, run> const*>(
        first + p * tile.pack_stride(access, inner) + k * inner);
    auto const own = runs[Component / run];
    return widen(own[Component % run]);
  });
}

/// A load through a view that overhangs its array. Elements outside get some element's value.
template <class Stored, Stride Kind, class Tile>
TALLY_ON_TILES void load_clamped(Tile const& tile, Access const& access, Index row,
                                 Values<Widened<Stored>, Tile>& values) {
  if (detail::lies_inside<Kind>(tile, access)) return load<Stored, Kind>(tile, access, row, values);
  tile.fill(values, [&](int p, int k) TALLY_INLINED {
    return gather<Stored>(access, row, position<Kind>(tile, access, p, k));
  });
}

/// Makes the loads of some values happen by here.
template <class Tile, class Loaded>
TALLY_INLINE void hold(Tile const& tile, Loaded& values) {
  if constexpr (Tile::full)
    tile.for_each([&](int p, int k) TALLY_INLINED { values[p][k] = detail::settle(values[p][k]); });
}

/// Whether `index(k)` counts up by one inside the array, as it does along a row that the run has
/// chosen. A CPU then moves the elements as vectors.
template <class I>
TALLY_INLINE bool is_run(Access const& access, int count, I const index) {
  if (count <= 0 || index(0) < 0 || index(0) > access.size - count ||
      index(count - 1) != index(0) + count - 1)
    return false;
  Index strays = 0;
  for (int k = 0; k < count; ++k) strays |= index(k) ^ (index(0) + k);
  return strays == 0;
}

/// The elements at the row-major `index(p, k)`, on a CPU's tile.
template <class Stored, class Tile, class I>
TALLY_ON_TILES void gather(Tile const& tile, Access const& access, Index row,
                           Values<Widened<Stored>, Tile>& values, I const index) {
  for (int p = 0; p < Tile::packs; ++p) {
    int const count = tile.padded_width(p);
    if (is_run(access, count, [&](int k) TALLY_INLINED { return index(p, k); })) {
      Stored const* const first = row_of<Stored const>(access, row) + index(p, 0);
      TALLY_INDEPENDENT
      for (int k = 0; k < count; ++k) values[p][k] = widen(first[k]);
    } else {
      for (int k = 0; k < count; ++k) values[p][k] = gather<Stored>(access, row, index(p, k));
    }
  }
}

/// Stores `value(p, k)` at the row-major `index(p, k)`, for each element whose index is in range.
template <class T, class Tile, class I, class F>
TALLY_ON_TILES void scatter(Tile const& tile, Access const& access, I const index, F const value) {
  T* const array = row_of<T>(access, 0);
  TALLY_UNROLL
  for (int p = 0; p < Tile::packs; ++p) {
    if (!Tile::unrolled &&
        is_run(access, tile.width_of(p), [&](int k) TALLY_INLINED { return index(p, k); })) {
      T* const first = array + index(p, 0);
      tile.for_pack(p, [&](int, int k) TALLY_INLINED { first[k] = value(p, k); });
      continue;
    }
    tile.for_pack(p, [&](int, int k) TALLY_INLINED {
      Index const at = index(p, k);
      if (at >= 0 && at < access.size) array[at] = value(p, k);
    });
  }
}

/// Stores `value(p, k)` for each element.
template <class T, Stride Kind, class Tile, class F>
TALLY_ON_TILES void store(Tile const& tile, Access const& access, Index row, F const value) {
  Index const stride = detail::inner_stride<Kind>(access);
  Index const next = tile.pack_stride(access, stride);
  T* const start = row_of<T>(access, row);
  T* const first = start + tile.first(access, stride);
  if constexpr (!Tile::unrolled) {
    tile.for_each([&](int p, int k) TALLY_INLINED { first[p * next + k * stride] = value(p, k); });
  } else {
    Values<T, Tile> values;
    tile.fill(values, value);
    constexpr int run = detail::run_of<Tile>;
    bool const in_runs = run > 1 && (Kind == Stride::aligned || Kind == Stride::unit) &&
                         detail::pack_alignment<Kind, Tile>(start, access) >= alignof(Pack<T, run>);
    TALLY_UNROLL
    for (int p = 0; p < Tile::packs; ++p) {
      TALLY_UNROLL
      for (int from = 0; from < Tile::width; from += run) {
        Pack<T, run> own;
        TALLY_UNROLL
        for (int k = 0; k < run; ++k) own[k] = values[p][from + k];
        if (in_runs && from + run <= tile.width_of(p)) {
          *reinterpret_cast<Pack<T, run>*>(first + p * next + from) = own;
          continue;
        }
        TALLY_UNROLL
        for (int k = 0; k < run; ++k) {
          if (from + k < tile.width_of(p)) first[p * next + (from + k) * stride] = own[k];
        }
      }
    }
  }
}

}  // namespace tally::kernels
