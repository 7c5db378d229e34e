#pragma once

// Division and square roots of a whole tile. On a GPU each is an estimate and a few FMAs, which
// round correctly unless an operand is extreme. Its compiler tests each element and branches, and
// shares nothing between the quotients of one divisor. These test a tile once.

#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/tile.hpp>
#include <tally/ops/functions.hpp>

namespace tally::kernels {
namespace detail {

/// Whether some numbers are all so moderate that no step on the way overflows or loses bits.
class Moderation {
 public:
  TALLY_INLINE void note(float magnitude) {
    least_ = fminf(least_, magnitude);
    greatest_ = ops::higher(greatest_, magnitude);
  }
  TALLY_INLINE bool holds() const { return least_ >= 0x1p-60F && greatest_ <= 0x1p60F; }

 private:
  float least_ = 1, greatest_ = 1;
};

}  // namespace detail

template <class Tile, class Numerators, class Divisors>
TALLY_INLINE void divide(Tile const& tile, Values<float, Tile>& quotients, Numerators const& a,
                         Divisors const& b) {
  Values<float, Tile> results;
  detail::Moderation moderation;
  tile.fill(results, [&](int p, int k) TALLY_INLINED {
    float const rough = detail::estimate_reciprocal(b(p, k));
    float const reciprocal = fmaf(rough, fmaf(-b(p, k), rough, 1), rough);
    float const quotient = a(p, k) * reciprocal;
    return fmaf(reciprocal, fmaf(-b(p, k), quotient, a(p, k)), quotient);
  });
  tile.for_each([&](int p, int k) TALLY_INLINED {
    moderation.note(ops::abs(a(p, k)));
    moderation.note(ops::abs(b(p, k)));
  });
  if (!detail::has_estimates || !moderation.holds())
    tile.fill(results, [&](int p, int k) TALLY_INLINED { return a(p, k) / b(p, k); });
  tile.fill(quotients, [&](int p, int k) TALLY_INLINED { return results[p][k]; });
}

template <class Tile, class Squares>
TALLY_INLINE void square_root(Tile const& tile, Values<float, Tile>& roots, Squares const& a) {
  Values<float, Tile> results;
  detail::Moderation moderation;
  tile.fill(results, [&](int p, int k) TALLY_INLINED {
    float const inverse = detail::estimate_inverse_root(a(p, k));
    float const root = a(p, k) * inverse;
    return fmaf(fmaf(-root, root, a(p, k)), 0.5F * inverse, root);
  });
  tile.for_each([&](int p, int k) TALLY_INLINED { moderation.note(a(p, k)); });
  if (!detail::has_estimates || !moderation.holds())
    tile.fill(results, [&](int p, int k) TALLY_INLINED { return ops::sqrt(a(p, k)); });
  tile.fill(roots, [&](int p, int k) TALLY_INLINED { return results[p][k]; });
}

}  // namespace tally::kernels
