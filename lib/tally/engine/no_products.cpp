// Takes the place of the products in a build that has not found Kokkos Kernels.

#include <tally/engine/calls.hpp>
#include <tally/error.hpp>

namespace tally::engine {

Call make_dense_product(void const* /*space*/, CallShape const& /*shape*/) {
  throw InputError(
      "the deck multiplies matrices, but this build has no Kokkos Kernels: rebuild with "
      "KokkosKernels_ROOT set");
}

Call make_sparse_product(void const* space, CallShape const& shape,
                         DeviceMatrix const& /*matrix*/) {
  return make_dense_product(space, shape);
}

}  // namespace tally::engine
