#pragma once

// Work that Kokkos and Kokkos Kernels have ready. All arrays are row-major, in device memory.

#include <tally/ops/types.hpp>

#include <functional>
#include <string>

namespace tally::engine {

struct CallShape {
  Type type;
  Index m, k, n;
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

/// These throw InputError in a build without Kokkos Kernels.
Call make_dense_product(void const* space, CallShape const& shape);
/// The dense operand and the result of this one are column-major.
Call make_sparse_product(void const* space, CallShape const& shape, DeviceMatrix const& matrix);

}  // namespace tally::engine
