#pragma once

// The bins between the edges of NumPy's `linspace(low, high, count + 1)`, to the last bit. A term's
// `position`, rounded, names the nearest edge, and one comparison with that `edge` decides between
// the two bins beside it.

#include <tally/formulas/numbers.hpp>

namespace tally::formulas {

template <class Real>
struct EvenBins {
  Real low, high, step, scale;

  EvenBins(Real const& first, Real const& last, Real const& count)
      : low(first), high(last), step((high - low) / count), scale(count / (high - low)) {}

  auto is_finite_and_increasing() const { return both(low < high, step < HUGE_VAL); }
  auto is_too_narrow() const { return either(step < size() * 0x1p-49, HUGE_VAL <= scale); }

  /// Whether float32 can hold the edges and tell them apart. Only then are they rounded to it, as
  /// NumPy does for terms of that type.
  auto suit_float32(Type computed_in) const {
    Real const error = computed_in == Type::float32 ? size() + 3 * (high - low) : size() / 2;
    return both(maximum(error, 0x1p-100) * 0x1p-23 <= step, size() < 0x1p126);
  }

  TALLY_INLINE Real position(Real const& x) const {
    return (is_literal_zero(low) ? x : x - low) * scale;
  }

  /// Any edge but the last, which is `high`.
  TALLY_INLINE Real edge(Real const& k) const {
    return is_literal_zero(low) ? k * step : unfused(k * step) + low;
  }

 private:
  Real size() const { return maximum(abs(low), abs(high)); }
};

}  // namespace tally::formulas
