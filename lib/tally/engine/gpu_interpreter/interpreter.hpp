#pragma once

// The sweep's Body that runs bytecode, so that a deck can start with no compiler. Each instruction
// is dispatched once for a whole tile, which pays for the dispatch, and calls the same function of
// kernels/ that generated code would. Its registers lie in team scratch, since a GPU cannot index
// its own. One thread of a team computes the uniform values as the Body is made; `apply` then runs
// the elements' code, and `finish` the epilogue.

#include <tally/engine/backend.hpp>
#include <tally/engine/gpu_interpreter/bytecode.hpp>
#include <tally/engine/gpu_interpreter/registers.hpp>
#include <tally/kernels/queue.hpp>
#include <tally/kernels/random.hpp>
#include <tally/kernels/tuning.hpp>

/// The interpreter is built for any processor. On x86-64 a function with this mark has a second
/// copy for AVX2, which the loader picks where it can. AVX2 has no FMA, so both give the same bits.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__AVX2__) && !defined(__clang__) && \
    !defined(__CUDACC__)
#define TALLY_WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define TALLY_WIDEST_VECTORS
#endif

namespace tally::engine {

template <bool Across>
class Interpreter {
 public:
  static constexpr bool gpu = kernels::is_gpu<Space>;
  static constexpr kernels::Tiling usual = kernels::machine_of<gpu>.usual;
  static constexpr int rank = max_rank, kept = -1, packs = usual.packs, width = usual.width;
  static constexpr int threads = halve_teams(kernels::gpu_machine.usual).threads,
                       resident_teams = 4;
  static constexpr bool across = Across, specialises_full_tiles = false, spills = true;
  using Arguments = Script;
  using Context = kernels::Context<kernels::TeamOf<Space>>;
  using Tile = kernels::Tile<rank, Across, packs, width, false>;

  TALLY_INLINE Interpreter(Script const& script, Context const& context)
      : script_(script),
        context_(context),
        registers_(context.scratch + context.geometry.policy.body_scratch, context.thread,
                   context.threads) {
    if (context.thread == 0) Interpreter(*this).run(0, script.elements, Tile{{}, 0, {1, width, 0}});
    context.team.team_barrier();
  }

  TALLY_INLINE bool active() const { return holds(script_.guard); }

  TALLY_INLINE void apply(Tile const& tile) const {
    if constexpr (!gpu) {
      run_elements_in_vectors(tile);
    } else {
      run_elements(tile);
    }
  }

  template <class Outputs>
  TALLY_INLINE void finish(Outputs const& outputs) const {
    Tile tile{{}, 0, outputs.footprint};
    for (int axis = 0; axis < rank; ++axis) tile.at[axis] = outputs.at[axis];
    Interpreter(*this).run(script_.epilogue, script_.end, tile);
  }

  template <class F>
  TALLY_INLINE void for_each_reducer(F&& f) const {
    for (int k = 0; k < script_.total_runs; ++k) {
      TotalRun const like = script_.totals[k];
      visit_merger(like.reducer, like.type,
                   [&](auto reducer) TALLY_INLINED { f(reducer, like.word, like.count); });
    }
  }

  template <class F>
  TALLY_INLINE void for_each_total(F&& f) const {
    for_each_reducer([&]<class Reducer>(Reducer reducer, int word, int count) TALLY_INLINED {
      for (; count > 0; --count, word += kernels::words_of<Reducer>)
        f(reducer, word, registers_.template totals<Reducer>(word));
    });
  }

  template <class F>
  TALLY_INLINE void for_each_table(F&& f) const {
    for (int k = 0; k < script_.tables; ++k) {
      Delivery const to = script_.deliveries[k];
      kernels::Streak flushed;
      f(script_.operands.tables[k], flushed,
        holds(to.guard)
            ? kernels::row_of<kernels::Word>(script_.operands.accesses[to.access], row(to.row))
            : nullptr);
    }
  }

 private:
  using Code = plan::Code;

  TALLY_INLINE bool holds(Place guard) const {
    return guard == plan::none || registers_.template first<bool>(guard);
  }
  TALLY_INLINE Index row(Place place) const {
    return place == plan::none ? 0 : registers_.template first<Index>(place);
  }

  /// Out of line, so that there is one copy of every instruction. It is called on copies, so that
  /// the originals can stay in registers.
  TALLY_OUTLINE void run(int first, int end, Tile const& tile) const {
    for (int k = first; k < end; ++k) {
      Bytecode const& op = script_.code[k];
      if (holds(op.guard)) execute(op, tile);
    }
  }

  /// A call spills a GPU's registers, and takes a CPU as long as a tile's arithmetic, so the
  /// commonest instructions need none.
  TALLY_INLINE void run_elements(Tile const& tile) const {
    bool const full = tile.is_full();
    for (int k = script_.elements; k < script_.epilogue; ++k) {
      Bytecode const op = script_.code[k];
      bool const done =
          full && op.guard == plan::none &&
          (op.storage == Storage::float32
               ? try_inline<float>(op, tile.as_full())
               : op.storage == Storage::float64 && try_inline<double>(op, tile.as_full()));
      if (done) continue;
      if constexpr (gpu)
        Interpreter(*this).run(k, k + 1, Tile(tile));
      else
        run(k, k + 1, tile);
    }
  }

  TALLY_OUTLINE TALLY_WIDEST_VECTORS void run_elements_in_vectors(Tile const& tile) const {
    run_elements(tile);
  }

  template <class T, class FullTile>
  TALLY_INLINE bool try_inline(Bytecode const& op, FullTile const& tile) const {
    if (op.code == Code::apply) return registers_.template try_arithmetic<T>(op);
    if (op.code == Code::accumulate) {
      if (static_cast<kernels::Reduction>(op.kind) != kernels::Reduction::sum) return false;
      add_terms<kernels::Sum<T>>(op, tile);
      return true;
    }
    if ((op.code != Code::load && op.code != Code::store) || op.kind != 0) return false;
    kernels::Access const& access = script_.operands.accesses[op.slot];
    if (access.strides[max_rank - 1] != 1) return false;
    if (op.code == Code::store)
      registers_.template store_full<T>(op.operands[0], tile, access, row(op.row));
    else
      registers_.template load_full<T>(op.result, tile, access, row(op.row));
    return true;
  }

  /// Each family is a function of its own, or nvcc would take many minutes.
  TALLY_INLINE void execute(Bytecode const& op, Tile const& tile) const {
    switch (op.code) {
      case Code::apply: return registers_.apply(op, tile.footprint);
      case Code::accumulate: return accumulate(op, tile);
      case Code::load:
      case Code::gather: return read(op, tile);
      case Code::store: return write(op, tile);
      default: return execute_rarely(op, tile);
    }
  }

  TALLY_OUTLINE void execute_rarely(Bytecode const& op, Tile const& tile) const {
    switch (op.code) {
      case Code::bin: return bin(op, tile);
      case Code::uniform:
      case Code::normal:
        return op.storage == Storage::float32 ? draw<float>(op, tile) : draw<double>(op, tile);
      case Code::total: return finish_total(op, tile);
      case Code::total_word: return read_total_word(op, tile);
      case Code::position:
        return registers_.template fill<Index>(op.result, tile, [&](int p, int k) TALLY_INLINED {
          return kernels::position(tile, script_.operands.accesses[op.slot], p, k);
        });
      case Code::stop:
        return context_.stop(registers_.template first<std::int32_t>(op.operands[0]));
      case Code::fail:
        return context_.fail(registers_.template first<bool>(op.operands[0]), op.slot);
      default: return set(op, tile);
    }
  }

  TALLY_INLINE void set(Bytecode const& op, Tile const& tile) const {
    kernels::Word const bits = op.code == Code::counter ? context_.counter
                               : op.code == Code::turn  ? context_.turn
                                                        : op.value;
    visit(type_of(op.storage), [&]<class T>(T) TALLY_INLINED {
      registers_.template fill<T>(op.result, tile, [&](int, int) { return from_bits<T>(bits); });
    });
  }

  TALLY_OUTLINE void read(Bytecode const& op, Tile const& tile) const {
    kernels::Access const access = script_.operands.accesses[op.slot];
    Index const from = row(op.row);
    bool const plain =
        op.code == Code::load && access.strides[max_rank - 1] == 1 &&
        (op.kind == 0 || kernels::detail::lies_inside<kernels::Stride::unit>(tile, access));
    visit(op.storage, [&]<class Stored>(Stored) TALLY_INLINED {
      using T = kernels::Widened<Stored>;
      if (plain) {
        registers_.template produce<T>(op.result, tile, [&](auto& values) TALLY_INLINED {
          kernels::load<Stored, kernels::Stride::unit>(tile, access, from, values);
        });
      } else {
        registers_.template fill<T>(op.result, tile, [&](int p, int k) TALLY_INLINED {
          Index const index = op.code == Code::load
                                  ? kernels::position(tile, access, p, k)
                                  : registers_.template pack<Index>(op.operands[0], p)[k];
          return kernels::gather<Stored>(access, from, index);
        });
      }
    });
  }

  TALLY_OUTLINE void write(Bytecode const& op, Tile const& tile) const {
    kernels::Access const access = script_.operands.accesses[op.slot];
    visit(type_of(op.storage), [&]<class T>(T) TALLY_INLINED {
      if (access.strides[max_rank - 1] == 1) {
        kernels::store<T, kernels::Stride::unit>(tile, access, row(op.row),
                                                 registers_.template read<T>(op.operands[0]));
        return;
      }
      T* const to = kernels::row_of<T>(access, row(op.row));
      TALLY_DO_NOT_UNROLL
      for (int p = 0; p < tile.footprint.packs; ++p) {
        tile.for_pack(p, [&](int, int k) TALLY_INLINED {
          to[kernels::position(tile, access, p, k)] =
              registers_.template pack<T>(op.operands[0], p)[k];
        });
      }
    });
  }

  template <class T>
  TALLY_INLINE void draw(Bytecode const& op, Tile const& tile) const {
    kernels::Stream const stream{row(op.operands[0]), row(op.operands[1]),
                                 static_cast<int>(op.value)};
    kernels::Access const& access = script_.operands.accesses[op.slot];
    registers_.template produce<T>(op.result, tile, [&](auto& values) TALLY_INLINED {
      if (op.code == Code::normal)
        kernels::draw<T, true>(tile, access, stream, values);
      else
        kernels::draw<T, false>(tile, access, stream, values);
    });
  }

  TALLY_OUTLINE void accumulate(Bytecode const& op, Tile const& tile) const {
    visit_reducer(static_cast<kernels::Reduction>(op.kind), type_of(op.storage),
                  [&]<class Reducer>(Reducer) TALLY_INLINED { add_terms<Reducer>(op, tile); });
  }

  template <class Reducer, class AnyTile>
  TALLY_INLINE void add_terms(Bytecode const& op, AnyTile const& tile) const {
    using T = typename Reducer::Term;
    auto* const totals = registers_.template totals<Reducer>(op.slot);
    auto const add = [&](auto const&... terms) TALLY_INLINED {
      if constexpr (AnyTile::full) {
        kernels::accumulate_inline<Reducer>(tile, totals, terms...);
      } else if constexpr (!Tile::unrolled) {
        kernels::accumulate<Reducer>(tile, totals, terms...);
      } else {
        TALLY_DO_NOT_UNROLL
        for (int p = 0; p < packs; ++p) {
          kernels::Tile<1, Across, 1, width, false> const pack{{}, 0, {1, tile.width_of(p), 0}};
          kernels::accumulate<Reducer>(pack, totals, terms.from_pack(p)...);
        }
      }
    };
    auto const operand = [&]<class U>(U, int k) TALLY_INLINED {
      if constexpr (AnyTile::full && sizeof(U) == 4)
        return registers_.template read<U>(op.operands[k]);
      else
        return registers_.template refer<U>(op.operands[k]);
    };
    auto const terms = operand(T{}, 0);
    if constexpr (std::is_same_v<Reducer, kernels::Deviations>) {
      add(terms, operand(bool{}, 1));
    } else if constexpr (!Reducer::vectorises) {
      add(terms, operand(Index{}, 1));
    } else if constexpr (ops::is_real<T> && std::is_same_v<Reducer, kernels::Sum<T>>) {
      if (op.operands[1] == plan::none)
        add(terms);
      else if (AnyTile::full && op.operands[1] == op.operands[0])
        add(terms, terms);
      else
        add(terms, operand(T{}, 1));
    } else {
      add(terms);
    }
  }

  TALLY_INLINE void finish_total(Bytecode const& op, Tile const& tile) const {
    visit_reducer(static_cast<kernels::Reduction>(op.kind), type_of(op.storage),
                  [&]<class Reducer>(Reducer) TALLY_INLINED {
                    auto const* const totals = registers_.template totals<Reducer>(op.slot);
                    registers_.template fill<decltype(Reducer::finish(*totals))>(
                        op.result, tile, [&](int, int k) TALLY_INLINED {
                          return Reducer::finish(totals[Across ? k : 0]);
                        });
                  });
  }

  TALLY_INLINE void read_total_word(Bytecode const& op, Tile const& tile) const {
    visit_merger(static_cast<kernels::Reduction>(op.kind), type_of(op.storage),
                 [&]<class Reducer>(Reducer) TALLY_INLINED {
                   auto const* const totals = registers_.template totals<Reducer>(op.slot);
                   registers_.template fill<Index>(op.result, tile, [&](int, int k) TALLY_INLINED {
                     return kernels::word_of<Reducer>(totals[Across ? k : 0],
                                                      static_cast<int>(op.value));
                   });
                 });
  }

  TALLY_INLINE void bin(Bytecode const& op, Tile const& tile) const {
    if constexpr (!Across) {
      kernels::Table const table = script_.operands.tables[op.slot];
      auto const key = [&](int p, int k) TALLY_INLINED -> Index {
        if (op.key == Type::int32)
          return registers_.template pack<std::int32_t>(op.operands[0], p)[k];
        return registers_.template pack<Index>(op.operands[0], p)[k];
      };
      if (table.placement == kernels::Placement::team) {
        kernels::add_counts(context_, tile, table, key);
      } else if (table.placement != kernels::Placement::thread) {
        kernels::Streak streak;
        kernels::add_integers(context_, tile, table, streak, key,
                              registers_.template read<Index>(op.operands[1]));
        kernels::flush(context_, table, streak);
      } else if (op.storage == Storage::float32) {
        kernels::add_weights(context_, tile, table, key,
                             registers_.template read<float>(op.operands[1]));
      } else {
        kernels::add_weights(context_, tile, table, key,
                             registers_.template read<double>(op.operands[1]));
      }
    }
  }

  Script const& script_;
  Context const& context_;
  Registers<Tile> registers_;
};

}  // namespace tally::engine
