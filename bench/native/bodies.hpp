#pragma once
// What one iteration does with element k, for CUB and Kokkos alike.

#include <Kokkos_Core.hpp>

namespace tally::bench {

/// A signed index lets the compiler see that elements a fixed distance apart do not alias.
using Index = int;

template <class Real>
struct Shifted {
  using Value = Real;
  Real const* x;
  Real shift;
  Real scale;

  KOKKOS_FUNCTION Real operator()(Index k) const { return (x[k] + shift) * scale; }
};

template <class Real>
struct Logistic {
  using Value = Real;
  Real* x;

  KOKKOS_FUNCTION Real operator()(Index k) const {
    Real const old = x[k];
    return x[k] = Real(3.9) * old * (1 - old);
  }
};

template <class Real>
struct Feedback {
  using Value = Real;
  Real* x;
  Real const* earlier_mean;
  Real scale;

  KOKKOS_FUNCTION Real operator()(Index k) const {
    Real const old = x[k];
    Real const next = Real(0.9) * (Real(3.9) * old * (1 - old)) + Real(0.1) * read(earlier_mean);
    x[k] = next;
    return next * scale;
  }

  /// Tells the compiler that the stores to x leave the mean alone, so that it is loaded once.
  KOKKOS_FUNCTION static Real read(Real const* value) {
#ifdef __CUDA_ARCH__
    return __ldg(value);
#else
    return *value;
#endif
  }
};

inline constexpr int twenty = 20;

template <class Real>
struct Sums {
  Real each[twenty];

  KOKKOS_FUNCTION Sums& operator+=(Sums const& other) {
    for (int d = 0; d < twenty; ++d) each[d] += other.each[d];
    return *this;
  }
  KOKKOS_FUNCTION Sums operator+(Sums other) const { return other += *this; }
};

template <class Real>
struct Twenty {
  using Value = Sums<Real>;
  Real const* x;
  Sums<Real> centres;

  KOKKOS_FUNCTION Value operator()(Index k) const {
    Value squares{};
    Real const element = x[k];
    for (int d = 0; d < twenty; ++d) {
      Real const distance = element - centres.each[d];
      squares.each[d] = distance * distance;
    }
    return squares;
  }
};

/// One thread takes the whole of a short mean.
template <class Real>
struct SerialMean {
  Shifted<Real> term;
  Real* out;
  Index length;
  Index result_stride;
  Index term_stride;

  KOKKOS_FUNCTION void operator()(Index result) const {
    Real total = 0;
    for (Index k = 0; k < length; ++k) total += term(result * result_stride + k * term_stride);
    out[result] = total;
  }
};

}  // namespace tally::bench
