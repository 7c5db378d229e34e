#pragma once

// A formula is arithmetic that decks build as nodes of the graph, and that the library does on
// numbers in its kernels. It is written once, as a template over `Real`. These are its words for
// numbers; a type of node has its own, which are found through their arguments.

#include <tally/kernels/detail/hints.hpp>
#include <tally/ops/functions.hpp>

namespace tally::formulas {

/// `T` among numbers. A node knows its own type, so one class stands for all.
template <class Real, class T>
using Like = std::conditional_t<std::is_arithmetic_v<Real>, T, Real>;

using ops::binary_exponent, ops::where, std::abs, std::ldexp, std::rint;

TALLY_INLINE double maximum(double a, double b) { return ops::maximum(a, b); }
TALLY_INLINE bool both(bool a, bool b) { return a && b; }
TALLY_INLINE bool either(bool a, bool b) { return a || b; }

/// Whether adding it can be left out when a kernel is compiled.
TALLY_INLINE bool is_literal_zero(double /*value*/) { return false; }

template <class T, class Model>
TALLY_INLINE Model cast_like(T value, Model /*model*/) {
  return static_cast<Model>(value);
}

/// Keeps a product from being fused into a later sum, whatever flags the user compiles with.
TALLY_INLINE double unfused(double value) {
#ifdef __CUDA_ARCH__
  return kernels::detail::settle(value);
#else
  double const volatile stored = value;
  return stored;
#endif
}

}  // namespace tally::formulas
