#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>

#include <memory>

namespace tally::engine {
namespace {

using Matrix = KokkosSparse::CrsMatrix<double const, int const, Space::device_type,
                                       Kokkos::MemoryUnmanaged, int const>;

}  // namespace

Call make_sparse_product([[maybe_unused]] void const* space, CallShape const& shape,
                         DeviceMatrix const& given) {
  Matrix const matrix("tally::matrix", static_cast<int>(shape.m), static_cast<int>(shape.k),
                      static_cast<int>(given.entries),
                      Matrix::values_type(given.values, given.entries),
                      Matrix::row_map_type(given.row_starts, shape.m + 1),
                      Matrix::index_type(given.column_indices, given.entries));
#if KOKKOS_VERSION >= 40000
  // Kokkos Kernels asks cuSPARSE only for an algorithm whose bits may differ from run to run.
  auto const handle = std::make_shared<
      KokkosSparse::SPMVHandle<Space, Matrix, Unmanaged<double const*>, Unmanaged<double*>>>(
      KokkosSparse::SPMV_NATIVE);
#endif
  return [=](void const*, void const* right, void* result) {
    for (Index column = 0; column < shape.n; ++column) {
      Unmanaged<double const*> const x(static_cast<double const*>(right) + column * shape.k,
                                       shape.k);
      Unmanaged<double*> const y(static_cast<double*>(result) + column * shape.m, shape.m);
#if KOKKOS_VERSION >= 40000
      KokkosSparse::spmv(instance(space), handle.get(), "N", 1.0, matrix, x, 0.0, y);
#else
      KokkosSparse::spmv("N", 1.0, matrix, x, 0.0, y);
#endif
    }
  };
}

}  // namespace tally::engine
