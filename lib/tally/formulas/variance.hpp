#pragma once

// A variance whose bits do not depend on the order of its terms. One pass of binned sums finds
// their mean, and a second adds their squared distances from it. The mean is rounded, and there are
// two ways to make up for that, which may differ in the last bit. A deck also adds up the
// distances, for `without_drift`. The library takes the mean's error from the first pass's exact
// sum, as a second part of the centre, and so needs only one total in the second pass.

#include <tally/formulas/numbers.hpp>

namespace tally::formulas {

template <class Real, class... Parts>
TALLY_INLINE Real distance_from(Real term, Parts... centre) {
  return (term - ... - centre);
}

/// `drift`, the sum of the distances, would be zero if the centre were the exact mean.
template <class Real>
Real without_drift(Real squares, Real drift, Real count) {
  return maximum(squares - drift * (drift / count), 0.0);
}

}  // namespace tally::formulas
