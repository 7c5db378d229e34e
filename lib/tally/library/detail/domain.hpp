#pragma once

// Maps a range's axes to a sweep's, which has the kept ones first and the contiguous one last.

#include <tally/kernels/tuning.hpp>
#include <tally/library/detail/describe.hpp>
#include <tally/library/range.hpp>

#include <algorithm>
#include <bit>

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
  Order order = 0;

  template <class Layout>
  explicit Domain(Range<Rank, Layout> const& range)
      : begin(range.begin), end(range.end), extents{} {
    constexpr double most_indices = 0x1p48;
    double indices = 1;
    for (int axis = 0; axis < Rank; ++axis) {
      if (end[axis] < begin[axis])
        refuse("Range", "it begins at ", listed(begin), ", beyond its end ", listed(end));
      double const extent = static_cast<double>(end[axis]) - static_cast<double>(begin[axis]);
      if ((indices *= std::max(extent, 1.0)) > most_indices)
        refuse("Range", "over 2^48 indices lie from ", listed(begin), " to ", listed(end));
      extents[axis] = end[axis] - begin[axis];
    }
  }

  static constexpr bool keeps(int axis) { return (kept_axes >> axis & 1U) != 0; }

  /// The product of the extents of some axes.
  Index count(unsigned axes) const {
    Index product = 1;
    for (int axis = 0; axis < Rank; ++axis) product *= (axes >> axis & 1U) != 0 ? extents[axis] : 1;
    return product;
  }

  /// For each of the sweep's axes, the number that belongs to it.
  Strides<Rank> arranged(Numbers const& numbers) const {
    Strides<Rank> result{};
    for (int position = 0; position < Rank; ++position)
      result.along[position] = numbers[axis_at(order, position)];
    return result;
  }

  /// The strides of a row-major array that has only some of the axes.
  Strides<Rank> row_major(unsigned axes) const {
    Numbers strides{};
    for (int axis = 0; axis < Rank; ++axis)
      strides[axis] = (axes >> axis & 1U) != 0 ? count(axes & ~all_axes(axis + 1)) : 0;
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
};

}  // namespace tally::detail
