#pragma once

// What tally's two dense products share. If a result has too few blocks to fill the device, several
// teams take a part of each sum, and a second kernel adds the parts in order.

#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>
#include <tally/kernels/detail/hints.hpp>
#include <tally/kernels/geometry.hpp>
#include <tally/kernels/tile.hpp>
#include <tally/ops/functions.hpp>

namespace tally::engine::products {

using kernels::Pack;
using kernels::detail::divide_up;

inline constexpr bool gpu = kernels::is_gpu<Space>;

/// A factor, as `lines` of terms; or the result.
template <class T>
struct Lines {
  T* data;
  Index lines, line_stride, term_stride;
};

/// A product as a kernel sees it. The left factor has more lines, and each is a row of the result.
template <class T>
struct Operands {
  Lines<T const> left, right;
  Lines<T> result;
  Index terms, share = 0;  ///< Of a sum, and of a team.
};

template <class T>
Operands<T> operands_of(CallShape const& shape) {
  auto const [type, m, k, n, transposes_left, transposes_right] = shape;
  Lines<T const> const left{nullptr, m, transposes_left ? 1 : k, transposes_left ? m : 1};
  Lines<T const> const right{nullptr, n, transposes_right ? k : 1, transposes_right ? 1 : n};
  return m < n ? Operands<T>{right, left, {nullptr, 0, 1, n}, k}
               : Operands<T>{left, right, {nullptr, 0, n, 1}, k};
}

template <class T>
struct AddParts {
  using Policy = Kokkos::TeamPolicy<Space>;

  Unmanaged<T const**, Kokkos::LayoutRight> parts;
  Unmanaged<T*> result;

  KOKKOS_FUNCTION void operator()(Policy::member_type const& team) const {
    kernels::detail::await_previous_kernel(*this);
    Index const at = Index{team.league_rank()} * team.team_size() + team.team_rank();
    if (at >= static_cast<Index>(result.size())) return;
    double sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, parts.extent_int(0)),
        [&](int part, double& own) { own += parts(part, at); }, sum);
    Kokkos::single(Kokkos::PerThread(team), [&] { result(at) = static_cast<T>(sum); });
  }
};

/// The call of a Kernel whose team `part * blocks + block` sums one part of one block. A part's
/// terms are a multiple of `unit`.
template <class T, class Kernel>
Call in_parts(Space const& space, std::string const& label, CallShape const& shape, Kernel kernel,
              Index unit) {
  Index const wanted = std::clamp<Index>(4 * kernels::processors_of(space) / kernel.blocks, 1,
                                         divide_up(shape.k, std::max<Index>(unit, 64)));
  kernel.product.share = divide_up(shape.k, wanted * unit) * unit;
  auto const count = static_cast<int>(divide_up(shape.k, kernel.product.share));
  Kokkos::View<T**, Kokkos::LayoutRight, Space> const parts(
      Kokkos::view_alloc(space, "tally::product_parts", Kokkos::WithoutInitializing), count,
      count > 1 ? shape.m * shape.n : 0);

  return [=](void const* left, void const* right, void* result) mutable {
    if (shape.m < shape.n) std::swap(left, right);
    kernel.product.left.data = static_cast<T const*>(left);
    kernel.product.right.data = static_cast<T const*>(right);
    kernel.product.result.data = count > 1 ? parts.data() : static_cast<T*>(result);
    typename Kernel::Policy policy(space, kernel.blocks * count, +Kernel::threads);
    Kokkos::parallel_for(
        label, policy.set_scratch_size(0, Kokkos::PerTeam(Kernel::scratch_bytes + 32)), kernel);
    backend::allow_early_start(space);
    if (count == 1) return;
    int const lanes = gpu ? kernels::detail::power_of_two(count / 8, kernels::warp_lanes) : 1;
    int const outputs = gpu ? 256 / lanes : 1;
    Kokkos::parallel_for(
        label,
        typename AddParts<T>::Policy(
            space, static_cast<int>(divide_up(parts.extent_int(1), outputs)), outputs, lanes),
        AddParts<T>{parts, Unmanaged<T*>(static_cast<T*>(result), parts.extent(1))});
    backend::allow_early_start(space);
  };
}

/// For a result of few rows or few columns.
Call make_skinny_product(Space const& space, std::string const& label, CallShape const& shape);

}  // namespace tally::engine::products
