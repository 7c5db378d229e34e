#pragma once

// Division and square roots of a whole tile. On a GPU each is an estimate and a few FMAs, which
// round correctly unless an operand is extreme. Its compiler tests each element and branches, and
// shares nothing between the quotients of one divisor. These test a tile once.

#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/tile.hpp>
#include <tally/ops/functions.hpp>

namespace tally::kernels {
namespace detail {

/// Whether a tile's numbers are so moderate that no step on the way overflows or loses bits.
template <bool MayBeNegative, class Tile, class F>
TALLY_INLINE bool are_moderate(Tile const& tile, F const& numbers) {
  float least = 1;
  float sum = 0;  // It bounds the greatest, takes up a NaN, and is faster to compute.
  tile.for_each([&](int p, int k) TALLY_INLINED {
    if (requires { numbers.value; } && p + k > 0) return;  // They are all the same.
    least = fminf(least, MayBeNegative ? ops::abs(numbers(p, k)) : numbers(p, k));
    sum += ops::abs(numbers(p, k));
  });
  return has_estimates & (least >= 0x1p-60F) & (sum <= 0x1p60F);
}

}  // namespace detail

template <class Tile, class Numerators, class Divisors>
TALLY_INLINE void divide(Tile const& tile, Values<float, Tile>& quotients, Numerators const& a,
                         Divisors const& b) {
  Values<float, Tile> results;
  tile.fill(results, [&](int p, int k) TALLY_INLINED {
    float const rough = detail::estimate_reciprocal(b(p, k));
    float const reciprocal = fmaf(rough, fmaf(-b(p, k), rough, 1), rough);
    float const quotient = a(p, k) * reciprocal;
    return fmaf(reciprocal, fmaf(-b(p, k), quotient, a(p, k)), quotient);
  });
  if (!(detail::are_moderate<true>(tile, a) & detail::are_moderate<true>(tile, b)))
    tile.fill(results, [&](int p, int k) TALLY_INLINED { return a(p, k) / b(p, k); });
  tile.fill(quotients, [&](int p, int k) TALLY_INLINED { return results[p][k]; });
}

template <class Tile, class Squares>
TALLY_INLINE void square_root(Tile const& tile, Values<float, Tile>& roots, Squares const& a) {
  Values<float, Tile> results;
  tile.fill(results, [&](int p, int k) TALLY_INLINED {
    float const inverse = detail::estimate_inverse_root(a(p, k));
    float const root = a(p, k) * inverse;
    return fmaf(fmaf(-root, root, a(p, k)), 0.5F * inverse, root);
  });
  if (!detail::are_moderate<false>(tile, a))
    tile.fill(results, [&](int p, int k) TALLY_INLINED { return ops::sqrt(a(p, k)); });
  tile.fill(roots, [&](int p, int k) TALLY_INLINED { return results[p][k]; });
}

}  // namespace tally::kernels
