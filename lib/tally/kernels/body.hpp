#pragma once

// What a sweep asks of its Body. There are three: the struct that compile/source.cpp prints for a
// pass, engine/interpreter.hpp, and library/detail/body.hpp around a user's function. Each part is
// a concept of its own, so that the compiler names the part and the member that a type lacks.

#include <tally/kernels/context.hpp>
#include <tally/kernels/tile.hpp>

namespace tally::kernels {

template <class B>
concept HasForm = requires {
  typename Tile<B::rank, B::across, B::packs, B::width, false>;
  typename Kokkos::LaunchBounds<B::threads, B::resident_teams>;
  int{B::kept};                     // Negative if only the Geometry knows it.
  bool{B::specialises_full_tiles};  // Whether to compile `apply` twice, once without tests.
  bool{B::spills};                  // Whether its scratch may be too large for level 0.
};

/// Each thread makes its own.
template <class B, class Space>
concept IsMadeFromArguments =
    (std::is_constructible_v<B, typename B::Arguments const&, Context<TeamOf<Space>> const&>);

template <class B>
concept TakesTiles = requires(B body, ElementTile<B> const elements, OutputTile<B> const outputs) {
  bool{body.active()};   // False skips the sweep.
  body.apply(elements);  // Stores, and adds to the thread's totals and tables.
  body.finish(outputs);  // Uses the merged totals.
};

/// In place of `apply` it has `advance(cells)`, which calls `cells.phase` for each phase:
/// patch.hpp.
template <class B>
concept TakesPatches = requires(B body, OutputTile<B> const outputs) {
  typename B::Kept;
  int{B::lead + B::lag};  // Planes to start before a job's first, and to go on after its last.
  bool{body.active()};
  body.finish(outputs);
};

struct AnyVisitor {
  template <class... Arguments>
  TALLY_INLINE void operator()(Arguments&&... /*arguments*/) const {}
};

template <class B>
concept ListsTotalsAndTables = requires(B body, AnyVisitor f) {
  body.for_each_total(f);    // f(Reducer, word, State*) for each total of the thread.
  body.for_each_reducer(f);  // f(Reducer, word, count) for each run of like totals.
  body.for_each_table(f);    // f(Table, Streak&, Word* destination); null discards it.
};

template <class B, class Space>
concept Body = HasForm<B> && IsMadeFromArguments<B, Space> &&
    (TakesPatches<B> || TakesTiles<B>)&&ListsTotalsAndTables<B>;

}  // namespace tally::kernels
