#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>

#include <KokkosBlas2_gemv.hpp>
#include <KokkosBlas3_gemm.hpp>

namespace tally::engine {
namespace {

template <class T>
Call product(Space const& space, CallShape const& shape) {
  return [=](void const* left, void const* right, void* result) {
    backend::select(space);
    auto const* const a = static_cast<T const*>(left);
    auto const* const b = static_cast<T const*>(right);
    auto* const c = static_cast<T*>(result);
    if (shape.n == 1) {
      KokkosBlas::gemv(TALLY_KERNELS_SPACE(space) "N", T{1},
                       Unmanaged<T const**, Kokkos::LayoutRight>(a, shape.m, shape.k),
                       Unmanaged<T const*>(b, shape.k), T{0}, Unmanaged<T*>(c, shape.m));
    } else {
      // A row-major matrix is its own transpose in the column-major layout that libraries prefer.
      KokkosBlas::gemm(
          TALLY_KERNELS_SPACE(space) "N", "N", T{1}, Unmanaged<T const**>(b, shape.n, shape.k),
          Unmanaged<T const**>(a, shape.k, shape.m), T{0}, Unmanaged<T**>(c, shape.n, shape.m));
    }
  };
}

}  // namespace

Call make_dense_product(void const* space, CallShape const& shape) {
  return (shape.type == Type::float32 ? product<float> : product<double>)(instance(space), shape);
}

}  // namespace tally::engine
