#pragma once

// Passes totals between teams as *letters* in device memory. A letter is one word: half of a word
// of the totals, and a tag that says that it is there. So it needs no fence, no atomic and no
// barrier across teams, and takes one store and one load.

#include <tally/kernels/detail/merge.hpp>

namespace tally::kernels::detail {

/// Letter k of some words.
TALLY_INLINE Word letter(Word const* words, int k, unsigned tag) {
  return Word{tag} << 32 | static_cast<unsigned>(words[k / 2] >> (k % 2 * 32));
}

/// The word in two letters, once both have the tag.
TALLY_INLINE Word await(Word const volatile* letters, unsigned tag) {
  for (;;) {
    Word const low = letters[0], high = letters[1];
    if (low >> 32 == tag && high >> 32 == tag) return high << 32 | static_cast<unsigned>(low);
  }
}

/// Sends a sweep's `own` totals to its last team, and returns whether this is that team, which has
/// then `received` those of all. It alone waits, so the others need not be resident. The letters
/// are in the workspace's bins, which are left zero.
template <class Context>
TALLY_INLINE bool send_to_last(Context const& context, Word const* own, Word* received) {
  int const words = context.geometry.merging.words, team = context.team.league_rank();
  auto* const letters = reinterpret_cast<Word volatile*>(context.workspace.bins);
  context.team.team_barrier();
  if (team + 1 < context.team.league_size()) {
    TALLY_DO_NOT_UNROLL
    for (int k = context.thread; k < 2 * words; k += context.threads)
      letters[2 * team * words + k] = letter(own, k, 1);
    return false;
  }
  TALLY_DO_NOT_UNROLL
  for (int k = context.thread; k < (team + 1) * words; k += context.threads) {
    received[k] = k < team * words ? await(letters + 2 * k, 1) : own[k - team * words];
    letters[2 * k] = 0;
    letters[2 * k + 1] = 0;
  }
  context.team.team_barrier();
  return true;
}

/// Gives every thread of a resident loop the merge of all threads' totals. A team posts its totals
/// to each of a few mailboxes, tagged with the round, and waits until one of those has a letter
/// from every team. Rounds alternate between two sets of boxes: no team can post for the round
/// after next until all have read this one.
template <class Context>
class Mail {
 public:
  /// The workspace's partials are the mailboxes, and must be zero.
  TALLY_INLINE Mail(Context const& context) : context_(context) {}

  template <int Threads, class Stage>
  TALLY_INLINE void merge(Stage& stage) {
    constexpr int words = Stage::words, warps = Threads / warp_lanes;
    int const teams = context_.team.league_size();
    int const most = context_.geometry.merging.words;
    ++round_;
    Word* const staged = context_.scratch + (round_ & 1) * warps * most;
    stage.for_each_total([&]<class Reducer>(Reducer, int word, auto* total) TALLY_INLINED {
      reduce_over_lanes<Reducer, warp_lanes>(context_, *total);
      if (context_.lane == 0)
        write_state<Reducer>(staged + context_.team.team_rank() * words + word, *total);
    });
    context_.team.team_barrier();
    stage.for_each_total([&]<class Reducer>(Reducer, int word, auto* total) TALLY_INLINED {
      if (teams == 1) {
        *total = merge_series<Reducer>(staged + word, words, 0, 1, warps);
      } else if ((word & (warps - 1)) == context_.team.team_rank() &&
                 context_.lane < mailboxes(teams)) {
        post<Reducer>(box(context_.lane) + 2 * (context_.team.league_rank() * words + word),
                      merge_series<Reducer>(staged + word, words, 0, 1, warps));
      }
    });
    if (teams == 1) return;

    Word* const received = context_.scratch + 2 * warps * most;
    Word const volatile* const own = box(context_.team.league_rank() / teams_per_mailbox);
    TALLY_DO_NOT_UNROLL
    for (int k = context_.thread; k < teams * words; k += Threads)
      received[k] = await(own + 2 * k, round_);
    context_.team.team_barrier();
    stage.for_each_total([&]<class Reducer>(Reducer, int word, auto* total) TALLY_INLINED {
      bool const is_few = teams <= few_teams;
      *total = merge_series<Reducer>(received + word, words, is_few ? 0 : context_.lane,
                                     is_few ? 1 : warp_lanes, teams);
      if (!is_few) reduce_over_lanes<Reducer, warp_lanes>(context_, *total);
    });
  }

 private:
  TALLY_INLINE Word volatile* box(int which) const {
    int const teams = context_.team.league_size();
    return context_.workspace.partials + ((round_ & 1) * mailboxes(teams) + which) *
                                             mailbox_words(teams, context_.geometry.merging.words);
  }

  template <class Reducer>
  TALLY_INLINE void post(Word volatile* letters, typename Reducer::State const& state) const {
    Word words[words_of<Reducer>];
    write_state<Reducer>(words, state);
    TALLY_UNROLL
    for (int k = 0; k < 2 * words_of<Reducer>; ++k) letters[k] = letter(words, k, round_);
  }

  Context const& context_;
  unsigned round_ = 0;
};

}  // namespace tally::kernels::detail
