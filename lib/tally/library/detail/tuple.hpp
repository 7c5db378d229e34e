#pragma once

// std::tuple cannot be used in device code.

#include <tally/ops/types.hpp>

#include <utility>

namespace tally::detail {

template <int Position, class T>
struct Slot {
  T value;
};

template <class Positions, class... T>
struct Slots;

template <int... Positions, class... T>
struct Slots<std::integer_sequence<int, Positions...>, T...> : Slot<Positions, T>... {};

template <class... T>
using PositionsOf = std::make_integer_sequence<int, sizeof...(T)>;

template <class... T>
using Tuple = Slots<PositionsOf<T...>, T...>;

template <int Position, class T>
TALLY_INLINE T& get(Slot<Position, T>& slot) {
  return slot.value;
}

template <int Position, class T>
TALLY_INLINE T const& get(Slot<Position, T> const& slot) {
  return slot.value;
}

}  // namespace tally::detail
