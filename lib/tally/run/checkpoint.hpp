#pragma once

// What a checkpoint holds of a run at the start of a block: the states of the loops around that
// block, and what the loops before it in each of those regions have left. They are whole arrays of
// the deck, so that it suits any number of ranks. A resumed run computes everything else again.

#include <tally/io/results.hpp>
#include <tally/run/site.hpp>

namespace tally::run {

/// Of the checkpoint of a run on trial (compile::Trial): each loop's iterations in its ended runs.
inline constexpr char const* trial_attribute = "trial";

/// How far a run has got.
struct Milestone {
  graph::Block block = 0;                ///< The next to run.
  std::vector<Index> iterations, stops;  ///< Of each loop.
};

io::Checkpoint make_checkpoint(Site& site, Milestone const& milestone);

/// Throws InputError unless the checkpoint has all that the plan needs, and gives the device its
/// counts of rows.
Milestone open_checkpoint(Site const& site, io::Checkpoint const& checkpoint);

/// Fills the buffers of a loop: with what it left, or if it holds `block`, with its state.
void restore_loop(Site const& site, io::Checkpoint const& checkpoint, plan::Loop const& loop,
                  graph::Block block);

}  // namespace tally::run
