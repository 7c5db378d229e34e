#pragma once

// The sweep's Body that runs bytecode on a GPU, so that a deck can start with no compiler. Each instruction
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

namespace tally::engine {

template <bool Across>
class Interpreter {
 public:
  static constexpr kernels::Tiling usual = kernels::gpu_machine.usual;
  static constexpr int rank = max_rank, kept = -1, packs = usual.packs, width = usual.width;
  static constexpr int threads = halve_teams(usual).threads,
                       resident_teams = most_threads / threads;
  static constexpr bool across = Across, specialises_full_tiles = false, spills = true;
  using Arguments = Script;
  using Context = kernels::Context<kernels::TeamOf<Space>>;
  using Tile = kernels::Tile<rank, Across, packs, width, false>;

  TALLY_INLINE Interpreter(Script const& script, Context const& context)
      : script_(script),
        context_(context),
        scratch_(context.scratch + context.geometry.policy.body_scratch),
        registers_(scratch_, context.thread, context.threads) {
    // The arrays that stream through the cache would keep pushing the code out of it.
    int const code_words = script.end * sizeof(Bytecode) / sizeof(kernels::Word);
    context.spread(script.words, [&](Index k) {
      scratch_[script.home + k] =
          k < code_words
              ? reinterpret_cast<kernels::Word const*>(script.code)[k]
              : reinterpret_cast<kernels::Word const*>(script.operands.accesses)[k - code_words];
    });
    context.team.team_barrier();
    if (context.thread == 0) Interpreter(*this).run(0, script.elements, Tile{{}, 0, {1, width, 0}});
    context.team.team_barrier();
  }

  TALLY_INLINE bool active() const { return holds(script_.guard); }

  /// A call spills registers, so the commonest instructions need none.
  TALLY_INLINE void apply(Tile const& tile) const {
    for (int k = script_.elements; k < script_.epilogue; ++k) {
      if (!script_.is_on_chip || !try_inline(k, tile)) Interpreter(*this).run(k, k + 1, Tile(tile));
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

  TALLY_INLINE Bytecode const& code_at(int k) const {
    return reinterpret_cast<Bytecode const*>(scratch_ + script_.home)[k];
  }
  TALLY_INLINE kernels::Access const& access_of(Bytecode const& op) const {
    return reinterpret_cast<kernels::Access const*>(&code_at(script_.end))[op.slot];
  }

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
      Bytecode const& op = code_at(k);
      if (holds(op.guard)) execute(op, tile);
    }
  }

  TALLY_INLINE bool try_inline(int k, Tile const& tile) const {
    kernels::detail::assume_on_chip(scratch_);
    Bytecode const op = code_at(k);
    if (!holds(op.guard)) return true;
    if (op.code == Code::apply) {
      if (!(op.storage == Storage::float32
                ? registers_.template try_arithmetic<float>(op)
                : op.storage == Storage::float64 && registers_.template try_arithmetic<double>(op)))
        registers_.apply(op, packs);
      return true;
    }
    if (op.code == Code::position) {
      count(op, tile);
      return true;
    }
    if (op.code == Code::accumulate) {
      bool const is_sum = static_cast<kernels::Reduction>(op.kind) == kernels::Reduction::sum;
      if (!is_sum || (op.storage != Storage::float32 && op.storage != Storage::float64)) return false;
      op.storage == Storage::float32 ? add_floats<float>(op, tile) : add_floats<double>(op, tile);
      return true;
    }
    if (op.code != Code::load && op.code != Code::store) return false;
    bool const is_wide = op.storage == Storage::float64 || op.storage == Storage::int64;
    if (!is_wide && op.storage != Storage::float32 && op.storage != Storage::int32) return false;
    return is_wide ? try_move<double>(op, tile) : try_move<float>(op, tile);
  }

  template <class T>
  TALLY_INLINE void add_floats(Bytecode const& op, Tile const& tile) const {
    auto* const totals = registers_.template totals<kernels::Sum<T>>(op.slot);
    auto const terms = registers_.template read<T>(op.operands[0]);
    if (op.operands[1] == plan::none) {
      kernels::accumulate<kernels::Sum<T>>(tile, totals, terms);
    } else {
      kernels::accumulate<kernels::Sum<T>>(tile, totals, terms,
                                           registers_.template refer<T>(op.operands[1]));
    }
  }

  /// `T` is a type of the elements' size.
  template <class T>
  TALLY_INLINE bool try_move(Bytecode const& op, Tile const& tile) const {
    using kernels::Stride;
    kernels::Access const access = access_of(op);
    Index const inner = access.strides[max_rank - 1], from = row(op.row);
    if (op.code == Code::store) {
      if (inner == 1)
        kernels::store<T, Stride::unit>(tile, access, from, registers_.template read<T>(op.operands[0]));
      return inner == 1;
    }
    if (op.kind != 0 && !kernels::detail::lies_inside<Stride::any>(tile, access)) return false;
    registers_.template produce<T>(op.result, [&](auto& values) TALLY_INLINED {
      if (inner != 1) return kernels::load<T, Stride::any>(tile, access, from, values);
      kernels::load<T, Stride::unit>(tile, access, from, values);
      // A thread has one load in flight at a time, so it asks early for one of the next wave's.
      Index const next = tile.first(access, 1) + script_.wave;
      if (next >= access.size) return;
      TALLY_UNROLL
      for (int p = 0; p < packs; ++p) {
        kernels::detail::prefetch(reinterpret_cast<std::uintptr_t>(
            kernels::row_of<T>(access, from) + next + p * tile.pack_stride(access, 1)));
      }
    });
    return true;
  }

  TALLY_INLINE void count(Bytecode const& op, Tile const& tile) const {
    kernels::Access const access = access_of(op);
    registers_.template fill<Index>(op.result, tile.footprint.packs, [&](int p, int k) TALLY_INLINED {
      return kernels::position(tile, access, p, k);
    });
  }

  /// Each family is a function of its own, or nvcc would take many minutes.
  TALLY_INLINE void execute(Bytecode const& op, Tile const& tile) const {
    switch (op.code) {
      case Code::apply: return registers_.apply(op, tile.footprint.packs);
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
      case Code::position: return count(op, tile);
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
      registers_.template fill<T>(op.result, tile.footprint.packs, [&](int, int) { return from_bits<T>(bits); });
    });
  }

  TALLY_OUTLINE void read(Bytecode const& op, Tile const& tile) const {
    kernels::Access const access = access_of(op);
    Index const from = row(op.row);
    bool const plain =
        op.code == Code::load && access.strides[max_rank - 1] == 1 &&
        (op.kind == 0 || kernels::detail::lies_inside<kernels::Stride::unit>(tile, access));
    visit(op.storage, [&]<class Stored>(Stored) TALLY_INLINED {
      using T = kernels::Widened<Stored>;
      if (plain) {
        registers_.template produce<T>(op.result, [&](auto& values) TALLY_INLINED {
          kernels::load<Stored, kernels::Stride::unit>(tile, access, from, values);
        });
      } else {
        registers_.template fill<T>(op.result, tile.footprint.packs, [&](int p, int k) TALLY_INLINED {
          Index const index = op.code == Code::load
                                  ? kernels::position(tile, access, p, k)
                                  : registers_.template pack<Index>(op.operands[0], p)[k];
          return kernels::gather<Stored>(access, from, index);
        });
      }
    });
  }

  TALLY_OUTLINE void write(Bytecode const& op, Tile const& tile) const {
    kernels::Access const access = access_of(op);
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
    kernels::Access const& access = access_of(op);
    registers_.template produce<T>(op.result, [&](auto& values) TALLY_INLINED {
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

  /// A pack at a time, in little code.
  template <class Reducer>
  TALLY_INLINE void add_terms(Bytecode const& op, Tile const& tile) const {
    using T = typename Reducer::Term;
    auto* const totals = registers_.template totals<Reducer>(op.slot);
    auto const add = [&](auto const&... terms) TALLY_INLINED {
      TALLY_DO_NOT_UNROLL
      for (int p = 0; p < packs; ++p) {
        kernels::Tile<1, Across, 1, width, false> const pack{{}, 0, {1, tile.width_of(p), 0}};
        kernels::accumulate<Reducer>(pack, totals, terms.from_pack(p)...);
      }
    };
    auto const terms = registers_.template refer<T>(op.operands[0]);
    if constexpr (std::is_same_v<Reducer, kernels::Deviations>) {
      add(terms, registers_.template refer<bool>(op.operands[1]));
    } else if constexpr (!Reducer::vectorises) {
      add(terms, registers_.template refer<Index>(op.operands[1]));
    } else if constexpr (ops::is_real<T> && std::is_same_v<Reducer, kernels::Sum<T>>) {
      add_floats<T>(op, tile);
    } else {
      add(terms);
    }
  }

  TALLY_INLINE void finish_total(Bytecode const& op, Tile const& tile) const {
    visit_reducer(static_cast<kernels::Reduction>(op.kind), type_of(op.storage),
                  [&]<class Reducer>(Reducer) TALLY_INLINED {
                    auto const* const totals = registers_.template totals<Reducer>(op.slot);
                    registers_.template fill<decltype(Reducer::finish(*totals))>(
                        op.result, tile.footprint.packs, [&](int, int k) TALLY_INLINED {
                          return Reducer::finish(totals[Across ? k : 0]);
                        });
                  });
  }

  TALLY_INLINE void read_total_word(Bytecode const& op, Tile const& tile) const {
    visit_merger(static_cast<kernels::Reduction>(op.kind), type_of(op.storage),
                 [&]<class Reducer>(Reducer) TALLY_INLINED {
                   auto const* const totals = registers_.template totals<Reducer>(op.slot);
                   registers_.template fill<Index>(op.result, tile.footprint.packs, [&](int, int k) TALLY_INLINED {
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
  kernels::Word* scratch_;
  Registers<Tile> registers_;
};

}  // namespace tally::engine
