#pragma once

// Finds a term's bin among `length`, or -1 if it has none.

#include <tally/library/detail/sink.hpp>

namespace tally::detail {

struct ByNumber {
  template <class Key>
  TALLY_INLINE int operator()(Key key, Index length) const {
    static_assert(std::is_integral_v<Key>, "bincount takes integers: use histogram for others");
    return static_cast<Word>(key) < static_cast<Word>(length) ? static_cast<int>(key) : -1;
  }
};

/// The edges are those of NumPy's `linspace(low, high, length + 1)`, to the last bit. As in NumPy,
/// they are rounded to float for terms of that type, if it can tell them apart.
class ByValue {
 public:
  ByValue(double low, double high, Index length)
      : low_(low), high_(high), step_((high - low) / length), scale_(length / (high - low)) {
    if (length == 0 || !(low < high) || !ops::isfinite(high - low)) {
      refuse("histogram", "it needs bins in a finite, increasing interval, not ", length, " from ",
             low, " to ", high);
    }
    if (step_ < std::max(std::abs(low), std::abs(high)) * 0x1p-49 || !ops::isfinite(scale_))
      refuse("histogram", "float64 cannot tell ", length, " bins apart from ", low, " to ", high);
    double const size = std::max({std::abs(low), std::abs(high), 0x1p-99});
    suits_float_ = size * 0x1p-24 <= step_ && size < 0x1p126;
  }

  /// A multiplication finds the nearest edge, and a comparison picks one of the bins beside it.
  template <class Term>
  TALLY_INLINE int operator()(Term term, Index length) const {
    auto const value = static_cast<double>(term);
    auto const as_edge = [&](double edge) TALLY_INLINED -> double {
      return std::is_same_v<Term, float> && suits_float_ ? static_cast<float>(edge) : edge;
    };
    if (!(as_edge(low_) <= value && value <= as_edge(high_))) return -1;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): either edge will do at a tie.
    auto const edge = static_cast<int>((value - low_) * scale_ + 0.5);
    int const nearest = ops::minimum(edge, static_cast<int>(length - 1));
    return nearest - (value < as_edge(rounded(nearest * step_) + low_) ? 1 : 0);
  }

 private:
  double low_, high_, step_, scale_;
  bool suits_float_ = false;
};

}  // namespace tally::detail
