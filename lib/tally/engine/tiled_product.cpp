// A dense product for a GPU whose Kokkos Kernels has no vendor's library. Kernels' own gives each
// team a small block of the result and the whole sum, which leaves the device idle unless the
// result is large. Here a team stages strips of both factors in scratch, each thread sums a few
// rows and columns in registers, and if the blocks are few, several teams share each sum. A second
// kernel adds their parts, in order.

#include <tally/engine/backend.hpp>
#include <tally/engine/calls.hpp>
#include <tally/kernels/geometry.hpp>
#include <tally/kernels/tile.hpp>

namespace tally::engine {
namespace {

using kernels::Pack;
using kernels::detail::divide_up;
using Policy = Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<256, 2>>;

constexpr bool gpu = kernels::is_gpu<Space>;
constexpr int strip = 16;  ///< Terms of each sum that are staged at a time.
constexpr int own_columns = 4;

/// A factor, as `lines` of terms; or the result.
template <class T>
struct Lines {
  T* data;
  Index lines, line_stride, term_stride;
};

/// One thread's share of the elements on their way from a factor to scratch, where they lie by
/// term.
template <class T, int Count, int Threads>
struct Staging {
  static constexpr int each = Count * strip / Threads, pitch = Count + 4;
  T values[each];

  /// Neighbouring threads read along whichever way memory is contiguous.
  template <class F>
  TALLY_INLINE static void for_each(Lines<T const> const& factor, int thread, F const& f) {
    bool const by_term = factor.term_stride == 1;
    TALLY_UNROLL
    for (int k = 0; k < each; ++k) {
      int const index = k * Threads + thread;
      f(k, by_term ? index / strip : index % Count, by_term ? index % strip : index / Count);
    }
  }

  TALLY_INLINE void fetch(Lines<T const> const& factor, int thread, Index line, Index term,
                          Index end) {
    T const* const first = factor.data + line * factor.line_stride + term * factor.term_stride;
    int const lines = factor.lines - line < Count ? static_cast<int>(factor.lines - line) : Count;
    int const terms = end - term < strip ? static_cast<int>(end - term) : strip;
    for_each(factor, thread, [&](int k, unsigned own_line, unsigned own_term) TALLY_INLINED {
      bool const exists = static_cast<int>(own_line) < lines && static_cast<int>(own_term) < terms;
      values[k] = exists ? first[own_line * factor.line_stride + own_term * factor.term_stride] : 0;
    });
  }

  TALLY_INLINE void put(Lines<T const> const& factor, int thread, T* scratch) const {
    for_each(factor, thread, [&](int k, int line, int term) TALLY_INLINED {
      scratch[term * pitch + line] = values[k];
    });
  }
};

/// A team is `Down` by `Across` threads, each with `Rows` rows of the result.
template <class T, int Rows, int Down, int Across>
struct Blocks {
  static constexpr int threads = Down * Across, height = Down * Rows, width = Across * own_columns;
  using Left = Staging<T, height, threads>;
  using Right = Staging<T, width, threads>;
  static constexpr int scratch_bytes = (Left::pitch + Right::pitch) * strip * sizeof(T);

  Lines<T const> left, right;
  Lines<T> result;
  Index terms, share;  ///< Of a sum, and of a team.
  int blocks_across, blocks;

  KOKKOS_FUNCTION void operator()(Policy::member_type const& team) const {
    int const thread = team.team_rank(), block = team.league_rank() % blocks,
              part = team.league_rank() / blocks;
    int const own_row = thread / Across * Rows, own_column = thread % Across * own_columns;
    Index const row = Index{block / blocks_across} * height,
                column = Index{block % blocks_across} * width;
    Index const end = (part + 1) * share < terms ? (part + 1) * share : terms;
    auto* const staged_left =
        static_cast<T*>(team.team_scratch(0).get_shmem_aligned(+scratch_bytes, 16));
    T* const staged_right = staged_left + Left::pitch * strip;

    T sums[Rows][own_columns] = {};
    Left next_left;
    Right next_right;
    auto const fetch = [&](Index term) TALLY_INLINED {
      next_left.fetch(left, thread, row, term, end);
      next_right.fetch(right, thread, column, term, end);
    };
    fetch(part * share);
    for (Index term = part * share; term < end; term += strip) {
      next_left.put(left, thread, staged_left);
      next_right.put(right, thread, staged_right);
      team.team_barrier();
      if (term + strip < end) fetch(term + strip);
      TALLY_UNROLL
      for (int k = 0; k < strip; ++k) {
        add_products(
            sums, *reinterpret_cast<Pack<T, Rows> const*>(staged_left + k * Left::pitch + own_row),
            *reinterpret_cast<Pack<T, own_columns> const*>(staged_right + k * Right::pitch +
                                                           own_column));
      }
      team.team_barrier();
    }
    store(sums, result.data + part * left.lines * right.lines, row + own_row, column + own_column);
  }

  TALLY_INLINE static void add_products(T (&sums)[Rows][own_columns], Pack<T, Rows> const a,
                                        Pack<T, own_columns> const b) {
    TALLY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      TALLY_UNROLL
      for (int c = 0; c < own_columns; ++c) sums[r][c] = std::fma(a[r], b[c], sums[r][c]);
    }
  }

  TALLY_INLINE void store(T const (&sums)[Rows][own_columns], T* to, Index row,
                          Index column) const {
    TALLY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      TALLY_UNROLL
      for (int c = 0; c < own_columns; ++c) {
        if (row + r < left.lines && column + c < right.lines)
          to[(row + r) * result.line_stride + (column + c) * result.term_stride] = sums[r][c];
      }
    }
  }
};

template <class T>
struct AddParts {
  Unmanaged<T const**, Kokkos::LayoutRight> parts;
  Unmanaged<T*> result;

  KOKKOS_FUNCTION void operator()(Policy::member_type const& team) const {
    Index const at = Index{team.league_rank()} * team.team_size() + team.team_rank();
    if (at >= static_cast<Index>(result.size())) return;
    double sum = 0;
    Kokkos::parallel_reduce(
        Kokkos::ThreadVectorRange(team, parts.extent_int(0)),
        [&](int part, double& own) { own += parts(part, at); }, sum);
    Kokkos::single(Kokkos::PerThread(team), [&] { result(at) = static_cast<T>(sum); });
  }
};

/// `swaps` says that the kernel's rows are the result's columns.
template <class T, int Rows, int Down, int Across>
Call in_blocks(Space const& space, std::string const& label, CallShape const& shape, bool swaps) {
  using Kernel = Blocks<T, Rows, gpu ? Down : 1, gpu ? Across : 1>;
  auto const [type, m, k, n, transposes_left, transposes_right] = shape;
  Kernel kernel{{nullptr, m, transposes_left ? 1 : k, transposes_left ? m : 1},
                {nullptr, n, transposes_right ? k : 1, transposes_right ? 1 : n},
                {nullptr, 0, swaps ? 1 : n, swaps ? n : 1},
                k};
  if (swaps) std::swap(kernel.left, kernel.right);
  kernel.blocks_across = static_cast<int>(divide_up(kernel.right.lines, Kernel::width));
  kernel.blocks =
      kernel.blocks_across * static_cast<int>(divide_up(kernel.left.lines, Kernel::height));
  Index const wanted = std::clamp<Index>(4 * kernels::processors_of(space) / kernel.blocks, 1,
                                         divide_up(k, 4 * strip));
  kernel.share = divide_up(k, wanted * strip) * strip;
  auto const count = static_cast<int>(divide_up(k, kernel.share));
  Kokkos::View<T**, Kokkos::LayoutRight, Space> const parts(
      Kokkos::view_alloc(space, "tally::product_parts", Kokkos::WithoutInitializing), count,
      count > 1 ? m * n : 0);

  return [=](void const* left, void const* right, void* result) mutable {
    kernel.left.data = static_cast<T const*>(swaps ? right : left);
    kernel.right.data = static_cast<T const*>(swaps ? left : right);
    kernel.result.data = count > 1 ? parts.data() : static_cast<T*>(result);
    Policy policy(space, kernel.blocks * count, Kernel::threads);
    Kokkos::parallel_for(
        label, policy.set_scratch_size(0, Kokkos::PerTeam(Kernel::scratch_bytes + 32)), kernel);
    if (count == 1) return;
    int const lanes = gpu ? kernels::detail::power_of_two(count / 8, kernels::warp_lanes) : 1;
    int const outputs = Kernel::threads / lanes;
    Kokkos::parallel_for(
        label,
        Policy(space, static_cast<int>(divide_up(parts.extent_int(1), outputs)), outputs, lanes),
        AddParts<T>{parts, Unmanaged<T*>(static_cast<T*>(result), parts.extent(1))});
  };
}

template <class T>
Call product(Space const& space, std::string const& label, CallShape const& shape) {
  auto const [narrow, tall] = std::minmax(shape.m, shape.n);
  auto* const make = narrow <= 32
                         ? (tall <= 128 ? in_blocks<T, 1, 64, 4> : in_blocks<T, 4, 64, 4>)
                         : (tall <= 64 ? in_blocks<T, 4, 16, 16> : in_blocks<T, 8, 16, 16>);
  return make(space, label, shape, shape.m < shape.n);
}

}  // namespace

Call make_tiled_product(void const* space, std::string const& label, CallShape const& shape) {
  return (shape.type == Type::float32 ? product<float> : product<double>)(instance(space), label,
                                                                          shape);
}

}  // namespace tally::engine
