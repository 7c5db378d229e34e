#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>

#include <KokkosBlas2_gemv.hpp>
#include <KokkosBlas3_gemm.hpp>

namespace tally::engine {
namespace {

#ifdef KOKKOSKERNELS_ENABLE_TPL_CUBLAS
constexpr bool has_fast_product = true;
#else
constexpr bool has_fast_product = !kernels::is_gpu<Space>;
#endif

template <class T>
Call product(Space const& space, CallShape const& shape) {
  return [=](void const* left, void const* right, void* result) {
    backend::select(space);
    if constexpr (has_fast_product) backend::forbid_early_start();
    auto const* const a = static_cast<T const*>(left);
    auto const* const b = static_cast<T const*>(right);
    auto* const c = static_cast<T*>(result);
    if (shape.n == 1 && !shape.transposes_left) {
      KokkosBlas::gemv(TALLY_KERNELS_SPACE(space) "N", T{1},
                       Unmanaged<T const**, Kokkos::LayoutRight>(a, shape.m, shape.k),
                       Unmanaged<T const*>(b, shape.k), T{0}, Unmanaged<T*>(c, shape.m));
    } else {
      // A row-major matrix is its own transpose in the column-major layout that libraries prefer.
      auto const factor = [](T const* data, Index rows, Index columns, bool transposes) {
        return transposes ? Unmanaged<T const**>(data, columns, rows)
                          : Unmanaged<T const**>(data, rows, columns);
      };
      KokkosBlas::gemm(TALLY_KERNELS_SPACE(space) shape.transposes_right ? "T" : "N",
                       shape.transposes_left ? "T" : "N", T{1},
                       factor(b, shape.n, shape.k, shape.transposes_right),
                       factor(a, shape.k, shape.m, shape.transposes_left), T{0},
                       Unmanaged<T**>(c, shape.n, shape.m));
    }
  };
}

}  // namespace

Call make_dense_product(void const* space, std::string const& label, CallShape const& shape) {
  // Kernels' own product with a vector gives a few rows to each team, which does for many rows.
  constexpr Index many_rows = 256;
  bool const is_tall = shape.n == 1 && !shape.transposes_left && shape.m >= many_rows;
  if (!has_fast_product && !is_tall) return make_tiled_product(space, label, shape);
  return (shape.type == Type::float32 ? product<float> : product<double>)(instance(space), shape);
}

}  // namespace tally::engine
