#pragma once

// A tile is the few elements that one thread works on at once: some packs of neighbours. On a GPU
// a pack is one 16-byte load and the tile lives in registers. On a CPU a pack is a few vectors.

#include <tally/kernels/launch.hpp>
#include <tally/kernels/portability.hpp>

namespace tally::kernels {

template <class T, int Width>
struct alignas(Width >= cache_line      ? cache_line
               : sizeof(T) * Width < 16 ? sizeof(T) * Width
                                        : 16) Pack {
  T elements[Width];

  TALLY_INLINE T& operator[](int k) { return elements[k]; }
  TALLY_INLINE T const& operator[](int k) const { return elements[k]; }
};

/// Which elements of a tile exist: element k of pack p does if `p < packs` and
/// `p * advance + k < remaining`.
struct Footprint {
  int packs, remaining, advance;

  TALLY_INLINE int width_of(int p, int width) const {
    int const left = p < packs ? remaining - p * advance : 0;
    return left < width ? left : width;
  }
};

/// Packs lie along the innermost axis. They follow one another along it too or, in a tile
/// `Across`, along the axis before.
template <int Rank, bool Across, int Packs, int Width, bool Full>
struct Tile {
  static constexpr int rank = Rank, packs = Packs, width = Width;
  static constexpr bool across = Across, full = Full;
  /// Narrow tiles are unrolled into registers, and wide ones are loops for the vectoriser.
#ifdef TALLY_GPU_COMPILER
  static constexpr bool unrolled = Width <= warp_lanes;
#else
  static constexpr bool unrolled = Width <= narrow_pack;
#endif

  template <class T>
  using Values = Pack<T, Width>[Packs];

  Index at[Rank];  ///< The coordinates of the first element.
  int step;        ///< Between packs.
  Footprint footprint;

  TALLY_INLINE int width_of(int p) const { return Full ? Width : footprint.width_of(p, Width); }
  TALLY_INLINE bool is_full() const { return width_of(Packs - 1) == Width; }

  TALLY_INLINE auto as_full() const {
    Tile<Rank, Across, Packs, Width, true> result;
    TALLY_UNROLL
    for (int axis = 0; axis < Rank; ++axis) result.at[axis] = at[axis];
    result.step = step;
    result.footprint = footprint;
    return result;
  }

  /// `inner` is the access's innermost stride, which the caller may know as a constant.
  TALLY_INLINE Index first(Access const& access, Index inner) const {
    Index index = access.offset + at[Rank - 1] * inner;
    TALLY_UNROLL
    for (int axis = 0; axis < Rank - 1; ++axis)
      index += at[axis] * access.strides[max_rank - Rank + axis];
    return index;
  }

  TALLY_INLINE Index pack_stride(Access const& access, Index inner) const {
    return Packs == 1 ? 0 : step * (Across ? access.strides[max_rank - 2] : inner);
  }

  /// Calls `f(p, k)` for each element of pack `p` that exists.
  template <class F>
  TALLY_INLINE void for_pack(int p, F&& f) const {
    int const count = width_of(p);
    if constexpr (unrolled) {
      TALLY_UNROLL
      for (int k = 0; k < Width; ++k) {
        if (k < count) f(p, k);
      }
    } else {
      for (int k = 0; k < count; ++k) f(p, k);
    }
  }

  template <class F>
  TALLY_INLINE void for_each(F&& f) const {
    TALLY_UNROLL
    for (int p = 0; p < Packs; ++p) for_pack(p, f);
  }

  /// The elements of a pack that get values. Computing some absent ones is cheaper than testing for
  /// them, and spares a vectorised loop its remainder.
  TALLY_INLINE int padded_width(int p) const {
    constexpr int unit = Width < 16 ? Width : 16;
    return unrolled || Full ? Width : width_of(p) <= 0 ? 0 : (width_of(p) + unit - 1) & -unit;
  }

  /// Sets `values[p][k] = f(p, k)`.
  template <class T, class F>
  TALLY_INLINE void fill(Values<T>& values, F&& f) const {
    TALLY_UNROLL
    for (int p = 0; p < Packs; ++p) {
      int const count = padded_width(p);
      if constexpr (!unrolled) {
        if (count == Width) {
          TALLY_INDEPENDENT
          TALLY_UNROLL_VECTORS
          for (int k = 0; k < Width; ++k) values[p][k] = f(p, k);
          continue;
        }
      }
      TALLY_UNROLL
      for (int k = 0; k < count; ++k) values[p][k] = f(p, k);
    }
  }
};

template <class Body>
using ElementTile = Tile<Body::rank, Body::across, Body::packs, Body::width, false>;

/// The outputs that one thread holds totals for.
template <class Body>
using OutputTile = Tile<Body::rank, false, 1, Body::across ? Body::width : 1, false>;

template <class T, class TileType>
using Values = Pack<T, TileType::width>[TileType::packs];

}  // namespace tally::kernels
