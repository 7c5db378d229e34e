#pragma once

#include <tally/run/launcher.hpp>

namespace tally::run {

/// Queues a loop's iterations, as far as it can by replaying a graph of some turns. The launches in
/// the graph take their counter from the device's clock, which its last node moves on.
class Replay {
 public:
  /// A graph has at most `most` iterations. There is none if the plan or the device has no use for
  /// one.
  Replay(Site const& site, plan::Loop const& loop, Index most);

  /// The iterations of the graph, or without one, of a turn.
  Index iterations() const { return turns_ * loop_.usual_block().iterations; }
  /// Whether a launch does any number of iterations, and none past a stop.
  bool is_in_kernel() const {
    return launcher_.repeats_in_kernel(loop_, launcher_.usual_block(loop_));
  }
  /// Says that the loop begins again, and that another may have used the clock.
  void restart() { clock_ = -1, doubted_ = 0; }
  /// Says that the fused block has turned back, so that its iterations are to be done singly.
  void turn_back() { clock_ = -1, doubted_ = loop_.fused.iterations; }

  /// As Launcher::iterate.
  void iterate(kernels::Moment& moment, Index count);

 private:
  void iterate_freely(kernels::Moment& moment, Index count);

  engine::Engine const& engine_;
  Launcher launcher_;
  plan::Loop const& loop_;
  std::function<void()> graph_;
  Index turns_ = 1, doubted_ = 0;
  Index clock_ = -1;  ///< What the device's will be, once it has done what is queued.
};

}  // namespace tally::run
