#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>
#include <tally/ops/functions.hpp>

namespace tally::engine {
namespace {

using Range = Kokkos::RangePolicy<Space, Kokkos::IndexType<Index>>;

/// The Views are flat, so that both share one index: with three axes each would compute its own.
template <class T>
struct ScanOneLine {
  using value_type = T;
  Unmanaged<T const*> terms;
  Unmanaged<T*> sums;
  Index first, stride;

  KOKKOS_FUNCTION void operator()(Index k, T& sum, bool is_final) const {
    sum = ops::add(sum, terms(first + k * stride));
    if (is_final) sums(first + k * stride) = sum;
  }
};

template <class T>
struct ScanEachLine {
  Unmanaged<T const*> terms;
  Unmanaged<T*> sums;
  Index length, stride;

  KOKKOS_FUNCTION ScanOneLine<T> line(Index index) const {
    return {terms, sums, index / stride * length * stride + index % stride, stride};
  }

  KOKKOS_FUNCTION void operator()(Index index) const {
    ScanOneLine<T> const own = line(index);
    T sum = 0;
    for (Index k = 0; k < length; ++k) own(k, sum, true);
  }
};

template <class T>
Call scan(Space const& space, std::string const& label, CallShape const& shape) {
  return [space, label, shape](void const*, void const* terms, void* sums) {
    Index const count = shape.m * shape.n;
    ScanEachLine<T> const lines{Unmanaged<T const*>(static_cast<T const*>(terms), count * shape.k),
                                Unmanaged<T*>(static_cast<T*>(sums), count * shape.k), shape.k,
                                shape.n};
    // A launch costs about as much as one thread's walk over a few hundred elements.
    if (shape.k < 256 * count || kernels::processors_of(space) == 1)
      return Kokkos::parallel_for(label, Range(space, 0, count), lines);
    for (Index index = 0; index < count; ++index)
      Kokkos::parallel_scan(label, Range(space, 0, shape.k), lines.line(index));
  };
}

}  // namespace

Call make_scan(void const* space, std::string const& label, CallShape const& shape) {
  return (is_float(shape.type) ? scan<double> : scan<Index>)(instance(space), label, shape);
}

}  // namespace tally::engine
