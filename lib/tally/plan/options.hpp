#pragma once

#include <tally/kernels/tuning.hpp>

#include <array>
#include <optional>
#include <set>
#include <string_view>

namespace tally::plan {

/// None of these alters an elementwise result. Each can be switched off, for tests and timings.
enum class Optimisation {
  update_parts,       ///< Assign to a small part of a carried array where it lies.
  hoist,              ///< Compute before a loop what it does not change.
  sample_weights,     ///< Sum a large table of weighted bins on one scale, as far as that is exact.
  share_across_edge,  ///< Reduce a variable as it is written, not as the next iteration reads it.
  pad_reductions,     ///< Reduce the interior of an array in the pass that assigns to it.
  contract_products,  ///< Multiply and add into a sum with one rounding, on a GPU.
  overlap_halos,      ///< Send a variable's edges to other ranks while the rest is computed.
  fuse_products,      ///< Make a skinny matrix product a sweep.
  split_components,   ///< Carry each component of a variable with a short axis by itself.
  unroll_short_axes,  ///< Reduce a few terms in registers, and a few results in one sweep.
  absorb_slices,      ///< Take a probe, or reduce a slice, in the pass that updates its variable.
  reduce_by_rows,     ///< Reduce all pairs by rows first, in a pass that does so anyway.
  fuse_softmax,       ///< Take a maximum, and the sum of exponentials below it, in one pass.
  fuse_passes,        ///< Do all work over one shape in one pass.
  fuse_stencils,      ///< Keep on chip what neighbours read of each other, from stage to stage.
  hold_rows,          ///< Keep a row on chip while it is reduced and then used.
  fuse_iterations,    ///< Do several iterations in one pass, or in one launch.
  update_in_place,    ///< Keep one buffer for a variable, not two.
  reside_loops,       ///< Run a whole loop in one kernel, with its state in registers.
  keep_in_cache,      ///< Stream most of a large array, so that the rest stays in a GPU's cache.
  reuse_buffers,      ///< Let arrays whose lives do not overlap share memory.
  replay_graphs       ///< Queue many launches with one call.
};

inline constexpr auto optimisation_names =
    std::to_array<std::string_view>({"update-parts",      "hoist",           "sample-weights",
                                     "share-across-edge", "pad-reductions",  "contract-products",
                                     "overlap-halos",     "fuse-products",   "split-components",
                                     "unroll-short-axes", "absorb-slices",   "reduce-by-rows",
                                     "fuse-softmax",      "fuse-passes",     "fuse-stencils",
                                     "hold-rows",         "fuse-iterations", "update-in-place",
                                     "reside-loops",      "keep-in-cache",   "reuse-buffers",
                                     "replay-graphs"});

inline std::optional<Optimisation> find_optimisation(std::string_view name) {
  for (std::size_t k = 0; k < optimisation_names.size(); ++k) {
    if (optimisation_names[k] == name) return static_cast<Optimisation>(k);
  }
  return std::nullopt;
}

using kernels::cpu_machine, kernels::gpu_machine, kernels::Machine;

/// One of the processes that share a run.
struct Rank {
  int index = 0, count = 1;
  /// Arrays with fewer elements are the same on every rank, and any work may be done on them.
  Index split_from = 4096;
};

struct Options {
  Machine machine = cpu_machine;
  bool interpreted = false;
  std::set<Optimisation> disabled;
  bool reproducible = false;  ///< Whether sums must not depend on the order of their terms.
  Rank rank;
  bool checks_memory = false;  ///< Whether the run looks for mistakes in the lives of buffers.
  /// Whether checkpoints list their arrays as a GPU's do, which is the order that the run began in.
  bool lists_as_gpu = machine.gpu;

  /// The interpreter of a GPU keeps each value in scratch, which has room for few.
  bool has_few_registers() const { return interpreted && machine.gpu; }
  /// Compiled code compares positions sooner as int32. An interpreter compares those of a whole
  /// tile at once, if they come as they are.
  bool narrows_positions() const { return !interpreted; }
  bool has(Optimisation optimisation) const { return !disabled.contains(optimisation); }
};

}  // namespace tally::plan
