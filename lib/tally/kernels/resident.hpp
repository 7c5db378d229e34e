#pragma once

// A loop that lives inside one kernel, with its state in registers from the first iteration to the
// last. Each of its passes is a *stage*: a Body over the same elements, of which each thread has
// the same few tiles throughout. So all that threads need of each other is their totals. Every
// thread gets all of those, in the order in which a sweep merges them, and runs every epilogue on
// its own copy of the scalars. The bits are therefore those of the passes launched one by one.
//
// Teams wait for each other (detail/mail.hpp), so the launch must guarantee that all are resident.

#include <tally/kernels/detail/mail.hpp>
#include <tally/kernels/sweep.hpp>

namespace tally::kernels {

/// `Loop` has a Body's form, the number of `tiles`, what a thread has `Held`, and three functions
/// that call `run(Stage{})` for their stages: `enter`, `iterate` and `leave`.
template <class Space, class Loop>
class Resident {
 public:
  using Team = TeamOf<Space>;

  Resident(Launch const& launch, typename Loop::Arguments const& arguments)
      : launch_(launch), arguments_(arguments) {}

  TALLY_INLINE void operator()(Team const& team) const {
    detail::assume_lanes<warp_lanes>();
    Moment const& moment = launch_.moment;
    Context<Team> context = enter_team<Loop>(team, launch_, *this);
    if (moment.repeat == 0 || (moment.stoppable && context.is_past_end())) return;
    Thread thread{context};
    detail::Walk<Loop, gpu, true>(context, team.league_rank()).list(thread.tiles);
    auto const run = [&]<class Stage>(std::type_identity<Stage>)
                         TALLY_INLINED { run_stage<Stage>(context, thread); };

    Loop::enter(run);
    TALLY_DO_NOT_UNROLL
    for (int repeat = 0; repeat < moment.repeat && thread.held.stop == 0; ++repeat) {
      Loop::iterate(run);
      if (context.leads()) context.stop(thread.held.stop);
      ++context.counter, ++context.turn;
    }
    Loop::leave(run);
  }

 private:
  static constexpr bool gpu = is_gpu<Space>;

  struct Thread {
    detail::Mail<Context<Team>> mail;
    typename Loop::Held held{};
    detail::Placed<ElementTile<Loop>> tiles[Loop::tiles]{};
  };

  template <class Stage>
  TALLY_INLINE void run_stage(Context<Team> const& context, Thread& thread) const {
    Stage stage(arguments_, context, thread.held);
    if (!stage.active()) return;
    stage.for_each_total([&]<class Reducer>(Reducer, int, auto* total)
                             TALLY_INLINED { *total = identity<Reducer>(); });
    TALLY_UNROLL
    for (int k = 0; k < Loop::tiles; ++k) {
      auto const& [tile, is_full] = thread.tiles[k];
      if (gpu && is_full) {
        if constexpr (gpu) stage.apply(tile.as_full(), k);
      } else if constexpr (!detail::has_only_full_tiles<Loop>) {
        if (tile.width_of(0) > 0) stage.apply(tile, k);
      }
    }
    if constexpr (Stage::words > 0 && gpu) thread.mail.template merge<Loop::threads>(stage);
    stage.finish(OutputTile<Loop>{{}, 0, {1, 1, 0}});
  }

  Launch launch_;
  typename Loop::Arguments arguments_;
};

}  // namespace tally::kernels
