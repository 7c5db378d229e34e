// Takes the place of the products in a build that has not found Kokkos Kernels.

#include <tally/engine/calls.hpp>
#include <tally/error.hpp>

namespace tally::engine {

Call make_dense_product(void const* space, std::string const& label, CallShape const& shape) {
  return make_tiled_product(space, label, shape);
}

Call make_sparse_product(void const* /*space*/, CallShape const& /*shape*/,
                         DeviceMatrix const& /*matrix*/) {
  throw InputError(
      "the deck multiplies by a sparse matrix, but this build has no Kokkos Kernels: rebuild with "
      "KokkosKernels_ROOT set");
}

}  // namespace tally::engine
