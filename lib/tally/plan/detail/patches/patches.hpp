#pragma once

// How several passes become one sweep in patches (kernels/patch.hpp). `join_in_patches` finds runs
// of groups that part only because one reads its neighbours' results, or its row's totals, from the
// one before. A PatchWriter writes such a run as one routine, in which those reads are shifts and
// row totals. `shape_patches` chooses how it lies on a team, and `stage_routine` says when each
// instruction runs, and what the cells keep and publish meanwhile.

#include <tally/plan/detail/passes/make_passes.hpp>

namespace tally::plan::detail {

/// By how much the arrays in one sweep may differ along an axis, as staggered and padded ones do.
inline constexpr Index most_slack = 8;

/// Whether two shapes without axes of extent one differ by no more than that.
inline bool is_near(Shape const& a, Shape const& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Index x, Index y) { return std::abs(x - y) <= most_slack; });
}

/// The interpreter has no registers to keep a patch in.
inline bool has_patches(Options const& options) {
  return !options.interpreted && options.has(Optimisation::fuse_passes) &&
         (options.has(Optimisation::fuse_stencils) || options.has(Optimisation::hold_rows));
}

/// A pass for each group, or for each run of them that can be one sweep in patches. `repeats` says
/// that they are an innermost loop's whole body.
std::vector<Pass> join_in_patches(Plan const& plan, std::vector<Group> groups, Places& places,
                                  bool repeats);

/// Gives a sweep as a PatchWriter leaves it three axes, a tiling and a halo, and stages it. Returns
/// false if it does not fit a team. If it `may_deepen`, the halo is that of several iterations.
bool shape_patches(Sweep& sweep, Plan const& plan, bool may_deepen);

/// Whether a staged sweep fits a team with its tiling and halo.
bool fits_team(Sweep const& sweep);

/// Turns shifts and row totals into what cells do. If it `prefetches`, loads run a plane ahead.
void stage_routine(Sweep& sweep, bool prefetches);

}  // namespace tally::plan::detail
