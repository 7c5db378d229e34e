#pragma once

// Integer atomics give the same sum in any order. So a survey finds each bin's greatest exponent,
// its scale, and the weights are then added as two fixed-point words on that scale.

#include <tally/kernels/launch.hpp>
#include <tally/ops/functions.hpp>

#include <bit>

namespace tally::detail {

class FixedPoint {
 public:
  struct Words {
    Index high, low;
  };

  /// Each word leaves room for the carries of every term.
  explicit FixedPoint(Index terms)
      : bits_(62 - static_cast<int>(std::bit_width(static_cast<kernels::Word>(terms)))),
        word_(std::ldexp(1.0, bits_)) {}

  /// Positive, as a table of maxima needs.
  TALLY_INLINE static Index scale_of(double weight) { return ops::binary_exponent(weight) + bias; }

  /// In a bin with an infinity or NaN, the words count the terms that pull up and that pull down.
  TALLY_INLINE Words split(double weight, Index scale) const {
    if (scale == not_finite)
      return {weight < ops::greatest<double>() ? 0 : 1, weight > ops::least<double>() ? 0 : 1};
    double const scaled = std::ldexp(weight, shift(scale));
    double const high = ops::rint(scaled);
    return {static_cast<Index>(high), static_cast<Index>(ops::rint((scaled - high) * word_))};
  }

  TALLY_INLINE double join(Words sums, Index scale) const {
    if (scale == not_finite) {
      return (sums.high != 0 ? ops::greatest<double>() : 0) +
             (sums.low != 0 ? ops::least<double>() : 0);
    }
    return std::ldexp(static_cast<double>(sums.high) + static_cast<double>(sums.low) / word_,
                      -shift(scale));
  }

 private:
  static constexpr int bias = 1023, not_finite = 1025 + bias;

  TALLY_INLINE int shift(Index scale) const { return bits_ + bias - static_cast<int>(scale); }

  int bits_;
  double word_;
};

}  // namespace tally::detail
