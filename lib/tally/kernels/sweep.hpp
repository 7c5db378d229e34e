#pragma once

// The kernel of every pass: a sweep over an index space that stores arrays, reduces along any axes
// and fills bins, and finishes its reductions in the same launch.
//
// It is a `parallel_for` over a TeamPolicy. Each thread makes a Body (body.hpp), walks its tiles
// (detail/walk.hpp), and keeps its totals in registers meanwhile. With many outputs, such as the
// means of a tall matrix's rows, `run_alone` gives each to a few vector lanes, and merges their
// totals with a nested `parallel_reduce`. With few, `run_shared` goes on to merge threads through
// team scratch, and teams through the Workspace (detail/merge.hpp). Either way, the thread that
// ends up with an output's totals calls the body's `finish`, which stores the result: to a
// history's row, say.
//
// A Body may also work in patches (patch.hpp), with another walk and the same merges.
//
// A `parallel_reduce` over the league could not do this. It has one result, not one for each row,
// and a second launch would have to finish that and put it in its place.

#include <tally/kernels/bins.hpp>
#include <tally/kernels/body.hpp>
#include <tally/kernels/detail/mail.hpp>
#include <tally/kernels/detail/patch_walk.hpp>

namespace tally::kernels {

/// What a kernel does first. Its `closure` holds the launch.
template <class Body, class Team, class Closure>
TALLY_INLINE Context<Team> enter_team(Team const& team, Launch const& launch,
                                      Closure const& closure) {
  constexpr bool gpu = Context<Team>::gpu;
  Moment const& moment = launch.moment;
  Policy const& policy = launch.geometry.policy;
  int lane = 0;
  Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, policy.lanes), [&](int own) { lane = own; });
  int const level = Body::spills ? policy.scratch_level : gpu ? 0 : 1;
  void* const scratch = team.team_scratch(level).get_shmem_aligned(policy.scratch * sizeof(Word),
                                                                   scratch_alignment(gpu));
  detail::await_previous_kernel(closure);
  return {
      {launch.workspace, moment.counter + (moment.relative ? launch.workspace.clock->counter : 0),
       moment.turn, moment.depth},
      team,
      launch.geometry,
      static_cast<Word*>(scratch),
      lane,
      gpu ? team.team_rank() * policy.lanes + lane : 0,
      gpu ? policy.team_size * policy.lanes : 1};
}

template <class Space, class Body>
class Sweep {
 public:
  using Team = TeamOf<Space>;

  Sweep(Launch const& launch, typename Body::Arguments const& arguments)
      : launch_(launch), arguments_(arguments) {}

  TALLY_INLINE void operator()(Team const& team) const {
    Moment const& moment = launch_.moment;
    if constexpr (detail::is_whole<Body> || Body::across) detail::assume_lanes<warp_lanes>();
    Context<Team> context = enter_team<Body>(team, launch_, *this);
    Index const first = context.counter;
    TALLY_DO_NOT_UNROLL
    for (int repeat = 0; repeat < moment.repeat; ++repeat) {
      context.counter = first + Index{detail::settle(repeat)} * moment.iterations;
      context.turn = moment.turn + repeat;
      if (moment.stoppable && context.is_past_end()) return;
      Body body(arguments_, context);
      if (body.active()) run(context, body);
      if (moment.repeat > 1) team.team_barrier();
    }
  }

 private:
  static constexpr bool gpu = is_gpu<Space>;
  using Walk = std::conditional_t<is_in_patches<Body>, detail::PatchWalk<Body, Context<Team>>,
                                  detail::Walk<Body, gpu, true>>;
  /// Outputs that each thread holds totals for.
  static constexpr int held = Body::across ? Body::width : 1;

  TALLY_INLINE Division const& division() const { return launch_.geometry.division; }
  TALLY_INLINE Merging const& merging() const { return launch_.geometry.merging; }
  TALLY_INLINE Policy const& policy() const { return launch_.geometry.policy; }

  TALLY_INLINE bool posts() const {
    return gpu && !Body::across && Body::kept <= 0 && merging().posts;
  }

  TALLY_INLINE void run(Context<Team> const& context, Body& body) const {
    if constexpr (is_in_patches<Body> || (detail::is_whole<Body> && gpu)) {
      run_shared(context, body, Walk(context, context.team.league_rank()));
    } else {
      auto const jobs = detail::share<gpu>(division().jobs, context.team.league_rank(),
                                           context.team.league_size());
      if constexpr (!detail::never_shares<Body>) {
        if (detail::always_shares<Body> || division().shared) {
          detail::assume_lanes<warp_lanes>();
          for (Index job = jobs.first; job < jobs.end; job += jobs.stride) {
            run_shared(context, body, Walk(context, job));
            context.team.team_barrier();  // The next job reuses the scratch.
          }
          return;
        }
      }
      if constexpr (!detail::is_whole<Body> && !detail::always_shares<Body>) {
        TALLY_DO_NOT_UNROLL
        for (Index job = jobs.first; job < jobs.end; job += jobs.stride)
          run_alone(context, body, {context, job});
      }
    }
  }

  TALLY_INLINE static void reset_totals(Body& body) {
    body.for_each_total([&]<class Reducer>(Reducer, int, auto* totals) TALLY_INLINED {
      TALLY_UNROLL
      for (int k = 0; k < held; ++k) totals[k] = identity<Reducer>();
    });
  }

  TALLY_INLINE void run_alone(Context<Team> const& context, Body& body,
                              detail::Walk<Body, gpu, false> const& walk) const {
    if (!walk.has_unit()) return;
    reset_totals(body);
    walk.visit(body);
    if constexpr (gpu && !Body::across) {
      if (policy().lanes > 1) {
        body.for_each_total([&]<class Reducer>(Reducer, int, auto* totals) TALLY_INLINED {
          detail::reduce_over_some_lanes<Reducer>(context, totals[0]);
        });
      }
    }
    if (Body::across || context.lane == 0) body.finish(walk.outputs());
  }

  TALLY_INLINE void run_shared(Context<Team> const& context, Body& body, Walk const& walk) const {
    reset_totals(body);
    if (has_tables(body)) {
      body.for_each_table([&](Table const& table, Streak&, Word*)
                              TALLY_INLINED { detail::clear_table(context, table); });
      context.team.team_barrier();
    }
    if (walk.has_unit()) walk.visit(body);
    if (!merging().closes || !merge_shared(context, body, walk)) return;
    if (Body::across ? walk.below == 0 && walk.has_unit() : context.thread == 0)
      body.finish(walk.outputs());
  }

  TALLY_INLINE static bool has_tables(Body& body) {
    bool any = false;
    body.for_each_table([&](Table const&, Streak&, Word*) { any = true; });
    return any;
  }

  /// Returns whether this team is the one that ends up with the block's totals.
  TALLY_INLINE bool merge_shared(Context<Team> const& context, Body& body, Walk const& walk) const {
    Word* const records =
        launch_.workspace.partials + walk.block * division().splits * merging().record;
    Word* const own = records + walk.split * merging().record;
    // A single output's totals end in scratch, which spares the epilogue a trip to device memory.
    Word* const merged =
        Body::across ? records : context.scratch + policy().team_size * merging().words;

    body.for_each_table([&](Table const& table, Streak& streak, Word*)
                            TALLY_INLINED { flush(context, table, streak); });
    merge_threads(context, body, walk, division().splits == 1 || posts() ? merged : own);
    body.for_each_table([&](Table const& table, Streak&, Word*)
                            TALLY_INLINED { detail::publish_table(context, table, own); });
    if (!(posts() ? merge_posted(context, body, merged)
                  : merge_teams(context, body, walk, records, merged)))
      return false;
    context.team.team_barrier();

    body.for_each_table([&](Table const& table, Streak&, Word* destination) TALLY_INLINED {
      detail::deliver_table(context, table, records, destination);
    });
    Word const* const first = merged + (Body::across ? walk.beside * held * merging().words : 0);
    body.for_each_total([&]<class Reducer>(Reducer, int word, auto* totals) TALLY_INLINED {
      TALLY_UNROLL
      for (int k = 0; k < held; ++k)
        totals[k] = detail::read_state<Reducer>(first + k * merging().words + word);
    });
    if constexpr (is_in_patches<Body> && Body::across) merge_columns(context, body, merged);
    return true;
  }

  /// Beside its columns' totals, a sweep in patches may have some of the whole. So far those have
  /// been merged as the first column of each cell.
  TALLY_INLINE void merge_columns(Context<Team> const& context, Body& body, Word* merged) const {
    body.for_each_whole_total([&]<class Reducer>(Reducer, int word, auto* totals) TALLY_INLINED {
      detail::fold<Reducer>(context, {merged + word, 0}, {context.scratch + word, 0}, 1,
                            division().group, held * merging().words);
      context.team.team_barrier();
      TALLY_UNROLL
      for (int k = 0; k < held; ++k)
        totals[k] = detail::read_state<Reducer>(context.scratch + word);
    });
  }

  TALLY_INLINE void merge_threads(Context<Team> const& context, Body& body, Walk const& walk,
                                  Word* to) const {
    Word* const staging = context.scratch;
    if constexpr (Body::across) {
      body.for_each_total([&]<class Reducer>(Reducer, int word, auto* totals) TALLY_INLINED {
        constexpr int words = words_of<Reducer>;
        TALLY_UNROLL
        for (int k = 0; k < held; ++k) {
          detail::write_state<Reducer>(staging + (context.thread * held + k) * words, totals[k]);
        }
        context.team.team_barrier();
        int const outputs = division().group * held;
        detail::fold<Reducer>(context, {staging, words}, {to + word, merging().words}, outputs,
                              walk.groups, outputs * words);
        context.team.team_barrier();
      });
    } else {
      body.for_each_total([&]<class Reducer>(Reducer, int word, auto* totals) TALLY_INLINED {
        if constexpr (gpu) detail::reduce_over_lanes<Reducer, warp_lanes>(context, totals[0]);
        if (context.lane != 0) return;
        detail::write_state<Reducer>(staging + context.team.team_rank() * merging().words + word,
                                     totals[0]);
      });
      context.team.team_barrier();
      body.for_each_reducer([&]<class Reducer>(Reducer, int word, int count) TALLY_INLINED {
        detail::fold_few<Reducer>(context, {staging + word, words_of<Reducer>},
                                  {to + word, words_of<Reducer>}, count, policy().team_size,
                                  merging().words);
      });
    }
  }

  /// It has the same order as `merge_teams`, and takes two trips to memory fewer.
  TALLY_INLINE bool merge_posted(Context<Team> const& context, Body& body, Word* merged) const {
    Word* const received = merged + merging().words;
    if (!detail::send_to_last(context, merged, received)) return false;
    body.for_each_reducer([&]<class Reducer>(Reducer, int word, int like) TALLY_INLINED {
      detail::fold<Reducer, detail::few_teams>(context, {received + word, words_of<Reducer>},
                                               {merged + word, words_of<Reducer>}, like,
                                               division().splits, merging().words);
    });
    return true;
  }

  /// Climbs a tree in which the last team to finish at each node merges that node's records.
  TALLY_INLINE bool merge_teams(Context<Team> const& context, Body& body, Walk const& walk,
                                Word* records, Word* merged) const {
    int const shift = merging().fan_shift;
    unsigned* tickets =
        launch_.workspace.tickets + walk.block * tickets_per_block(launch_.geometry);
    auto stride = static_cast<int>(merging().record);
    TALLY_DO_NOT_UNROLL
    for (int index = walk.split, count = division().splits; count > 1;) {
      index >>= shift;
      int const terms = detail::at_most(count - (index << shift), 1 << shift);
      if (!detail::arrives_last(context, tickets + index, terms)) return false;
      count = ((count - 1) >> shift) + 1;
      tickets += count;

      Word* const from = records + (index << shift) * stride;
      Word* const to = count == 1 ? merged : from;
      body.for_each_reducer([&]<class Reducer>(Reducer, int word, int like) TALLY_INLINED {
        int const apart = Body::across ? merging().words : words_of<Reducer>;
        for (int k = 0; k < (Body::across ? like : 1); ++k, word += words_of<Reducer>) {
          detail::fold<Reducer, Body::across ? warp_lanes : detail::few_teams>(
              context, {from + word, apart}, {to + word, apart},
              Body::across ? division().group * held : like, terms, stride);
        }
      });
      body.for_each_table([&](Table const& table, Streak&, Word*) TALLY_INLINED {
        if (table.placement != Placement::thread) return;
        detail::States const bins{from + table.global, 1};
        detail::fold_few<Sum<double>>(context, bins, bins, static_cast<int>(table.length), terms,
                                      stride);
      });
      if (count > 1) stride <<= shift;
    }
    return true;
  }

  Launch launch_;
  typename Body::Arguments arguments_;
};

}  // namespace tally::kernels
