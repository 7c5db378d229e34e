#pragma once

// Finds a term's bin among `length`, or -1 if it has none.

#include <tally/formulas/even_bins.hpp>
#include <tally/library/bin_range.hpp>
#include <tally/library/detail/sink.hpp>

namespace tally::detail {

template <class Term>
inline constexpr bool is_keys = false;
template <class X, class Y>
inline constexpr bool is_keys<Keys<X, Y>> = true;

struct ByNumber {
  static constexpr int axes = 1;

  std::span<BinRange const> ranges() const { return {}; }

  template <class Key>
  TALLY_INLINE int operator()(Key key, Index length) const {
    static_assert(std::is_integral_v<Key>, "bincount takes integers: use histogram for others");
    return static_cast<Word>(key) < static_cast<Word>(length) ? static_cast<int>(key) : -1;
  }
};

class ByValue {
 public:
  static constexpr int axes = 1;

  /// NumPy's `histogram` rounds its edges to the type of its terms, and its `histogram2d` does not.
  ByValue(char const* name, BinRange range, Index length, bool follows_terms = true)
      : even_(range.low, range.high, length),
        suits_float_(follows_terms && even_.suit_float32(Type::float64)) {
    auto const [low, high] = range;
    if (!even_.is_finite_and_increasing()) {
      refuse(name, "it needs bins in a finite, increasing interval, not ", length, " from ", low,
             " to ", high);
    }
    if (even_.is_too_narrow())
      refuse(name, "float64 cannot tell ", length, " bins apart from ", low, " to ", high);
  }

  std::array<BinRange, 1> ranges() const { return {{{even_.low, even_.high}}}; }

  template <class Term>
  TALLY_INLINE int operator()(Term term, Index length) const {
    static_assert(std::is_arithmetic_v<Term>, "histogram takes a number, or tally::weighted");
    auto const value = static_cast<double>(term);
    auto const as_edge = [&](double edge) TALLY_INLINED -> double {
      return std::is_same_v<Term, float> && suits_float_ ? static_cast<float>(edge) : edge;
    };
    if (!(as_edge(even_.low) <= value && value <= as_edge(even_.high))) return -1;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): either edge will do at a tie.
    auto const edge = static_cast<int>(even_.position(value) + 0.5);
    int const nearest = ops::minimum(edge, static_cast<int>(length - 1));
    return nearest - (value < as_edge(even_.edge(nearest)) ? 1 : 0);
  }

 private:
  formulas::EvenBins<double> even_;
  bool suits_float_;
};

/// For a contiguous table with two axes, in either layout.
template <class Locator>
class ByBoth {
 public:
  static constexpr int axes = 2;

  template <class View>
  ByBoth(View const& table, Locator const& x, Locator const& y) : along_{x, y} {
    static_assert(rank_of<View> == 2, "histogram2d needs a table with two axes");
    for (int axis = 0; axis < axes; ++axis) {
      extents_[axis] = static_cast<int>(table.extent(axis));
      strides_[axis] = static_cast<int>(table.stride(axis));
    }
  }

  auto ranges() const {
    if constexpr (std::is_same_v<Locator, ByValue>)
      return std::array{along_[0].ranges()[0], along_[1].ranges()[0]};
    else
      return along_[0].ranges();
  }

  template <class Term>
  TALLY_INLINE int operator()(Term const& term, Index /*length*/) const {
    static_assert(is_keys<Term>, "a table with two axes takes tally::keys(x, y)");
    int const i = along_[0](term.x, extents_[0]), j = along_[1](term.y, extents_[1]);
    return i < 0 || j < 0 ? -1 : i * strides_[0] + j * strides_[1];
  }

 private:
  Locator along_[axes];
  int extents_[axes], strides_[axes];
};

}  // namespace tally::detail
