#pragma once

// What a user's function returns for each index. A term is a number, a Kokkos::Array of numbers,
// or for bins, Keys or a Weighted.

#include <tally/kernels/kokkos_ext.hpp>
#include <tally/library/detail/tuple.hpp>

namespace tally {
namespace detail {

template <class F, int... Numbers>
TALLY_INLINE void for_numbers(F const& f, std::integer_sequence<int, Numbers...> /*numbers*/) {
  (f(Numbers), ...);
}

/// Not a loop, which would keep the one around it from being vectorised.
template <int Count, class F>
TALLY_INLINE void for_components(F const& f) {
  for_numbers(f, std::make_integer_sequence<int, Count>{});
}

}  // namespace detail

/// A term for each operation of a call, in the same order.
template <class... T>
struct Terms : detail::Tuple<T...> {};

template <class... T>
TALLY_INLINE Terms<T...> terms(T... values) {
  return {{{values}...}};
}

/// The array `f(0)`, `f(1)`... whose elements are reduced apart from one another.
template <int Count, class F>
TALLY_INLINE auto each(F const& f) {
  Kokkos::Array<std::remove_cvref_t<decltype(f(0))>, Count> values;
  detail::for_components<Count>([&](int k) TALLY_INLINED { values[k] = f(k); });
  return values;
}

template <class X, class Y>
struct Keys {
  X x;
  Y y;
};

/// For a table with two axes: `x` finds the bin along the first, and `y` along the second.
template <class X, class Y>
TALLY_INLINE Keys<X, Y> keys(X x, Y y) {
  return {x, y};
}

template <class Key>
struct Weighted {
  Key key;
  double weight;
};

/// Adds `weight`, instead of one, to the bin that `key` falls in.
template <class Key>
TALLY_INLINE Weighted<Key> weighted(Key key, double weight) {
  return {key, weight};
}

namespace detail {

/// The term for the operation at `Position`. A lone term goes to all the operations.
template <int Position, int Operations, class Term>
TALLY_INLINE Term const& term_for(Term const& term) {
  return term;
}

template <int Position, int Operations, class... T>
TALLY_INLINE auto const& term_for(Terms<T...> const& all) {
  static_assert(sizeof...(T) == Operations, "tally::terms needs one term for each operation");
  return get<Position>(all);
}

template <int Position, int Operations, class Result>
using TermFor =
    std::remove_cvref_t<decltype(term_for<Position, Operations>(std::declval<Result const&>()))>;

/// Lets a number pass for an array of one.
template <class Term>
struct Components {
  static_assert(std::is_arithmetic_v<Term>, "this operation takes a number or a Kokkos::Array");
  using Number = Term;
  static constexpr int count = 1, axes = 0;
  TALLY_INLINE static Number at(Term term, int /*component*/) { return term; }
};

template <class T, std::size_t Count>
struct Components<Kokkos::Array<T, Count>> {
  using Number = T;
  static constexpr int count = Count, axes = 1;
  TALLY_INLINE static Number at(Kokkos::Array<T, Count> const& term, int component) {
    return term[component];
  }
};

}  // namespace detail
}  // namespace tally
