#pragma once

#include <tally/compile/choice.hpp>
#include <tally/run/runner.hpp>

namespace tally::run {

/// One execution of a plan. All its memory is allocated when it is made. With several ranks, all
/// make the same calls, and only the first gets results.
class Run {
 public:
  /// Unless the plan is interpreted, it waits for its `compilation`, once it has read the inputs,
  /// and may throw compile::CompileError. Throws InputError if the arrays do not fit or cannot be
  /// read. It does not communicate.
  Run(engine::Device& device, plan::Plan const& plan, compile::Compilation* compilation = nullptr,
      engine::Company const& company = {}, Addresses const& externals = {});
  ~Run();

  /// Before anything else, lets large records go to a draft of the output as they leave the device.
  /// The results then refer to it, and it must outlive the run.
  void spill_to(io::Draft& draft);

  /// Before the first step, goes on from an output with a checkpoint. Throws InputError if that is
  /// not of this plan's program. It does not communicate.
  void resume(io::Results earlier);

  /// Queues the next batch of iterations, or a block of passes. Returns false once all is
  /// done, or at a loop over `steps()`. Throws RunError for a failed check, and InputError for a
  /// frame that cannot be read.
  bool step();

  /// Ends the run at the last iteration that is queued.
  void interrupt();

  /// Waits for what is queued, and returns what `interrupt` would leave, but lets the run go on.
  io::Results checkpoint();

  /// Makes a run that is done ready to run again, in the same memory.
  void rewind(Addresses const& externals);
  /// Where a saved value of a run that is done lies on the device.
  std::byte const* saved(std::size_t save) const { return site_.buffers[site_.plan.saves[save]]; }

  plan::Plan const& plan() const { return site_.plan; }
  Progress progress() const { return runner_->progress(); }

  /// Before the first step or a checkpoint, makes `step` return false once the run has outlasted a
  /// trial, which must outlive it.
  void put_on(compile::Trial const& trial) { trial_ = &trial; }
  /// Where the batches fall decides only how soon this holds, since no count passes its last.
  bool has_failed_trial() const {
    return trial_ != nullptr &&
           trial_->estimate.seconds_after(runner_->iterations()) > trial_->seconds;
  }

  /// The records and saved values of a run that is done or interrupted. It can be called once.
  io::Results take_results();
  /// Calls `work` on the first rank, and throws on all if that does. Only there can the large split
  /// arrays of the last results be read, since they stay on their ranks.
  void with_first(std::function<void()> const& work) const { site_.spread.with_first(work); }
  /// Says which record was the first to hold NaN or infinity, among the results given so far.
  std::optional<std::string> first_fault() const;

  void rebind(std::string const& name, std::byte* data);

  // For a run that has reached a loop over `steps()`. These are in stepping.cpp.

  void step_once() { runner_->step_once(); }

  // The next five wait for what is queued.

  bool has_stopped();
  /// The records, with the rows since the last call. The run then forgets those.
  io::Results take_rows();
  /// The last of those rows of one record, if it has any, on the first rank.
  std::optional<ranks::Bytes> newest_row(std::string const& name);
  /// What the deck would save if the loop ended now.
  io::Results saves_so_far();
  /// No results, but a checkpoint with all that later steps and saves need of the earlier ones.
  io::Results step_state();

  /// Whether later steps need anything of the earlier ones but their number.
  bool has_step_state() const;
  /// Throws InputError unless the state is of this plan's program. It does not communicate.
  void check_step_state(io::Checkpoint const& state) const;
  /// Before the first step, goes on from a state, or if that is null, after so many steps. It does
  /// not communicate.
  void take_up(Index steps, io::Checkpoint const* state);
  /// Likewise from another run of the same deck on these ranks, whose rows have been taken.
  void take_over(Run& earlier);

 private:
  /// Nothing that an earlier run had reached may be lost again.
  void return_to_checkpoint();
  /// With no results yet.
  io::Results describe() const;
  /// The saved values of the blocks before `end`.
  void add_saves(io::Results& results, graph::Block end);
  /// The records, and those.
  io::Results report(graph::Block end, bool keep);
  io::Results report_interruption(bool keep);
  /// Whether the loop over `steps()` has left anything for the statements after it.
  bool has_finals() const;

  Site site_;
  std::optional<Runner> runner_;  ///< Never empty.
  bool interrupted_ = false;
  compile::Trial const* trial_ = nullptr;

  /// Until the run has got as far again, its checkpoint gives the values that loops leave.
  std::optional<std::pair<Milestone, io::Checkpoint>> resumed_;
  double earlier_seconds_ = 0;
  bool has_earlier_finals_ = false;
};

}  // namespace tally::run
