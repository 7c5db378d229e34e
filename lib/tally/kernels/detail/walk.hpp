#pragma once

// Which tiles a thread visits in one job. A Walk finds the thread's unit from the job's number, and
// so its coordinates along the kept axes. `visit` then goes through its share of that unit's
// chunks, and hands the body a tile of each. The threads of a group take neighbouring packs, so
// that a GPU's loads coalesce. The order of the visits is the order of the thread's sums.

#include <tally/kernels/context.hpp>
#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/tile.hpp>

namespace tally::kernels::detail {

/// One worker's part of `count` items. A GPU's workers take turns, so that together they stream
/// through memory; a CPU's take one stretch each, which suits its prefetcher and first touch.
struct Share {
  Index first, end, stride;
};

template <bool Interleaved>
TALLY_INLINE Share share(Index count, int worker, int workers) {
  if constexpr (Interleaved)
    return {worker, count, workers};
  else
    return {count * worker / workers, count * (worker + 1) / workers, 1};
}

TALLY_INLINE int at_most(Index value, int limit) {
  return value < limit ? static_cast<int>(value) : limit;
}

template <class Tile>
struct Placed {
  Tile tile;
  bool is_full;
};

/// Whether a body is known, when it is compiled, to have a single output.
template <class Body>
inline constexpr bool is_whole = Body::kept == 0 && !Body::across;

// Whether a Body has, and sets, a flag of what is known likewise of its Geometry (geometry.hpp).
template <class Body>
concept fills_warps = Body::fills_warps;
template <class Body>
concept always_shares = Body::always_shares;
template <class Body>
concept never_shares = Body::never_shares;
template <class Body>
concept has_only_full_tiles = Body::has_only_full_tiles;

/// `Shared` is the Division's. Short rows make a job of a few elements, so it must cost few
/// instructions.
template <class Body, bool Gpu, bool Shared>
class Walk {
 public:
  static constexpr int rank = Body::rank, packs = Body::packs, width = Body::width;
  static constexpr bool across = Body::across;

  Index block = 0;
  int split = 0;
  /// The thread's place in its group, and the group's among the team's.
  int beside = 0, below = 0, groups = 1;

  template <class Context>
  TALLY_INLINE Walk(Context const& context, Index job)
      : axes_(context.geometry.axes), division_(context.geometry.division) {
    if constexpr (!Shared) {
      block = job;
    } else {
      // Teams share only when there are few blocks.
      if constexpr (!is_whole<Body>) block = static_cast<unsigned>(job) / division_.splits;
      split = static_cast<int>(job - block * division_.splits);
    }
    if constexpr (Gpu && across && !Shared) {
      beside = context.thread;
    } else if constexpr (Gpu) {
      beside = context.thread & (division_.group - 1);
      below = context.thread >> division_.group_shift;
      groups = context.threads >> division_.group_shift;
    }
    unit_ = across ? block * division_.group + beside : Shared ? block : block * groups + below;

    TALLY_UNROLL
    for (int axis = 0; axis < rank; ++axis) at_[axis] = 0;
    Index line = unit_;
    if constexpr (across) {
      line = first_reduced() == first_axis() ? 0 : unit_ / division_.units_per_line;
      at_[rank - 1] = (unit_ - line * division_.units_per_line) * width;
    }
    unravel(at_, line, first_axis(), first_reduced());
  }

  TALLY_INLINE bool has_unit() const { return (Shared && !across) || unit_ < division_.units; }

  /// The outputs that this thread's totals belong to.
  TALLY_INLINE OutputTile<Body> outputs() const {
    OutputTile<Body> tile{
        {}, 0, {1, across ? at_most(extent(rank - 1) - at_[rank - 1], width) : 1, 0}};
    TALLY_UNROLL
    for (int axis = 0; axis < rank; ++axis) tile.at[axis] = at_[axis];
    return tile;
  }

  TALLY_INLINE void visit(Body& body) const {
    Share const chunks = own_chunks();
    TALLY_DO_NOT_UNROLL
    for (Index chunk = chunks.first; chunk < chunks.end; chunk += chunks.stride) {
      ElementTile<Body> tile;
      // All of a group take the same branch, or their loads would not be in flight together.
      bool const is_full = place(tile, chunk);
      if constexpr (has_only_full_tiles<Body>) {
        body.apply(tile.as_full());
      } else if (is_full && Body::specialises_full_tiles) {
        if constexpr (Body::specialises_full_tiles) body.apply(tile.as_full());
      } else if (tile.width_of(0) > 0) {
        body.apply(tile);
      }
    }
  }

  /// The tiles that `visit` would go through, and then empty ones.
  template <int Count>
  TALLY_INLINE void list(Placed<ElementTile<Body>> (&tiles)[Count]) const {
    Share const chunks = own_chunks();
    TALLY_UNROLL
    for (int k = 0; k < Count; ++k) {
      Index const chunk = chunks.first + k * chunks.stride;
      if (chunk < chunks.end) tiles[k].is_full = place(tiles[k].tile, chunk);
    }
  }

 private:
  static constexpr int skipped = max_rank - rank;
  static constexpr int walked = across ? rank - 2 : rank - 1;  ///< The axis that packs follow.

  TALLY_INLINE Index extent(int axis) const { return axes_.extents[skipped + axis]; }
  TALLY_INLINE int first_axis() const { return Body::kept < 0 ? axes_.first - skipped : 0; }
  TALLY_INLINE int first_reduced() const {
    return Body::kept < 0 ? axes_.first_reduced - skipped : Body::kept;
  }

  TALLY_INLINE Share own_chunks() const {
    return !Shared ? Share{0, division_.chunks, 1}
           : across
               ? share<Gpu>(division_.chunks, split, division_.splits)
               : share<Gpu>(division_.chunks, split * groups + below, division_.splits * groups);
  }

  TALLY_INLINE void unravel(Index (&at)[rank], Index index, int first, int end) const {
    TALLY_UNROLL
    for (int axis = rank - 1; axis >= 0; --axis) {
      if (axis < first || axis >= end) continue;
      Index const rest = axis == first ? 0 : index / extent(axis);
      at[axis] = index - rest * extent(axis);
      index = rest;
    }
  }

  /// Returns whether the tiles of all the chunk's threads are full.
  TALLY_INLINE bool place(ElementTile<Body>& tile, Index chunk) const {
    TALLY_UNROLL
    for (int axis = 0; axis < rank; ++axis) tile.at[axis] = at_[axis];
    Index const line = first_reduced() == walked ? 0 : chunk / division_.chunks_per_line;
    unravel(tile.at, line, first_reduced(), walked);
    tile.step = across              ? groups
                : !Gpu              ? width
                : fills_warps<Body> ? warp_lanes * width
                                    : settle(division_.group * width);
    int const span = tile.step * packs;
    Index const start = (chunk - line * division_.chunks_per_line) * span;
    int const own = across ? below : beside * width;
    tile.at[walked] = start + own;

    int const left = at_most(extent(walked) - start, span);
    if constexpr (across) {
      int rows = 0;
      TALLY_UNROLL
      for (int p = 0; p < packs; ++p) rows += own + p * tile.step < left ? 1 : 0;
      tile.footprint = {rows, at_most(extent(rank - 1) - at_[rank - 1], width), 0};
      return left == span &&
             (Gpu ? extent(rank - 1) % width == 0 : tile.footprint.remaining == width);
    } else {
      tile.footprint = {packs, left - own, tile.step};
      return left == span;
    }
  }

  Axes const& axes_;
  Division const& division_;
  Index unit_;
  Index at_[rank];
};

}  // namespace tally::kernels::detail
