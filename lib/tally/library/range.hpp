#pragma once

#include <tally/kernels/kokkos_ext.hpp>

#include <array>
#include <concepts>

namespace tally {

/// The indices from `begin` up to `end` along each axis.
///
/// They are visited in the order in which `Layout` lays out memory. `void` stands for the execution
/// space's own layout, and `Kokkos::LayoutStride` leaves the choice to `leftmost_is_fastest`.
template <int Rank, class Layout = void>
struct Range {
  static_assert(1 <= Rank && Rank <= max_rank, "a range has 1 to 6 axes");

  std::array<Index, Rank> begin{}, end{};
  bool leftmost_is_fastest = false;

  /// Without `ghosts` cells at both ends of each axis.
  Range interior(Index ghosts) const {
    Range inner = *this;
    for (Index& first : inner.begin) first += ghosts;
    for (Index& last : inner.end) last -= ghosts;
    return inner;
  }
};

/// From zero to each extent.
template <class Layout = void, std::integral... Extents>
Range<sizeof...(Extents), Layout> range(Extents... extents) {
  return {{}, {static_cast<Index>(extents)...}};
}

namespace detail {

template <class T>
concept AnyView = Kokkos::is_view<T>::value;

template <AnyView View>
inline constexpr int rank_of = static_cast<int>(View::traits::rank);

template <AnyView View>
std::array<Index, rank_of<View>> extents_of(View const& view) {
  std::array<Index, rank_of<View>> extents{};
  for (int axis = 0; axis < rank_of<View>; ++axis) extents[axis] = view.extent(axis);
  return extents;
}

}  // namespace detail

/// A View's indices, in the order of its memory.
template <detail::AnyView View>
Range<detail::rank_of<View>, typename View::array_layout> range_of(View const& view) {
  return {{}, detail::extents_of(view), view.stride(0) < view.stride(detail::rank_of<View> - 1)};
}

}  // namespace tally
