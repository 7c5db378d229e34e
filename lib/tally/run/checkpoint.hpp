#pragma once

// What a checkpoint holds of a run: whole arrays of the deck, so that it suits any number of ranks.
// Everything else is computed again.

#include <tally/io/results.hpp>
#include <tally/run/buffers.hpp>

namespace tally::run {

/// How far a run has got.
struct Milestone {
  graph::Scope stage = 0;                ///< The first that is not finished.
  std::vector<Index> iterations, stops;  ///< Of each loop.
};

io::Checkpoint make_checkpoint(plan::Plan const& plan, Buffers const& buffers,
                               ranks::Communicator const& communicator, Milestone const& milestone);

/// Throws InputError unless the checkpoint has all that the plan needs.
Milestone check_checkpoint(plan::Plan const& plan, io::Checkpoint const& checkpoint);

/// Fills the buffers of a loop: with what it left, or if it is not finished, with its state.
/// Returns whether it is finished.
bool restore_loop(plan::Plan const& plan, Buffers const& buffers, io::Checkpoint const& checkpoint,
                  graph::Scope scope);

/// The first stage that a checkpoint has not finished.
graph::Scope stage_of(io::Checkpoint const& checkpoint);

}  // namespace tally::run
