// A dense product of a large factor and one of few lines, which memory bounds. The large one goes
// from memory straight to registers, a small square at a time, and meets up to 16 lines of the
// other, which the team has staged in scratch. Threads lie side by side along whichever way it is
// contiguous, so several share each sum, and they add their parts at the end.

#include <tally/engine/product_parts.hpp>

namespace tally::engine::products {
namespace {

/// `ByTerm` says that a line's terms are neighbours in the large factor.
template <class T, int Columns, bool ByTerm>
struct Skinny {
  static constexpr int threads = gpu ? 128 : 1;
  using Policy = Kokkos::TeamPolicy<Space, Kokkos::LaunchBounds<threads, 4>>;
  static constexpr int side = 16 / sizeof(T);  ///< Of a square.
  static constexpr int most_squares = 64;      ///< Along a sum, whose terms are staged at a time.
  /// These two keep neighbouring threads out of each other's banks.
  static constexpr int square_pitch = side * Columns + side, sums_pitch = Columns + 1;
  static constexpr int scratch_bytes =
      std::max(most_squares * square_pitch, threads* sums_pitch) * sizeof(T);

  using Run = Pack<T, side>;
  using Square = Pack<Run, side>;
  using Sums = T[side][Columns];

  Operands<T> product;
  int blocks_across, blocks;
  int slots, sharers;  ///< Threads that have other lines, and that have other terms.

  KOKKOS_FUNCTION void operator()(typename Policy::member_type const& team) const {
    int const thread = team.team_rank(), block = team.league_rank() % blocks,
              part = team.league_rank() / blocks;
    int const slot = ByTerm ? thread / sharers : thread % slots;
    int const sharer = ByTerm ? thread % sharers : thread / slots;
    Index const row = Index{block / blocks_across} * slots * side;
    int const column = block % blocks_across * Columns;
    Index const first = part * product.share;
    Index const end = ops::minimum(first + product.share, product.terms);
    auto* const scratch =
        static_cast<T*>(team.team_scratch(0).get_shmem_aligned(+scratch_bytes, 16));

    // A thread that is left over has no lines.
    Index const line = thread < slots * sharers ? row + line_of(slot, 0) : product.left.lines;
    kernels::detail::await_previous_kernel(*this);
    Sums sums = {};
    Square next = fetch(line, first + sharer * side, end);
    for (Index start = first; start < end; start += squares() * side) {
      int const terms = static_cast<int>(ops::minimum<Index>(end - start, squares() * side));
      stage(thread, column, start, terms, scratch);
      team.team_barrier();
      TALLY_DO_NOT_UNROLL
      for (int square = sharer; square * side < terms; square += sharers) {
        Square const own = next;
        next = fetch(line, start + (square + sharers) * side, end);
        add_products(sums, own, scratch + square * square_pitch);
      }
      team.team_barrier();
    }

    T* const result = product.result.data + part * product.left.lines * product.right.lines;
    TALLY_UNROLL
    for (int r = 0; r < side; ++r) {
      TALLY_UNROLL
      for (int c = 0; c < Columns; ++c) scratch[thread * sums_pitch + c] = sums[r][c];
      team.team_barrier();
      deliver(thread, scratch, result, row + line_of(0, r), column);
      team.team_barrier();
    }
  }

  TALLY_INLINE int squares() const { return most_squares / sharers * sharers; }

  /// Counted from the block's first.
  TALLY_INLINE int line_of(int slot, int r) const {
    return ByTerm ? r * slots + slot : slot * side + r;
  }

  /// Runs of neighbours, with zeros past the ends.
  TALLY_INLINE Square fetch(Index line, Index term, Index end) const {
    Lines<T const> const& left = product.left;
    T const* const first = left.data + line * left.line_stride + term * left.term_stride;
    Index const apart = ByTerm ? slots * left.line_stride : left.term_stride;
    Index const length = ByTerm ? end - term : left.lines - line;
    bool const is_whole = length >= side &&
                          (ByTerm ? left.line_stride : left.term_stride) % side == 0 &&
                          reinterpret_cast<std::uintptr_t>(left.data) % sizeof(Run) == 0;
    Square square{};
    TALLY_UNROLL
    for (int run = 0; run < side; ++run) {
      if (ByTerm ? line + run * slots >= left.lines : term + run >= end) continue;
      if (is_whole) square[run] = *reinterpret_cast<Run const*>(first + run * apart);
    }
    if (is_whole) return square;
    TALLY_UNROLL
    for (int k = 0; k < side * side; ++k) {
      int const run = k / side, at = k % side;
      if (at < length && (ByTerm ? line + run * slots < left.lines : term + run < end))
        square[run][at] = first[run * apart + at];
    }
    return square;
  }

  /// Whole squares' worth of terms, with zeros past the ends.
  TALLY_INLINE void stage(int thread, int column, Index start, int terms, T* scratch) const {
    Lines<T const> const& right = product.right;
    T const* const first = right.data + column * right.line_stride + start * right.term_stride;
    int const count = (terms + side - 1) / side * side * Columns;
    constexpr int batch = 8;  // Loads in flight.
    for (int index = thread; index < count; index += batch * threads) {
      T values[batch];
      TALLY_UNROLL
      for (int k = 0; k < batch; ++k) {
        unsigned const at = index + k * threads, term = at / Columns, c = at % Columns;
        bool const exists = static_cast<int>(term) < terms && column + c < right.lines;
        values[k] = exists ? first[c * right.line_stride + term * right.term_stride] : 0;
      }
      TALLY_UNROLL
      for (int k = 0; k < batch; ++k) {
        int const at = index + k * threads;
        if (at < count) scratch[at + at / (side * Columns) * side] = values[k];
      }
    }
  }

  TALLY_INLINE static void add_products(Sums& sums, Square const& square, T const* staged) {
    TALLY_UNROLL
    for (int term = 0; term < side; ++term) {
      auto const others = *reinterpret_cast<Pack<T, Columns> const*>(staged + term * Columns);
      TALLY_UNROLL
      for (int r = 0; r < side; ++r) {
        T const own = ByTerm ? square[r][term] : square[term][r];
        TALLY_UNROLL
        for (int c = 0; c < Columns; ++c) sums[r][c] = std::fma(own, others[c], sums[r][c]);
      }
    }
  }

  /// Adds and stores what the sharers have left in scratch for one line of each slot.
  TALLY_INLINE void deliver(int thread, T const* scratch, T* result, Index row, int column) const {
    for (int output = thread; output < slots * Columns; output += threads) {
      int const slot = output / Columns, c = output % Columns;
      T const* const parts = scratch + slot * (ByTerm ? sharers : 1) * sums_pitch + c;
      T sum = 0;
      for (int k = 0; k < sharers; ++k) sum += parts[k * (ByTerm ? 1 : slots) * sums_pitch];
      Index const line = row + line_of(slot, 0);
      if (line < product.left.lines && column + c < product.right.lines)
        result[line * product.result.line_stride + (column + c) * product.result.term_stride] = sum;
    }
  }
};

template <class T, int Columns, bool ByTerm>
Call skinny(Space const& space, std::string const& label, CallShape const& shape) {
  using Kernel = Skinny<T, Columns, ByTerm>;
  Kernel kernel{operands_of<T>(shape)};
  Index const lines = kernel.product.left.lines, wanted_slots = divide_up(lines, Kernel::side);
  // Long sums can afford the sharers that read a whole line of the cache, and few sums need them.
  constexpr Index many_lines = 1 << 16;
  int const by_term = shape.k >= 256 ? 8 : shape.k >= 64 || lines < many_lines ? 4 : 2;
  int const least_sharers = !gpu ? 1 : ByTerm ? by_term : 4;
  Index const blocks_down = divide_up(wanted_slots, Kernel::threads / least_sharers);
  kernel.slots = static_cast<int>(divide_up(wanted_slots, blocks_down));
  kernel.sharers = std::min(Kernel::threads / kernel.slots, +Kernel::most_squares);
  kernel.blocks_across = static_cast<int>(divide_up(kernel.product.right.lines, Columns));
  kernel.blocks = static_cast<int>(kernel.blocks_across * blocks_down);
  return in_parts<T>(space, label, shape, kernel, kernel.sharers * Kernel::side);
}

template <class T>
Call product(Space const& space, std::string const& label, CallShape const& shape) {
  auto const [left, right, result, terms, share] = operands_of<T>(shape);
  Index const columns = divide_up(right.lines, divide_up(right.lines, 16));
  auto const of = [&]<bool ByTerm>(std::bool_constant<ByTerm>) {
    return columns <= 8    ? skinny<T, 8, ByTerm>
           : columns <= 12 ? skinny<T, 12, ByTerm>
                           : skinny<T, 16, ByTerm>;
  };
  return (left.term_stride == 1 ? of(std::true_type{}) : of(std::false_type{}))(space, label,
                                                                                shape);
}

}  // namespace

Call make_skinny_product(Space const& space, std::string const& label, CallShape const& shape) {
  return (shape.type == Type::float32 ? product<float> : product<double>)(space, label, shape);
}

}  // namespace tally::engine::products
