#pragma once

#include <tally/run/site.hpp>

namespace tally::run {

/// Visits a plan's steps, and queues their passes. It never waits, so it runs an inner loop to its
/// count: those that may stop are the Runner's.
class Launcher {
 public:
  explicit Launcher(Site const& site) : site_(site) {}

  /// A loop's time before its first iteration.
  static kernels::Moment start_of(plan::Loop const& loop) {
    return {.stoppable = loop.stoppable, .depth = static_cast<std::uint8_t>(loop.depth)};
  }

  void visit(plan::Block const& block, kernels::Moment const& moment) const;
  void visit(plan::Loop const& loop, kernels::Moment const& outer) const;

  /// Queues some iterations of a loop, and moves its time on.
  void iterate(plan::Loop const& loop, kernels::Moment& moment, Index iterations) const;
  /// Likewise, with an innermost loop's plain block alone; and with the usual one as far as it
  /// goes.
  void iterate_singly(plan::Loop const& loop, kernels::Moment& moment, Index iterations) const;
  void iterate_freely(plan::Loop const& loop, kernels::Moment& moment, Index iterations) const;
  /// Likewise, by calling `freely(count)` for each stretch of iterations that the usual block may
  /// do.
  void iterate_in_stretches(plan::Loop const& loop, kernels::Moment& moment, Index iterations,
                            std::function<void(Index)> const& freely) const;
  /// Likewise for what follows the last block of a loop that holds others.
  void end_iteration(plan::Loop const& loop, kernels::Moment& moment) const;
  /// Copies a loop's states to row 0, if this many turns have left them in the other.
  void gather_states(plan::Loop const& loop, Index turns) const;
  /// Queues what follows a loop's last iteration.
  void leave(plan::Loop const& loop, Index turns) const;

  /// The plan's, unless that is resident and the device has no room for it.
  plan::Block const& usual_block(plan::Loop const& loop) const;
  /// Whether a block is resident or one team's work, and so can loop inside its kernel.
  bool repeats_in_kernel(plan::Loop const& loop, plan::Block const& block) const;

 private:
  void repeat(plan::Loop const& loop, plan::Block const& block, kernels::Moment& moment,
              Index turns) const;

  Site const& site_;
};

}  // namespace tally::run
