#pragma once

// How an operation takes part in a call. Its `prepare` checks it against the call, and returns a
// Task, which has a Sink for each launch: the plain data that does the operation's part of the
// kernel. The body first lets each sink `stage` its term of every element of a tile, then has it
// `consume` them with the functions that a deck's generated code calls, and at last `finish` each
// output.

#include <tally/kernels/generated.hpp>
#include <tally/library/detail/domain.hpp>
#include <tally/library/detail/labels.hpp>
#include <tally/library/detail/share.hpp>
#include <tally/library/terms.hpp>
#include <tally/library/workspace.hpp>

namespace tally::detail {

struct Absent {};

template <bool Present, class T>
using Optional = std::conditional_t<Present, T, Absent>;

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
  static constexpr int waiting_bytes = 0;  ///< For each element: see gpu_tiling.

  /// What a thread keeps from one tile to the next, for `Outputs` outputs.
  template <int Outputs>
  struct Held {};

  /// A tile's terms.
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

/// A sink that stages the `Count` components of each term as a `T`.
template <class T, int Count>
struct NumberSink : Sink {
  template <class Tile>
  struct Staged {
    Buffer<T, Tile> terms[Count];
  };

  template <class Staged, class Term>
  TALLY_INLINE void stage(Staged& staged, int p, int k, Term const& term) const {
    for_components<Count>([&](int c) TALLY_INLINED {
      staged.terms[c](p, k) = static_cast<T>(Components<Term>::at(term, c));
    });
  }
};

/// A task that `surveys` the terms does so in a launch before the main one, and may `conclude` in
/// one after. What passes between them lies in the Workspace's notes.
template <class MainSink, class SurveySink = Sink>
struct Task {
  static constexpr bool may_survey = !std::is_same_v<SurveySink, Sink>;
  MainSink main;
  SurveySink survey{};
  bool surveys = may_survey;

  /// Takes in what other ranks' surveys have found.
  void resume() {}

  template <class Space>
  void conclude(Space const& /*space*/, Labels const& /*labels*/) const {}
};

/// Device memory that is handed out in pieces.
struct Pool {
  std::span<Word> words;
  Index taken = 0;

  bool is_short() const { return taken > std::ssize(words); }

  /// Null if there are too few: the call then grows the memory, and prepares again.
  Word* take(Index count) {
    taken += count;
    return is_short() ? nullptr : words.data() + taken - count;
  }
};

/// What the operations of a call divide among themselves, and what they leave for other ranks.
template <class Space, class Workspace>
struct Resources {
  static constexpr bool reproducible = Workspace::reproducible;
  static constexpr bool across_ranks = Workspace::across_ranks;

  Pool notes;
  Index table_bytes = 0;  ///< Team scratch taken so far, in the smallest team.

  Pool states{};                  ///< In the Ledger.
  std::vector<Share> surveyed{};  ///< In the notes. They are merged before the main launch.
  std::vector<Share> shares{};    ///< In the states.

  /// Declines if the table does not fit.
  bool take_scratch(kernels::Table const& table) {
    constexpr kernels::Machine machine = kernels::machine_of<kernels::is_gpu<Space>>;
    Index const bytes = scratch_words(table, machine.least_threads) * Index{sizeof(Word)};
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

}  // namespace tally::detail
