#pragma once

// The instructions that feed totals and tables, and that read finished totals.

#include <tally/engine/gpu_interpreter/registers.hpp>
#include <tally/kernels/accumulate.hpp>
#include <tally/kernels/bins.hpp>

namespace tally::engine::gpu {

/// The outputs that a thread has totals for.
template <bool Across>
inline constexpr int held = Across ? width : 1;

namespace detail {

template <class Reducer, bool Across, class Address>
TALLY_INLINE void add_terms(Registers<Address> const& registers, Bytecode const& op,
                            kernels::Footprint const& footprint) {
  using T = typename Reducer::Term;
  kernels::Tile<1, Across, packs, width, false> const tile{{}, 0, footprint};
  auto* const totals = registers.template totals<Reducer, held<Across>>(op.slot);
  auto const by_packs = [&]<class... U>(Pack<U> const*... terms) TALLY_INLINED {
    TALLY_DO_NOT_UNROLL
    for (int p = 0; p < packs; ++p) {
      kernels::Tile<1, Across, 1, width, false> const pack{{}, 0, {1, tile.width_of(p), 0}};
      kernels::accumulate<Reducer>(pack, totals, Copy<U, 1>(terms + p)...);
    }
  };
  Pack<T> const* const terms = registers.template packs_at<T>(op.operands[0]);
  if constexpr (std::is_same_v<Reducer, kernels::Deviations>) {
    by_packs(terms, registers.template packs_at<bool>(op.operands[1]));
  } else if constexpr (!Reducer::vectorises) {
    by_packs(terms, registers.template packs_at<Index>(op.operands[1]));
  } else if constexpr (requires { Reducer::takes_whole_tiles; }) {
    by_packs(terms);
  } else {
    Copy<T, packs> const copy(terms);
    if constexpr (ops::is_real<T> && std::is_same_v<Reducer, kernels::Sum<T>>) {
      if (op.operands[1] != plan::none) {
        return kernels::accumulate<Reducer>(
            tile, totals, copy, Copy<T, packs>(registers.template packs_at<T>(op.operands[1])));
      }
    }
    if (tile.is_full()) return kernels::accumulate<Reducer>(tile.as_full(), totals, copy);
    kernels::accumulate<Reducer>(tile, totals, copy);
  }
}

}  // namespace detail

template <class T, bool Across, class Address>
TALLY_OUTLINE void add_floats(Registers<Address> const registers, Place code,
                              kernels::Footprint const footprint) {
  detail::add_terms<kernels::Sum<T>, Across>(registers, registers.code(code), footprint);
}

template <bool Across>
TALLY_OUTLINE void accumulate(Registers<char*> const registers, Place code,
                              kernels::Footprint const footprint) {
  Bytecode const op = registers.code(code);
  auto const kind = static_cast<kernels::Reduction>(op.kind);
  visit_reducer(kind, type_of(op.storage), [&]<class Reducer>(Reducer) TALLY_INLINED {
    detail::add_terms<Reducer, Across>(registers, op, footprint);
  });
}

template <bool Across>
TALLY_OUTLINE void read_total(Registers<char*> const registers, Place code) {
  Bytecode const op = registers.code(code);
  auto const kind = static_cast<kernels::Reduction>(op.kind);
  auto const set = [&]<class Reducer>(Reducer, auto const& f) TALLY_INLINED {
    auto const* const totals = registers.totals<Reducer, held<Across>>(op.slot);
    registers.fill<decltype(f(*totals))>(
        op.result, 1, [&](int, int k) TALLY_INLINED { return f(totals[Across ? k : 0]); });
  };
  if (op.action == Action::total) {
    visit_reducer(kind, type_of(op.storage), [&]<class Reducer>(Reducer reducer) TALLY_INLINED {
      set(reducer, [](auto const& state) TALLY_INLINED { return Reducer::finish(state); });
    });
  } else {
    visit_merger(kind, type_of(op.storage), [&]<class Reducer>(Reducer reducer) TALLY_INLINED {
      set(reducer, [&](auto const& state) TALLY_INLINED -> Index {
        return kernels::word_of<Reducer>(state, op.value);
      });
    });
  }
}

/// All that bins.hpp wants of a Context.
struct Tables {
  static constexpr bool gpu = true;
  Word* scratch;
  int thread, threads;
  struct {
    Index* bins;
  } workspace;
};

TALLY_OUTLINE inline void bin(Registers<char*> const registers, Place code,
                              kernels::Footprint const footprint, Tables const context,
                              kernels::Table const* tables) {
  Bytecode const op = registers.code(code);
  kernels::Tile<1, false, packs, width, false> const tile{{}, 0, footprint};
  kernels::Table const table = tables[op.slot];
  kernels::Streak streak;
  TALLY_DO_NOT_UNROLL
  for (int p = 0; p < packs; ++p) {
    kernels::Tile<1, false, 1, width, false> const pack{{}, 0, {1, tile.width_of(p), 0}};
    auto const operand = [&]<class T>(T, int which) TALLY_INLINED {
      return Copy<T, 1>(registers.packs_at<T>(op.operands[which]) + p);
    };
    Pack<Index> keys;
    if (static_cast<Type>(op.kind) == Type::int32)
      pack.for_each([&, own = operand(std::int32_t{}, 0)](int, int k) { keys[k] = own(0, k); });
    else
      keys = registers.packs_at<Index>(op.operands[0])[p];
    auto const key = [&](int, int k) TALLY_INLINED { return keys[k]; };
    if (table.placement == kernels::Placement::team)
      kernels::add_counts(context, pack, table, key);
    else if (table.placement != kernels::Placement::thread)
      kernels::add_integers(context, pack, table, streak, key, operand(Index{}, 1));
    else if (op.storage == Storage::float32)
      kernels::add_weights(context, pack, table, key, operand(float{}, 1));
    else
      kernels::add_weights(context, pack, table, key, operand(double{}, 1));
  }
  kernels::flush(context, table, streak);
}

}  // namespace tally::engine::gpu
