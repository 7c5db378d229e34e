#pragma once

// All that a generated kernel includes.

#include <tally/kernels/quotients.hpp>
#include <tally/kernels/random.hpp>
#include <tally/kernels/resident.hpp>
#include <tally/ops/shortcuts.hpp>

namespace tally::kernels {

using Space = Kokkos::DefaultExecutionSpace;

/// A kernel's first operands travel in its closure, where a GPU reads them at no cost.
template <int Accesses, int Constants, int Tables>
struct FixedArguments {
  Access accesses[Accesses > 0 ? Accesses : 1];
  Word constants[Constants > 0 ? Constants : 1];
  Table tables[Tables > 0 ? Tables : 1];
  OperandArrays all;
};

// Functions of an element. Unlike lambdas, they let statements share a template's instance.
template <class T, int Width>
struct From {
  Pack<T, Width> const* packs;
  TALLY_INLINE T operator()(int p, int k) const { return packs[p][Width == 1 ? 0 : k]; }
};

template <class T, int Width>
TALLY_INLINE From<T, Width> from(Pack<T, Width> const* packs) {
  return {packs};
}

template <class T>
struct Same {
  T value;
  TALLY_INLINE T operator()(int /*p*/, int /*k*/) const { return value; }
};

/// An operation that has a shortcut, on a CPU's tile.
template <ops::Operation Which, class T, class Tile, class... Operands>
TALLY_ON_TILES void evaluate(Tile const& tile, Pack<T, Tile::width> (&results)[Tile::packs],
                             Operands const... operands) {
  constexpr int run = Tile::width < 16 ? Tile::width : 16;
  for (int p = 0; p < Tile::packs; ++p) {
    for (int first = 0; first < tile.padded_width(p); first += run) {
      ops::apply_to_run<Which, T, run>(
          &results[p][first], [&](int k) TALLY_INLINED { return operands(p, first + k); }...);
    }
  }
}

/// A table of integers, with what the compiler may take for granted.
template <Placement Where, bool Greatest, bool Rare>
TALLY_INLINE Table known(Table table) {
  table.placement = Where;
  table.greatest = Greatest;
  table.is_rare = Rare;
  return table;
}

/// A run of totals with one reducer, `Held` outputs each.
template <class Reducer, int Count, int Held>
struct Totals {
  typename Reducer::State states[Count][Held];

  template <class F>
  TALLY_INLINE void for_each(int word, F&& f) {
    TALLY_UNROLL
    for (int k = 0; k < Count; ++k) f(Reducer{}, word + k * words_of<Reducer>, states[k]);
  }
};

template <class Body>
inline constexpr bool is_resident = requires {
  typename Body::Held;
};

/// It is a Launch and then the FixedArguments, which the engine lays out as words.
template <class Body>
using KernelOf = std::conditional_t<is_resident<Body>, Resident<Space, Body>, Sweep<Space, Body>>;

}  // namespace tally::kernels

// The stand-in for Kokkos's header has its own form of this.
#ifndef TALLY_EXPORT
#include <tally/kernels/queue.hpp>

// With a Body among its parameters, nvcc would give it the Body's linkage, and not export it.
#define TALLY_EXPORT(name, Body)                                                         \
  extern "C" void name(void const* space, std::string const& label, Policy const& sizes, \
                       void const* kernel) {                                             \
    queue<Body>(*static_cast<Space const*>(space), label, sizes,                         \
                *static_cast<KernelOf<Body> const*>(kernel));                            \
  }
#endif
