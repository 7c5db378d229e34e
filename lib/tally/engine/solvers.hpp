#pragma once

// What the host's and the GPU's solvers share. Both work in place, on one matrix at a time.

#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>
#include <tally/ops/functions.hpp>

namespace tally::engine {

/// One of a batch, column by column.
struct Matrices {
  explicit Matrices(Shape const& shape)
      : rows(static_cast<int>(shape.back())),
        columns(static_cast<int>(shape.end()[-2])),
        size(Index{rows} * columns),
        count(element_count(shape) / size) {}

  int rows, columns;
  Index size, count;
};

/// A call runs on whatever its buffer holds once its loop has stopped, and an iterative solver
/// need not end on NaN.
struct CopyFinite {
  double const* from;
  double* to;

  KOKKOS_FUNCTION void operator()(Index k) const { to[k] = ops::isfinite(from[k]) ? from[k] : 0; }
};

struct MarkFailures {
  int const* statuses;
  double* results;
  Index size;
  double not_a_number = std::numeric_limits<double>::quiet_NaN();

  KOKKOS_FUNCTION void operator()(Index k) const {
    if (statuses[k / size] != 0) results[k] = not_a_number;
  }
};

/// `solve(matrix, status)` queues the work on one matrix, and leaves 0 in `status` if it succeeds.
template <class Where, class Solve>
Call for_each_matrix(Where const& space, std::string const& label, Matrices const& matrices,
                     Solve const& solve) {
  using Range = Kokkos::RangePolicy<Where, Kokkos::IndexType<Index>>;
  Kokkos::View<int*, Where> const statuses(Kokkos::view_alloc(space, label), matrices.count);
  return [=](void const*, void const* operand, void* result) {
    auto* const first = static_cast<double*>(result);
    Range const all(space, 0, matrices.count * matrices.size);
    Kokkos::parallel_for(label, all, CopyFinite{static_cast<double const*>(operand), first});
    for (Index k = 0; k < matrices.count; ++k)
      solve(first + k * matrices.size, statuses.data() + k);
    Kokkos::parallel_for(label, all, MarkFailures{statuses.data(), first, matrices.size});
  };
}

}  // namespace tally::engine
