#pragma once

// The sum of `exp(term - greatest term)`, in one pass. Terms are summed relative to an origin, one
// of the terms, which moves only when another exceeds it by some margin. Each move shrinks what has
// been summed, and its error with it, so the error does not grow with the number of moves.

#include <tally/ops/functions.hpp>

#include <cfloat>

namespace tally::kernels {

template <class T>
struct ExponentialSum {
  using Term = T;
  struct State {
    double sum;
    T origin, greatest;
  };
  using Partial = State;
  static constexpr bool vectorises = true, takes_whole_tiles = true;

  TALLY_INLINE static Partial start() {
    return {0, static_cast<T>(sizeof(T) == 4 ? -FLT_MAX : -DBL_MAX), ops::least<T>()};
  }
  TALLY_INLINE static void add(Partial& partial, T term) {
    add_each(partial, [&](auto const& take) TALLY_INLINED { take(term); });
  }
  TALLY_INLINE static void combine(Partial& partial, Partial const& other) {
    merge(partial, other);
  }
  TALLY_INLINE static State lift(Partial const& partial) { return partial; }

  /// Makes ready for terms up to this great.
  TALLY_INLINE static void admit(State& state, T greatest) {
    state.greatest = ops::higher(state.greatest, greatest);
    if (greatest - state.origin > margin) move_origin(state, greatest);
  }

  /// Adds the few terms that `for_each(take)` passes to `take`.
  template <class ForEach>
  TALLY_INLINE static void add_each(State& state, ForEach const& for_each) {
    T greatest = ops::least<T>();
    for_each([&](T term) TALLY_INLINED { greatest = ops::higher(greatest, term); });
    admit(state, greatest);
    T sum = 0;
    for_each([&](T term) TALLY_INLINED { sum += ops::exp(term - state.origin); });
    state.sum += sum;
  }

  TALLY_INLINE static void merge(State& state, State other) {
    if (other.origin - state.origin > margin) move_origin(state, other.origin);
    move_origin(other, state.origin);
    state.sum += other.sum;
    state.greatest = ops::higher(state.greatest, other.greatest);
  }

  /// NaN if the greatest term is not finite, as the formula is.
  TALLY_INLINE static double finish(State state) {
    move_origin(state, state.greatest);
    return state.sum;
  }

 private:
  /// A term that counts is at most this far above the origin, so the difference rounds little.
  static constexpr int margin = 4;

  TALLY_INLINE static void move_origin(State& state, T origin) {
    state.sum *= ops::exp(state.origin - origin);
    state.origin = origin;
  }
};

/// Other types than the floats have no such sum, but the table of reductions names one for each.
template <class T>
using Exponentials = ExponentialSum<std::conditional_t<std::is_same_v<T, float>, float, double>>;

}  // namespace tally::kernels
