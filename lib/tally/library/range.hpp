#pragma once

#include <tally/kernels/kokkos_ext.hpp>

#include <array>
#include <concepts>
#include <optional>

namespace tally {

/// A number for each axis: `{1, 2}`, or a `std::array`. Unlike that, it cannot be given too few.
template <int Rank>
struct PerAxis : std::array<Index, Rank> {
  template <std::integral... Numbers>
  requires(sizeof...(Numbers) == Rank) PerAxis(Numbers... numbers)
      : std::array<Index, Rank>{static_cast<Index>(numbers)...} {}

  template <std::integral Number>
  PerAxis(std::array<Number, Rank> const& numbers) {
    for (int axis = 0; axis < Rank; ++axis) (*this)[axis] = static_cast<Index>(numbers[axis]);
  }
};

/// The indices from `begin` up to `end` along each axis.
///
/// They are visited in the order in which `Layout` lays out memory. `void` stands for the execution
/// space's own layout, and `Kokkos::LayoutStride` leaves the choice to `leftmost_is_fastest`.
template <int Rank, class Layout = void>
struct Range {
  static_assert(1 <= Rank && Rank <= max_rank, "a range has 1 to 6 axes");

  static constexpr int rank = Rank;

  /// An array that is split among ranks. An index of the range, plus `shift`, is one of its own.
  struct Whole {
    std::array<Index, Rank> shift, extents;
  };

  std::array<Index, Rank> begin{}, end{};
  bool leftmost_is_fastest = false;
  std::optional<Whole> whole{};

  /// Without `ghosts` cells at both ends of each axis.
  Range interior(Index ghosts) const {
    std::array<Index, Rank> each{};
    each.fill(ghosts);
    return interior(each, each);
  }

  /// Likewise with a width for each axis, as in `interior({2, 2, 0})`.
  Range interior(PerAxis<Rank> const& ghosts) const { return interior(ghosts, ghosts); }

  /// Likewise with other widths at the two ends.
  Range interior(PerAxis<Rank> const& before, PerAxis<Rank> const& after) const {
    Range inner = *this;
    for (int axis = 0; axis < Rank; ++axis) {
      inner.begin[axis] += before[axis];
      inner.end[axis] -= after[axis];
    }
    return inner;
  }

  /// The same indices, as one rank's box of an array with these `extents`. The box's `corner` is
  /// the place there of the range's beginning.
  Range within(PerAxis<Rank> const& extents, PerAxis<Rank> const& corner) const {
    Whole around{corner, extents};
    for (int axis = 0; axis < Rank; ++axis) around.shift[axis] -= begin[axis];
    return {begin, end, leftmost_is_fastest, around};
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

/// A policy's indices, in the order of its inner direction. Its tiles and its instance are not
/// used.
template <class... Properties>
auto range_of(Kokkos::MDRangePolicy<Properties...> const& policy) {
  using Policy = Kokkos::MDRangePolicy<Properties...>;
  static_assert(std::is_void_v<typename Policy::work_tag>, "a range cannot have a work tag");
  constexpr bool left = Policy::inner_direction == Kokkos::Iterate::Left;
  Range<Policy::rank, std::conditional_t<left, Kokkos::LayoutLeft, Kokkos::LayoutRight>> indices;
  for (int axis = 0; axis < Policy::rank; ++axis) {
    indices.begin[axis] = policy.m_lower[axis];
    indices.end[axis] = policy.m_upper[axis];
  }
  return indices;
}

template <class... Properties>
Range<1> range_of(Kokkos::RangePolicy<Properties...> const& policy) {
  static_assert(std::is_void_v<typename Kokkos::RangePolicy<Properties...>::work_tag>,
                "a range cannot have a work tag");
  return {{static_cast<Index>(policy.begin())}, {static_cast<Index>(policy.end())}};
}

template <int Rank, class Layout>
Range<Rank, Layout> range_of(Range<Rank, Layout> const& indices) {
  return indices;
}

namespace detail {

template <class T>
concept AnyRange = !AnyView<T> && requires(T const& indices) {
  tally::range_of(indices);
};

}  // namespace detail
}  // namespace tally
