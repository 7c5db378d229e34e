#pragma once

// Weighted bins that are reproducible, or too large for each thread to have a copy. Integer atomics
// give the same sum in any order. So one pass finds each bin's greatest exponent, its scale, and a
// second adds the weights as two fixed-point words on that scale.

#include <tally/formulas/numbers.hpp>

#include <bit>

namespace tally::formulas {

/// The bits of a word that leave room for the carries of every term.
inline int fixed_point_bits(Index terms) {
  return 62 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(terms)));
}

template <class Real>
class FixedPoint {
 public:
  using Integer = Like<Real, Index>;
  struct Words {
    Integer high, low;
  };

  explicit FixedPoint(Like<Real, int> bits) : bits_(bits), word_(ldexp(1.0, bits)) {}

  /// Positive, as a table of maxima needs.
  TALLY_INLINE static Integer scale_of(Real weight) {
    return whole(binary_exponent(weight)) + bias;
  }

  /// Whether a bin has an infinity or NaN. Its words are then those of `pulls`, not of `split`.
  TALLY_INLINE static auto is_spoilt(Integer scale) { return scale == 1025 + bias; }

  /// Counts the terms that pull up to infinity, and those that pull down. NaN does both.
  TALLY_INLINE static Words pulls(Real weight) {
    return {whole(!(weight < HUGE_VAL)), whole(!(weight > -HUGE_VAL))};
  }

  TALLY_INLINE Words split(Real weight, Integer scale) const {
    Real const scaled = ldexp(weight, shift(scale));
    Real const high = rint(scaled);
    return {whole(high), whole(rint((scaled - high) * word_))};
  }

  TALLY_INLINE Real join(Words sums, Integer scale) const {
    Real const fixed = cast_like(sums.high, word_) + cast_like(sums.low, word_) / word_;
    Real const up = where(cast_like(sums.high, bool{}), HUGE_VAL, 0.0);
    Real const down = where(cast_like(sums.low, bool{}), -HUGE_VAL, 0.0);
    return where(is_spoilt(scale), up + down, ldexp(fixed, -shift(scale)));
  }

 private:
  static constexpr int bias = 1023;

  template <class T>
  TALLY_INLINE static Integer whole(T value) {
    return cast_like(value, Index{});
  }
  TALLY_INLINE auto shift(Integer scale) const { return bits_ + bias - cast_like(scale, bits_); }

  Like<Real, int> bits_;
  Real word_;
};

}  // namespace tally::formulas
