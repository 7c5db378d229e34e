#pragma once

// The sweep's Body that runs bytecode on a GPU, so that a deck can start with no compiler. Each
// instruction is dispatched once for a whole tile, which pays for the dispatch, and calls the same
// function of kernels/ that generated code would. One thread of a team computes the uniform values
// as the Body is made; `apply` then runs the elements' code, and `finish` the epilogue.

#include <tally/engine/backend.hpp>
#include <tally/engine/gpu_interpreter/dispatch.hpp>
#include <tally/kernels/queue.hpp>

namespace tally::engine::gpu {

template <bool Across>
class Interpreter {
 public:
  static constexpr int rank = max_rank, kept = -1, packs = gpu::packs, width = gpu::width;
  static constexpr int threads = kernels::gpu_interpreter_tiling.threads,
                       resident_teams = kernels::gpu_interpreter_tiling.teams_per_processor;
  static constexpr bool across = Across, specialises_full_tiles = false, spills = true;
  using Arguments = Script;
  using Context = kernels::Context<kernels::TeamOf<Space>>;

  TALLY_INLINE Interpreter(Script const& script, Context const& context)
      : script_(script),
        context_(context),
        registers_{reinterpret_cast<char*>(context.scratch + context.geometry.policy.body_scratch),
                   script.shared_bytes + context.thread * script.own_bytes} {
    int const image_words = script.starts[parts] / int{sizeof(Word)};
    auto const* const accesses = reinterpret_cast<Word const*>(script.operands.accesses);
    context.spread(script.shared_bytes / int{sizeof(Word)}, [&](Index k) {
      registers_.shared<Word>(0)[k] = k < image_words ? script.image[k] : accesses[k - image_words];
    });
    context.team.team_barrier();
    if (context.thread == 0) {
      run<Across, prologue>(context, script, registers_,
                            kernels::Tile<1, false, 1, 1, false>{{}, 0, {1, 1, 0}});
    }
    context.team.team_barrier();
  }

  TALLY_INLINE bool active() const { return registers_.holds(script_.guard); }

  template <class Tile>
  TALLY_INLINE void apply(Tile const& tile) const {
    run_part<elements>(tile);
  }

  template <class Outputs>
  TALLY_INLINE void finish(Outputs const& outputs) const {
    run_part<epilogue>(outputs);
  }

  template <class F>
  TALLY_INLINE void for_each_reducer(F&& f) const {
    for_each_in(totals, [&](Bytecode const like) TALLY_INLINED {
      visit_merger(static_cast<kernels::Reduction>(like.kind), type_of(like.storage),
                   [&](auto reducer) TALLY_INLINED { f(reducer, like.slot, like.value); });
    });
  }

  template <class F>
  TALLY_INLINE void for_each_total(F&& f) const {
    for_each_reducer([&]<class Reducer>(Reducer reducer, int word, int count) TALLY_INLINED {
      TALLY_DO_NOT_UNROLL
      for (; count > 0; --count, word += kernels::words_of<Reducer>)
        f(reducer, word, registers_.totals<Reducer, held<Across>>(word));
    });
  }

  template <class F>
  TALLY_INLINE void for_each_table(F&& f) const {
    for_each_in(tables, [&](Bytecode const& to) TALLY_INLINED {
      kernels::Streak flushed;
      f(script_.operands.tables[to.slot], flushed,
        registers_.holds(to.operands[0])
            ? kernels::row_of<Word>(registers_.access_of(to), registers_.row(to.row))
            : nullptr);
    });
  }

 private:
  template <class F>
  TALLY_INLINE void for_each_in(Part part, F const& f) const {
    TALLY_DO_NOT_UNROLL
    for (Place at = script_.starts[part]; at < script_.starts[part + 1]; at += sizeof(Bytecode))
      f(registers_.code(at));
  }

  template <Part Which, class Tile>
  TALLY_INLINE void run_part(Tile const& tile) const {
    if (!script_.is_on_chip) return run<Across, Which>(context_, script_, registers_, tile);
    auto const scratch = kernels::detail::shorten(registers_.scratch);
    run<Across, Which>(context_, script_,
                       Registers<std::decay_t<decltype(scratch)>>{scratch, registers_.own}, tile);
  }

  Script const& script_;
  Context const& context_;
  Registers<char*> registers_;
};

}  // namespace tally::engine::gpu
