#pragma once

// Finds a term's bin among `length`, or -1 if it has none.

#include <tally/formulas/even_bins.hpp>
#include <tally/library/detail/sink.hpp>

namespace tally::detail {

struct ByNumber {
  template <class Key>
  TALLY_INLINE int operator()(Key key, Index length) const {
    static_assert(std::is_integral_v<Key>, "bincount takes integers: use histogram for others");
    return static_cast<Word>(key) < static_cast<Word>(length) ? static_cast<int>(key) : -1;
  }
};

class ByValue {
 public:
  ByValue(double low, double high, Index length)
      : even_(low, high, length), suits_float_(even_.suit_float32(Type::float64)) {
    if (!even_.is_finite_and_increasing()) {
      refuse("histogram", "it needs bins in a finite, increasing interval, not ", length, " from ",
             low, " to ", high);
    }
    if (even_.is_too_narrow())
      refuse("histogram", "float64 cannot tell ", length, " bins apart from ", low, " to ", high);
  }

  template <class Term>
  TALLY_INLINE int operator()(Term term, Index length) const {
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

}  // namespace tally::detail
