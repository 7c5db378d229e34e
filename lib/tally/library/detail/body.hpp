#pragma once

// The Body that kernels::sweep runs: the user's function, feeding a list of sinks. It calls the
// function for every element of a tile before any sink uses a term. So a GPU has all the tile's
// loads in flight together, a CPU vectorises each step, and a store cannot change a later term of
// the tile.

#include <tally/library/detail/sink.hpp>

#if defined(__GNUC__) && !defined(__clang__) && !defined(TALLY_GPU_COMPILER)
#define TALLY_FLATTEN __attribute__((flatten))
#else
#define TALLY_FLATTEN
#endif

namespace tally::detail {

/// Which of the range's axes a sweep has where, and what it does with them.
template <int Rank, Order Axes, int Kept, bool Across>
struct Form {
  static constexpr int rank = Rank, kept = Across ? Kept - 1 : Kept;
  static constexpr Order order = Axes;
  static constexpr bool across = Across;
};

/// A GPU's team keeps its totals and its tables in 48 KB of scratch: this much of it at most.
inline constexpr Index team_scratch_bytes = 44 << 10;
inline constexpr int most_words = 256;

/// For a GPU's kernel whose threads each hold `words` of totals, and whose elements each have
/// `bytes` of terms for stores and bins. Those wait in registers until the whole tile is made.
constexpr kernels::Tiling gpu_tiling(int words, int bytes, bool whole) {
  int const packs = bytes > 64 ? 2 : bytes > 16 || words > 24 ? 4 : 8;
  // Fewer teams on a multiprocessor leave each thread more registers.
  int const teams = words > 24 ? 1 : words > 4 || bytes > 8 ? 2 : whole ? 4 : 3;
  // A user's function loads single elements, so neighbouring lanes take neighbouring ones.
  return {packs, 1, kernels::gpu_machine.usual.threads, teams};
}

/// Lays the sinks' totals out in words. Those of one reducer are neighbours, since the threads of a
/// team merge such a run side by side.
template <class... Sinks>
struct WordLayout {
  static constexpr int words = ((Sinks::totals * kernels::words_of<typename Sinks::Reducer>)+...);
  static constexpr int widest = std::max({kernels::words_of<typename Sinks::Reducer>...});

  /// The first sink with totals of the same reducer as `One`.
  template <class One>
  static constexpr int leader = [] {
    std::array const alike{
        (Sinks::totals > 0 && std::is_same_v<typename Sinks::Reducer, typename One::Reducer>)...};
    return static_cast<int>(std::find(alike.begin(), alike.end(), true) - alike.begin());
  }();

  template <class One>
  static constexpr int run = ((leader<Sinks> == leader<One> ? Sinks::totals : 0) + ...);

  template <int Position>
  static constexpr int word = [] {
    std::array const leaders{leader<Sinks>...};
    std::array const sizes{Sinks::totals * kernels::words_of<typename Sinks::Reducer>...};
    int before = 0;
    for (int other = 0; other < std::ssize(sizes); ++other) {
      if (std::pair(leaders[other], other) < std::pair(leaders[Position], Position))
        before += sizes[other];
    }
    return before;
  }();
};

template <class Space, class Form, class Function, class Positions, class... Sinks>
class FunctionBody;

template <class Space, class Form, class Function, int... Positions, class... Sinks>
class FunctionBody<Space, Form, Function, std::integer_sequence<int, Positions...>, Sinks...> {
  static constexpr bool gpu = kernels::is_gpu<Space>;
  using Context = kernels::Context<kernels::TeamOf<Space>>;

 public:
  using Words = WordLayout<Sinks...>;
  static_assert(Words::words <= most_words, "too many totals for one call: split it in two");
  static constexpr kernels::Tiling tiling =
      gpu ? gpu_tiling(Words::words, (Sinks::waiting_bytes + ...), kernels::detail::is_whole<Form>)
          : kernels::cpu_machine.usual;

  static constexpr int rank = Form::rank, kept = Form::kept;
  static constexpr int packs = tiling.packs, width = tiling.width;
  static constexpr int threads = tiling.threads, resident_teams = tiling.teams_per_processor;
  static constexpr bool across = Form::across, specialises_full_tiles = gpu, spills = false;

  struct Arguments {
    Strides<rank> begin;
    Tuple<Sinks...> sinks;
    Function function;
  };

  TALLY_INLINE FunctionBody(Arguments const& arguments, Context const& context)
      : arguments_(arguments), context_(context) {}

  TALLY_INLINE bool active() const { return true; }

  template <class Tile>
  TALLY_INLINE void apply(Tile const& tile) {
    Tuple<typename Sinks::template Staged<Tile>...> staged;
    stage(tile, staged);
    (sink<Positions>().consume(context_, tile, get<Positions>(staged), get<Positions>(held_)), ...);
  }

  template <class Tile>
  TALLY_INLINE void finish(Tile const& outputs) {
    (sink<Positions>().finish(outputs, get<Positions>(held_)), ...);
  }

  template <class F>
  TALLY_INLINE void for_each_total(F const& f) {
    (visit_totals<Positions, Sinks>(f), ...);
  }

  template <class F>
  TALLY_INLINE void for_each_reducer(F const& f) {
    (visit_run<Positions, Sinks>(f), ...);
  }

  template <class F>
  TALLY_INLINE void for_each_table(F const& f) {
    (sink<Positions>().for_each_table(get<Positions>(held_), f), ...);
  }

 private:
  template <int Position>
  TALLY_INLINE auto const& sink() const {
    return get<Position>(arguments_.sinks);
  }

  template <class Tile, class Staged>
  TALLY_FLATTEN TALLY_ON_TILES void stage(Tile const& tile, Staged& staged) const {
    TALLY_UNROLL
    for (int p = 0; p < packs; ++p) {
      // In place of an absent element a GPU repeats the first. With no branch between them, all the
      // tile's loads are in flight together.
      int const count = width == 1 ? 1 : tile.width_of(p);
      int const onward = tile.width_of(p) > 0 ? p * tile.step : 0;
      Index first[rank];
      TALLY_UNROLL
      for (int position = 0; position < rank; ++position) {
        first[axis_at(Form::order, position)] = arguments_.begin.along[position] +
                                                tile.at[position] +
                                                (position == rank - (across ? 2 : 1) ? onward : 0);
      }
      // The function only reads, and the staged terms are the thread's own.
      TALLY_INDEPENDENT
      for (int k = 0; k < count; ++k) {
        auto const terms = evaluate(first, k, std::make_integer_sequence<int, rank>{});
        (sink<Positions>().stage(get<Positions>(staged), p, k,
                                 term_for<Positions, sizeof...(Sinks)>(terms)),
         ...);
      }
    }
  }

  template <int... Axes>
  TALLY_INLINE auto evaluate(Index const (&first)[rank], int k,
                             std::integer_sequence<int, Axes...> /*axes*/) const {
    return arguments_.function(first[Axes] + (Axes == axis_at(Form::order, rank - 1) ? k : 0)...);
  }

  template <int Position, class One, class F>
  TALLY_INLINE void visit_totals(F const& f) {
    constexpr int word = Words::template word<Position>;
    if constexpr (One::totals > 0) get<Position>(held_).for_each(word, f);
  }

  template <int Position, class One, class F>
  TALLY_INLINE static void visit_run(F const& f) {
    constexpr int word = Words::template word<Position>, run = Words::template run<One>;
    if constexpr (Words::template leader<One> == Position) f(typename One::Reducer{}, word, run);
  }

  Arguments const& arguments_;
  Context const& context_;
  Tuple<typename Sinks::template Held<across ? width : 1>...> held_;
};

}  // namespace tally::detail
