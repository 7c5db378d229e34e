#pragma once

#include <tally/compile/choice.hpp>
#include <tally/run/run.hpp>

namespace tally::run {

/// A program on its way to a run, on the engine that was chosen or, failing that, on the
/// interpreter. If one rank cannot get that far, all throw.
class Job {
 public:
  /// Plans, and starts to compile. Neither needs the device, which may start meanwhile.
  Job(graph::Program const& program, compile::Request const& request,
      ranks::Communicator const& communicator);

  /// Makes the run. If that fails its trial, a second call makes the compiled one in its place. If
  /// it has to wait for the compiler, it first calls `on_wait` with the number of sweeps.
  void start(
      engine::Device& device, Addresses const& externals = {},
      std::function<void(int)> const& on_wait = [](int) {});

  /// Frees the run's memory. The job can start again.
  void end() { run_.reset(); }

  bool is_started() const { return run_.has_value(); }
  plan::Plan const& plan() const { return choice_.plan; }
  Run& run() { return *run_; }
  std::vector<std::string> const& warnings() const { return warnings_; }  ///< Of the last start.

 private:
  void fit_to(engine::Device const& device, plan::Plan& plan) const;
  /// Returns why some rank could not compile, or nothing.
  std::string start_compiled(std::function<void()> const& set_up,
                             std::function<void(int)> const& on_wait);

  compile::Request request_;
  ranks::Communicator communicator_;
  graph::Program program_;
  compile::Choice choice_;
  std::optional<compile::Compilation> compilation_;
  std::optional<Run> run_;
  std::vector<std::string> warnings_;
};

}  // namespace tally::run
