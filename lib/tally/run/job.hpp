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

  /// Makes the run, which a trial may have finished already. If it has to wait for the compiler,
  /// it first calls `on_wait` with the number of sweeps.
  void start(engine::Device& device, Addresses const& externals = {},
             std::function<void(int)> const& on_wait = [](int) {});

  Run& run() { return *run_; }
  std::vector<std::string> const& warnings() const { return warnings_; }

 private:
  void fit_to(engine::Device const& device, plan::Plan& plan) const;
  /// Whether the run ends within the trial.
  bool passes(compile::Trial const& trial);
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
