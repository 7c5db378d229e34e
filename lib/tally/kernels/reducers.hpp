#pragma once

// A reducer works in two steps. A cheap Partial takes a few terms of one tile: `start`, `add`, and
// if it `vectorises`, `combine`. It is then lifted to a State, which threads and teams `merge`
// in any grouping, and which `finish` turns into the result. One that `takes_whole_tiles` looks
// at all a tile's terms before it adds any, in `add_each`. They need no Kokkos.

#include <tally/kernels/binned_sum.hpp>
#include <tally/kernels/exponential_sum.hpp>
#include <tally/ops/functions.hpp>

namespace tally::kernels {

template <class T>
using Wide = std::conditional_t<ops::is_real<T>, double, std::int64_t>;

/// Float32 terms are added in float32 within a tile, at most 32 of them, since converting each
/// would cost several additions. Integers wrap.
template <class T>
struct Sum {
  using Term = T;
  using State = Wide<T>;
  using Partial =
      std::conditional_t<ops::is_real<T>, T, std::conditional_t<ops::is_bool<T>, int, State>>;
  static constexpr bool vectorises = true;

  TALLY_INLINE static Partial start() { return 0; }
  TALLY_INLINE static void add(Partial& partial, T term) { combine(partial, term); }
  /// Adds a product, in one instruction where every such device has one.
  TALLY_INLINE static void add(Partial& partial, T a, T b) {
#ifdef TALLY_GPU_CODE
    if constexpr (ops::is_real<T>)
      partial = fma(a, b, partial);
    else
#endif
      add(partial, ops::multiply(a, b));
  }
  TALLY_INLINE static void combine(Partial& partial, Partial other) {
    partial = ops::add(partial, other);
  }
  TALLY_INLINE static State lift(Partial partial) { return partial; }
  TALLY_INLINE static void merge(State& state, State other) { state = ops::add(state, other); }
  TALLY_INLINE static State finish(State state) { return state; }
};

template <class T>
struct Product {
  using Term = T;
  using State = Wide<T>;
  using Partial = State;
  static constexpr bool vectorises = true;

  TALLY_INLINE static Partial start() { return 1; }
  TALLY_INLINE static void add(Partial& partial, T term) { merge(partial, term); }
  TALLY_INLINE static void combine(Partial& partial, Partial other) { merge(partial, other); }
  TALLY_INLINE static State lift(Partial partial) { return partial; }
  TALLY_INLINE static void merge(State& state, State other) { state = ops::multiply(state, other); }
  TALLY_INLINE static State finish(State state) { return state; }
};

/// The greatest or least value. It compares integer keys, which order -0.0 before 0.0, let NaN
/// win, and vectorise.
template <class T, bool Greatest>
struct Extreme {
  using Term = T;
  using State = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  static constexpr bool is_native = std::is_same_v<T, float>;  // One instruction does all that.
#else
  static constexpr bool is_native = false;
#endif
  using Partial = std::conditional_t<is_native, T, State>;
  static constexpr bool vectorises = true;

  TALLY_INLINE static State key(T value) {
    State ordered;
    if constexpr (ops::is_real<T>)
      ordered = unfold(from_bits<State>(value));
    else
      ordered = value;
    return ops::isnan(value) ? ops::greatest<State>() : Greatest ? ordered : ~ordered;
  }

  TALLY_INLINE static Partial start() {
    return partial_of(Greatest ? ops::least<T>() : ops::greatest<T>());
  }
  TALLY_INLINE static void add(Partial& partial, T term) { combine(partial, partial_of(term)); }
  TALLY_INLINE static void combine(Partial& partial, Partial other) {
    partial = is_native && !Greatest ? ops::lower(partial, other) : ops::higher(partial, other);
  }
  TALLY_INLINE static State lift(Partial partial) {
    if constexpr (is_native)
      return key(partial);
    else
      return partial;
  }
  TALLY_INLINE static void merge(State& state, State other) {
    state = other > state ? other : state;
  }
  TALLY_INLINE static T finish(State state) {
    State const ordered = Greatest ? state : ~state;
    if constexpr (ops::is_real<T>) {
      return state == ops::greatest<State>() ? static_cast<T>(NAN) : from_bits<T>(unfold(ordered));
    } else {
      return static_cast<T>(ordered);
    }
  }

 private:
  TALLY_INLINE static Partial partial_of(T term) {
    if constexpr (is_native)
      return term;
    else
      return key(term);
  }

  /// Between sign and magnitude, and two's complement. It is its own inverse.
  TALLY_INLINE static State unfold(State bits) {
    return bits ^ ((bits >> (8 * sizeof(State) - 1)) & ops::greatest<State>());
  }
};

/// The least label among the greatest or least values, or among the NaNs if there are any.
template <class T, bool Greatest>
struct Locate {
  using Term = T;
  using Keys = Extreme<T, Greatest>;
  struct State {
    Index label;
    typename Keys::State key;
  };
  using Partial = State;
  static constexpr bool vectorises = false;

  TALLY_INLINE static Partial start() {
    return {ops::greatest<Index>(), Keys::lift(Keys::start())};
  }
  /// Adding zero makes -0.0 tie with 0.0.
  TALLY_INLINE static typename Keys::State key_of(T term) {
    return Keys::key(ops::add(term, T{0}));
  }
  TALLY_INLINE static void add(Partial& partial, T term, Index label) {
    merge(partial, {label, key_of(term)});
  }
  TALLY_INLINE static State lift(Partial const& partial) { return partial; }
  TALLY_INLINE static void merge(State& state, State const& other) {
    if (other.key > state.key || (other.key == state.key && other.label < state.label))
      state = other;
  }
  TALLY_INLINE static Index finish(State const& state) { return state.label; }
};

/// The sum of squared distances from the mean, merged by the formula of Chan, Golub and LeVeque.
/// A mean is held as an offset from one of the terms, so that a large common part costs no digits.
struct Deviations {
  using Term = double;
  struct State {
    double count, origin, offset, squares;
  };
  struct Partial {
    double origin, sum, squares;
    int count;
  };
  static constexpr bool vectorises = false;

  TALLY_INLINE static Partial start() { return {0, 0, 0, 0}; }
  TALLY_INLINE static void add(Partial& partial, double term, bool counts = true) {
    if (!counts) return;
    if (partial.count++ == 0) partial.origin = term;
    double const distance = term - partial.origin;
    partial.sum += distance;
    partial.squares += distance * distance;
  }
  TALLY_INLINE static State lift(Partial const& partial) {
    double const count = partial.count;
    double const offset = partial.count == 0 ? 0 : partial.sum / count;
    return {count, partial.origin, offset, partial.squares - partial.sum * offset};
  }
  TALLY_INLINE static void merge(State& state, State const& other) {
    if (state.count == 0) {
      state = other;
    } else if (other.count != 0) {
      double const gap = (other.origin - state.origin) + (other.offset - state.offset);
      double const shift = gap * (other.count / (state.count + other.count));
      state.squares += other.squares + gap * shift * state.count;
      state.offset += shift;
      state.count += other.count;
    }
  }
  TALLY_INLINE static double finish(State const& state) { return state.squares; }
};

template <class Reducer>
TALLY_INLINE typename Reducer::State identity() {
  return Reducer::lift(Reducer::start());
}

template <class Reducer>
inline constexpr int words_of = (sizeof(typename Reducer::State) + sizeof(Word) - 1) / sizeof(Word);

/// One word of a state, for merging it with those of other processes.
template <class Reducer>
TALLY_INLINE Index word_of(typename Reducer::State const& state, int word) {
  Index words[words_of<Reducer>] = {};
  memcpy(words, &state, sizeof(state));
  return words[word];
}

}  // namespace tally::kernels
