#pragma once

// Maps a range's axes to a sweep's, which has the kept ones first and the contiguous one last.

#include <tally/kernels/tuning.hpp>
#include <tally/library/detail/describe.hpp>
#include <tally/library/range.hpp>

#include <algorithm>
#include <bit>
#include <numeric>

namespace tally::detail {

constexpr unsigned all_axes(int rank) { return (1U << rank) - 1; }

/// A permutation, four bits to a position, so that it can be a template's argument.
using Order = unsigned;

TALLY_INLINE constexpr int axis_at(Order order, int position) {
  return static_cast<int>(order >> 4 * position & 15U);
}

/// The one of `axes` along which memory is nearest to contiguous.
constexpr int fastest_of(unsigned axes, bool left) {
  return left ? std::countr_zero(axes) : static_cast<int>(std::bit_width(axes)) - 1;
}

constexpr Order order_axes(int rank, unsigned reduced, bool left, bool across) {
  unsigned const kept = all_axes(rank) & ~reduced;
  unsigned const inner = 1U << fastest_of(across ? kept : reduced, left);
  Order order = 0;
  int position = 0;
  for (unsigned const group : {kept & ~inner, reduced & ~inner, inner}) {
    for (int slowness = 0; slowness < rank; ++slowness) {
      int const axis = left ? rank - 1 - slowness : slowness;
      if ((group >> axis & 1U) != 0) order |= axis << 4 * position++;
    }
  }
  return order;
}

/// Throws unless a View has every index of a range on its first axes.
template <class View, std::size_t Rank>
void require_covering(char const* operation, View const& view, std::array<Index, Rank> const& begin,
                      std::array<Index, Rank> const& end) {
  auto const extents = extents_of(view);
  for (std::size_t axis = 0; axis < Rank; ++axis) {
    if (begin[axis] >= 0 && end[axis] <= extents[axis]) continue;
    refuse(operation, name_of_view(view), " has the extents ", listed(extents),
           ", but the range goes from ", listed(begin), " to ", listed(end));
  }
}

/// Where the elements of a tile lie in an array.
struct Offsets {
  Index first, next_pack, next;

  TALLY_INLINE Index operator()(int p, int k) const { return first + p * next_pack + k * next; }
};

/// An array's strides along a sweep's axes.
template <int Rank>
struct Strides {
  Index along[Rank];

  template <class Tile>
  TALLY_INLINE Offsets of(Tile const& tile) const {
    Index first = 0;
    TALLY_UNROLL
    for (int axis = 0; axis < Rank; ++axis) first += tile.at[axis] * along[axis];
    return {first, tile.step * along[Rank - (Tile::across ? 2 : 1)], along[Rank - 1]};
  }
};

/// What a call goes over. Its arrays are indexed by the range's axes.
template <int Rank, unsigned Reduced>
struct Domain {
  static constexpr int rank = Rank, kept = Rank - std::popcount(Reduced);
  static constexpr unsigned kept_axes = all_axes(Rank) & ~Reduced, reduced_axes = Reduced;
  using Numbers = std::array<Index, Rank>;

  Numbers begin, end, extents;
  /// The extents of the array that it is a box of, and its place there. Unless it `is_placed`, it
  /// is all that this rank knows of.
  Numbers whole, corner;
  bool is_placed;
  Order order = 0;

  template <class Layout>
  explicit Domain(Range<Rank, Layout> const& range)
      : begin(range.begin), end(range.end), extents{}, whole{}, corner{}, is_placed(range.whole) {
    double indices = 1;
    for (int axis = 0; axis < Rank; ++axis) {
      if (end[axis] < begin[axis])
        refuse("Range", "it begins at ", listed(begin), ", beyond its end ", listed(end));
      double const extent = static_cast<double>(end[axis]) - static_cast<double>(begin[axis]);
      if ((indices *= std::max(extent, 1.0)) > most_indices)
        refuse("Range", "over 2^48 indices lie from ", listed(begin), " to ", listed(end));
      whole[axis] = extents[axis] = end[axis] - begin[axis];
    }
    if (range.whole) place(range.whole->extents, range.whole->shift);
  }

  static constexpr bool keeps(int axis) { return (kept_axes >> axis & 1U) != 0; }

  /// The product of the extents of some axes.
  Index count(unsigned axes) const { return product_of(extents, axes); }
  Index whole_count(unsigned axes) const { return product_of(whole, axes); }

  /// From a position that is counted row-major over some axes of the box, to that in the whole.
  Index in_whole(Index position, unsigned axes) const {
    Numbers const index = unravel(position, extents, axes);
    Index result = 0;
    for (int axis = 0; axis < Rank; ++axis)
      if ((axes >> axis & 1U) != 0) result = result * whole[axis] + corner[axis] + index[axis];
    return result;
  }

  /// The inverse, for the outputs. There is none for an output that the box does not reach.
  std::optional<Index> own_output(Index output) const {
    Numbers const index = unravel(output, whole, kept_axes);
    Index result = 0;
    for (int axis = 0; axis < Rank; ++axis) {
      if (!keeps(axis)) continue;
      Index const own = index[axis] - corner[axis];
      if (own < 0 || own >= extents[axis]) return {};
      result = result * extents[axis] + own;
    }
    return result;
  }

  /// Where an output of the whole lies in an array with these strides.
  Index offset_of(Index output, Numbers const& strides) const {
    Numbers const index = unravel(output, whole, kept_axes);
    return std::inner_product(index.begin(), index.end(), strides.begin(), Index{0});
  }

  /// For each of the sweep's axes, the number that belongs to it.
  Strides<Rank> arranged(Numbers const& numbers) const {
    Strides<Rank> result{};
    for (int position = 0; position < Rank; ++position)
      result.along[position] = numbers[axis_at(order, position)];
    return result;
  }

  /// The strides of a row-major array that has only some of the axes, and elements of some `size`.
  Strides<Rank> row_major(unsigned axes, Index size = 1) const {
    Numbers strides{};
    for (int axis = 0; axis < Rank; ++axis)
      strides[axis] = (axes >> axis & 1U) != 0 ? size * count(axes & ~all_axes(axis + 1)) : 0;
    return arranged(strides);
  }

  /// Whether neighbouring outputs are reduced side by side. That follows memory, except that too
  /// few neighbours would leave a tile nearly empty: strided loads are then the lesser evil.
  bool goes_across(bool left, kernels::Machine const& machine) const {
    Index const row = extents[fastest_of(Reduced, left)];
    Index const neighbours = extents[fastest_of(kept_axes, left)];
    if (keeps(left ? 0 : Rank - 1)) return machine.gpu || neighbours >= 8 || neighbours >= row;
    return row <= machine.short_row && neighbours > row;
  }

 private:
  static constexpr double most_indices = 0x1p48;

  static Index product_of(Numbers const& numbers, unsigned axes) {
    Index product = 1;
    for (int axis = 0; axis < Rank; ++axis) product *= (axes >> axis & 1U) != 0 ? numbers[axis] : 1;
    return product;
  }

  static Numbers unravel(Index position, Numbers const& sizes, unsigned axes) {
    Numbers index{};
    for (int axis = Rank - 1; axis >= 0; --axis) {
      if ((axes >> axis & 1U) == 0) continue;
      index[axis] = position % sizes[axis];
      position /= sizes[axis];
    }
    return index;
  }

  void place(Numbers const& around, Numbers const& shift) {
    whole = around;
    bool fits = true;
    double indices = 1;
    for (int axis = 0; axis < Rank; ++axis) {
      corner[axis] = begin[axis] + shift[axis];
      fits = fits && 0 <= corner[axis] && 0 <= whole[axis] &&
             corner[axis] <= whole[axis] - extents[axis];
      indices *= std::max(static_cast<double>(whole[axis]), 1.0);
    }
    if (!fits) {
      refuse("Range", "a box of ", listed(extents), " with its corner at ", listed(corner),
             " does not lie within ", listed(whole));
    }
    if (indices > most_indices) refuse("Range", "over 2^48 indices lie within ", listed(whole));
  }
};

}  // namespace tally::detail
