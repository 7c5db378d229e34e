#pragma once

// Work that Kokkos and other libraries have ready. All arrays are row-major, in device memory.

#include <tally/ops/routines.hpp>
#include <tally/ops/shape.hpp>

#include <functional>
#include <string>

namespace tally::engine {

struct CallShape {
  Type type;
  Index m, k, n;
  bool transposes_left = false,
       transposes_right = false;  ///< Whether a factor lies as its transpose.
};

struct RoutineShape {
  ops::Routine routine;
  int axes;  ///< As in graph::Library.
  Type type;
  Shape shape;
};

struct DeviceMatrix {
  Index entries;
  std::int32_t const* row_starts;
  std::int32_t const* column_indices;
  double const* values;
};

/// Queues one call. Its first use may allocate.
using Call = std::function<void(void const* left, void const* right, void* result)>;

Call make_scan(void const* space, std::string const& label, CallShape const& shape);

/// Throws InputError if the routine's library is missing.
Call make_routine(void const* space, std::string const& label, RoutineShape const& call);

/// tally's own, for where Kokkos Kernels is absent, or on a GPU has no vendor's library.
Call make_tiled_product(void const* space, std::string const& label, CallShape const& shape);
Call make_dense_product(void const* space, std::string const& label, CallShape const& shape);
/// The dense operand and the result are column-major. It throws InputError in a build without
/// Kernels.
Call make_sparse_product(void const* space, CallShape const& shape, DeviceMatrix const& matrix);

}  // namespace tally::engine
