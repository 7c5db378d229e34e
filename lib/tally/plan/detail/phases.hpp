#pragma once

// The planner's phases, in order. Each returns whether it found anything to do.

#include <tally/plan/detail/passes/make_passes.hpp>

namespace tally::plan::detail {

/// A plan in the making, with what is needed to make a block's passes again.
struct Draft {
  Plan plan;
  Homes homes;
  std::vector<std::vector<Sink>> sinks;  ///< By block.
};

bool update_parts(Draft& draft);
/// Puts sums that ignore the order of their terms in place of float sums and variances.
bool make_reproducible(Draft& draft);
/// Leaves only what kernels can do: calls on plain buffers, and tables of bins that have a place.
bool legalise(Draft& draft);
bool share_across_edge(Draft& draft);
bool pad_reductions(Draft& draft);
bool contract_products(Draft& draft);
/// Turns the program into one rank's share of it. What checkpoints hold is then settled.
bool partition(Draft& draft);
bool fuse_products(Draft& draft);
bool split_components(Draft& draft);
bool unroll_short_axes(Draft& draft);
bool absorb_slices(Draft& draft);
bool reduce_by_rows(Draft& draft);
bool fuse_softmax(Draft& draft);
/// Chooses the nodes to keep in memory for later blocks.
bool hoist(Draft& draft);
/// Makes the buffers, the passes and the tree of steps.
bool schedule(Draft& draft);
/// Gives each innermost loop a block of several iterations, if one is better than the plain one.
bool fuse_iterations(Draft& draft);
/// Leaves one row to each state that is never read after it has been written.
bool update_in_place(Draft& draft);
/// Gives each loop that may reside, and whose iterations do not fuse, a pass that is the whole
/// loop.
bool reside_loops(Draft& draft);
/// Marks the loads that are to stream.
bool keep_in_cache(Draft& draft);
/// Gives each ring its size, and each buffer its life and memory of its own.
bool allocate(Draft& draft);
bool reuse_buffers(Draft& draft);

/// Gives the passes of each loop that may reside one tiling. It is part of `schedule`, so that sums
/// have the same order however the loop then runs.
void tile_for_residence(Draft& draft);
void add_passes(Plan& plan, Block& block, std::vector<Pass> passes);
/// Puts the passes in the order of the tree, and tells each block where it starts.
void number_passes(Plan& plan);

}  // namespace tally::plan::detail
