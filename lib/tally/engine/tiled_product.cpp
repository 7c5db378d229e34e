// A dense product for a GPU whose Kokkos Kernels has no vendor's library. Kernels' own gives each
// team a small block of the result and the whole sum, which leaves the device idle unless the
// result is large. Here a team stages strips of both factors in scratch, and each thread sums a few
// rows and columns in registers.

#include <tally/engine/product_parts.hpp>

namespace tally::engine {
namespace products {
namespace {

constexpr int strip = 16;  ///< Terms of each sum that are staged at a time.
constexpr int own_columns = 4;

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
  using Policy = Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<threads, 2>>;
  using Left = Staging<T, height, threads>;
  using Right = Staging<T, width, threads>;
  static constexpr int scratch_bytes = (Left::pitch + Right::pitch) * strip * sizeof(T);

  Operands<T> product;
  int blocks_across, blocks;

  KOKKOS_FUNCTION void operator()(typename Policy::member_type const& team) const {
    auto const& left = product.left;
    auto const& right = product.right;
    Index const terms = product.terms, share = product.share;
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
    kernels::detail::await_previous_kernel(*this);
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
    store(sums, product.result.data + part * left.lines * right.lines, row + own_row,
          column + own_column);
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
    Lines<T> const& result = product.result;
    bool const in_runs = result.term_stride == 1 && result.line_stride % own_columns == 0;
    TALLY_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if (row + r >= product.left.lines || column >= product.right.lines) break;
      T* const first = to + (row + r) * result.line_stride + column * result.term_stride;
      if (in_runs) {
        *reinterpret_cast<Pack<T, own_columns>*>(first) = {sums[r][0], sums[r][1], sums[r][2],
                                                           sums[r][3]};
        continue;
      }
      TALLY_UNROLL
      for (int c = 0; c < own_columns; ++c) {
        if (column + c < product.right.lines) first[c * result.term_stride] = sums[r][c];
      }
    }
  }
};

template <class T, int Rows>
Call in_blocks(Space const& space, std::string const& label, CallShape const& shape) {
  constexpr int side = gpu ? 16 : 1;
  using Kernel = Blocks<T, Rows, side, side>;
  Kernel kernel{operands_of<T>(shape)};
  kernel.blocks_across = static_cast<int>(divide_up(kernel.product.right.lines, Kernel::width));
  kernel.blocks =
      kernel.blocks_across * static_cast<int>(divide_up(kernel.product.left.lines, Kernel::height));
  return in_parts<T>(space, label, shape, kernel, strip);
}

template <class T>
Call product(Space const& space, std::string const& label, CallShape const& shape) {
  auto const [narrow, tall] = std::minmax(shape.m, shape.n);
  auto* const make = narrow <= 32 ? make_skinny_product
                     : tall <= 64 ? in_blocks<T, 4>
                                  : in_blocks<T, 8>;
  return make(space, label, shape);
}

}  // namespace
}  // namespace products

Call make_tiled_product(void const* space, std::string const& label, CallShape const& shape) {
  return (shape.type == Type::float32 ? products::product<float>
                                      : products::product<double>)(instance(space), label, shape);
}

}  // namespace tally::engine
