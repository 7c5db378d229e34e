#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>
#include <tally/ops/functions.hpp>

namespace tally::engine {
namespace {

using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;

template <class T>
struct Lines {
  T const* terms;
  T* sums;
  Index length, stride;

  KOKKOS_FUNCTION Lines line(Index index) const {
    Index const first = index / stride * length * stride + index % stride;
    return {terms + first, sums + first, length, stride};
  }

  KOKKOS_FUNCTION void step(Index k, T& sum, bool is_final) const {
    sum = ops::add(sum, terms[k * stride]);
    if (is_final) sums[k * stride] = sum;
  }
};

template <class T>
struct ScanOneLine : Lines<T> {
  using value_type = T;
  KOKKOS_FUNCTION void operator()(Index k, T& sum, bool is_final) const {
    this->step(k, sum, is_final);
  }
};

template <class T>
struct ScanEachLine : Lines<T> {
  KOKKOS_FUNCTION void operator()(Index index) const {
    Lines<T> const own = this->line(index);
    T sum = 0;
    for (Index k = 0; k < own.length; ++k) own.step(k, sum, true);
  }
};

template <class T>
Call scan(Space const& space, CallShape const& shape) {
  return [space, shape](void const*, void const* terms, void* sums) {
    Lines<T> const lines{static_cast<T const*>(terms), static_cast<T*>(sums), shape.k, shape.n};
    Index const count = shape.m * shape.n;
    // A launch costs about as much as one thread's walk over a few hundred elements.
    if (shape.k < 256 * count) {
      Kokkos::parallel_for("tally::scan::lines", Range(space, 0, count), ScanEachLine<T>{lines});
      return;
    }
    for (Index index = 0; index < count; ++index) {
      Kokkos::parallel_scan("tally::scan", Range(space, 0, shape.k),
                            ScanOneLine<T>{lines.line(index)});
    }
  };
}

}  // namespace

Call make_scan(void const* space, CallShape const& shape) {
  return (is_float(shape.type) ? scan<double> : scan<Index>)(*static_cast<Space const*>(space),
                                                             shape);
}

}  // namespace tally::engine
