#pragma once

// Moves tiles between arrays and registers.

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

/// Whether whole packs may move with one instruction each. A CPU's vectoriser needs no help.
template <Stride Kind, class Stored, class Tile>
TALLY_INLINE bool moves_packs(Stored const* first, Index pack_stride) {
  if constexpr (!Tile::unrolled || Tile::width == 1 || Kind == Stride::zero ||
                Kind == Stride::any) {
    return false;
  } else if constexpr (Kind == Stride::aligned) {
    return true;
  } else {
    auto const bits = reinterpret_cast<std::uintptr_t>(first) | (pack_stride * sizeof(Stored));
    return bits % alignof(Pack<Stored, Tile::width>) == 0;
  }
}

template <class Tile>
TALLY_INLINE bool lies_inside(Tile const& tile, Access const& access) {
  Index const first = tile.first(access);
  Index const packs = (Tile::packs - 1) * tile.pack_stride(access);
  Index const pack = (Tile::width - 1) * access.strides[max_rank - 1];
  return first + (packs < 0 ? packs : 0) + (pack < 0 ? pack : 0) >= 0 &&
         first + (packs > 0 ? packs : 0) + (pack > 0 ? pack : 0) < access.size;
}

}  // namespace detail

/// The element at a row-major index, clamped into the array.
template <class Stored>
TALLY_INLINE Widened<Stored> gather(Access const& access, Index row, Index index) {
  return widen(row_of<Stored const>(access, row)[detail::clamp_index(access, index)]);
}

/// The index that an access gives an element of a tile.
template <class Tile>
TALLY_INLINE Index position(Tile const& tile, Access const& access, int p, int k) {
  return tile.first(access) + p * tile.pack_stride(access) + k * access.strides[max_rank - 1];
}

template <class Stored, Stride Kind, class Tile>
TALLY_ON_TILES void load(Tile const& tile, Access const& access, Index row,
                         Values<Widened<Stored>, Tile>& values) {
  Stored const* const first = row_of<Stored const>(access, row) + tile.first(access);
  Index const next = tile.pack_stride(access);
  Index const stride = detail::inner_stride<Kind>(access);
  auto const one = [&](int p, int k)
                       TALLY_INLINED { values[p][k] = widen(first[p * next + k * stride]); };
  if (!Tile::full && (Tile::unrolled || !tile.is_full())) {
    tile.fill(values, [](int, int) { return Widened<Stored>{}; });
  }

  if (!detail::moves_packs<Kind, Stored, Tile>(first, next)) return tile.for_each(one);
  TALLY_UNROLL
  for (int p = 0; p < Tile::packs; ++p) {
    if (tile.width_of(p) == Tile::width) {
      auto const pack = *reinterpret_cast<Pack<Stored, Tile::width> const*>(first + p * next);
      TALLY_UNROLL
      for (int k = 0; k < Tile::width; ++k) values[p][k] = widen(pack[k]);
    } else {
      tile.for_pack(p, one);
    }
  }
}

/// A load through a view that overhangs its array. Elements outside get some element's value.
template <class Stored, Stride Kind, class Tile>
TALLY_ON_TILES void load_clamped(Tile const& tile, Access const& access, Index row,
                                 Values<Widened<Stored>, Tile>& values) {
  if (detail::lies_inside(tile, access)) return load<Stored, Kind>(tile, access, row, values);
  tile.fill(values, [&](int p, int k) TALLY_INLINED {
    return gather<Stored>(access, row, position(tile, access, p, k));
  });
}

/// Stores `value(p, k)` for each element.
template <class T, Stride Kind, class Tile, class F>
TALLY_ON_TILES void store(Tile const& tile, Access const& access, Index row, F const value) {
  T* const first = row_of<T>(access, row) + tile.first(access);
  Index const next = tile.pack_stride(access);
  Index const stride = detail::inner_stride<Kind>(access);
  if constexpr (!Tile::unrolled) {
    tile.for_each([&](int p, int k) TALLY_INLINED { first[p * next + k * stride] = value(p, k); });
  } else {
    Values<T, Tile> values;
    tile.fill(values, value);
    bool const whole = detail::moves_packs<Kind, T, Tile>(first, next);
    TALLY_UNROLL
    for (int p = 0; p < Tile::packs; ++p) {
      if (whole && tile.width_of(p) == Tile::width) {
        *reinterpret_cast<Pack<T, Tile::width>*>(first + p * next) = values[p];
      } else {
        tile.for_pack(
            p, [&](int, int k) TALLY_INLINED { first[p * next + k * stride] = values[p][k]; });
      }
    }
  }
}

}  // namespace tally::kernels
