#pragma once

// An operation's `prepare` checks it against the call, and returns a Task. That hands each launch a
// Sink: the plain data that does the operation's part of the kernel.

#include <tally/kernels/generated.hpp>
#include <tally/library/detail/domain.hpp>
#include <tally/library/terms.hpp>
#include <tally/library/workspace.hpp>

namespace tally::detail {

using kernels::Word;

/// A value for each element of a tile.
template <class T, class Tile>
struct Buffer {
  kernels::Values<T, Tile> packs;
  /// Buffers a power of two apart would all compete for the same few lines of a CPU's cache.
  char gap[Tile::unrolled ? 1 : 64];

  TALLY_INLINE T& operator()(int p, int k) { return packs[p][k]; }
  TALLY_INLINE kernels::From<T, Tile::width> reader() const { return {packs}; }
};

/// The sink that does nothing. Others hide what they have more to say about.
struct Sink {
  /// It has `totals` of these for each output.
  using Reducer = kernels::Sum<double>;
  static constexpr int totals = 0;
  static constexpr int most_tables = 0;
  static constexpr int waiting_bytes = 0;  ///< For each element: see Tiling.

  /// What a thread keeps from one tile to the next, for `Outputs` outputs.
  template <int Outputs>
  struct Held {};

  /// A tile's terms. They are all made before any is used, which lets a CPU vectorise each step.
  template <class Tile>
  struct Staged {};

  template <class Staged, class Term>
  TALLY_INLINE void stage(Staged& /*staged*/, int /*p*/, int /*k*/, Term const& /*term*/) const {}
  template <class Context, class Tile, class Staged, class Held>
  TALLY_INLINE void consume(Context const& /*context*/, Tile const& /*tile*/, Staged& /*staged*/,
                            Held& /*held*/) const {}
  template <class Tile, class Held>
  TALLY_INLINE void finish(Tile const& /*outputs*/, Held const& /*held*/) const {}
  template <class Held, class F>
  TALLY_INLINE void for_each_table(Held& /*held*/, F const& /*f*/) const {}

  std::span<kernels::Table> tables() { return {}; }
};

/// A task of a single launch. Others also `survey` the terms in a launch before the main one, or
/// `conclude` in one after. `notes` is the Workspace's memory for what passes between them.
struct Task {
  static constexpr bool may_survey = false;
  bool surveys() const { return false; }
  Sink survey(Word* /*notes*/) const { return {}; }
  template <class Space>
  void conclude(Space const& /*space*/, Word* /*notes*/) const {}
};

template <class MainSink>
struct SimpleTask : Task {
  MainSink sink;
  MainSink main(Word* /*notes*/) const { return sink; }
};

/// What the operations of a call share out.
template <class Space, class Mode>
struct Resources {
  static constexpr bool reproducible = std::is_same_v<Mode, Reproducible>;

  Index notes = 0;        ///< Words taken so far.
  Index table_bytes = 0;  ///< Team scratch taken so far, in the smallest team.

  Index take_notes(Index words) { return std::exchange(notes, notes + words); }

  /// Declines if the table does not fit.
  bool take_scratch(Index length, kernels::Placement placement) {
    constexpr kernels::Machine machine = kernels::machine_of<kernels::is_gpu<Space>>;
    Index const bytes =
        scratch_words(kernels::Table{length, 0, 0, placement}, machine.least_threads) *
        Index{sizeof(Word)};
    if (table_bytes + bytes > machine.table_bytes) return false;
    table_bytes += bytes;
    return true;
  }

  template <class View>
  static constexpr void require_writable() {
    static_assert(Kokkos::SpaceAccessibility<Space, typename View::memory_space>::accessible,
                  "a result must be in memory that the execution space can reach");
    static_assert(std::is_arithmetic_v<typename View::value_type> &&
                      !std::is_const_v<typename View::value_type>,
                  "a result must be a View of numbers that are not const");
  }
};

/// An array that a sink reads or writes, with a last axis for the components of a term.
template <class T, int Rank>
struct Strided {
  T* data;
  Strides<Rank> strides;
  Index component_stride;
};

/// Keeps a product from being fused into a later sum, whatever flags the user compiles with.
TALLY_INLINE double rounded(double value) {
#ifdef __CUDA_ARCH__
  return kernels::detail::settle(value);
#else
  double const volatile stored = value;
  return stored;
#endif
}

}  // namespace tally::detail
