#pragma once

#include <tally/compile/choice.hpp>
#include <tally/run/run.hpp>

namespace tally::run {

/// A program, planned and ready to run on the engine that was chosen or, failing that, on the
/// interpreter. If one rank cannot get that far, all throw.
class Job {
 public:
  Job(engine::Device& device, graph::Program const& program, compile::Request request,
      ranks::Communicator const& communicator, Addresses const& externals = {});

  Run& run() { return *run_; }
  std::vector<std::string> const& warnings() const { return warnings_; }

 private:
  /// Returns why some rank could not compile, or nothing.
  std::string start_compiled(std::function<void(std::filesystem::path const&)> const& start,
                             ranks::Communicator const& communicator);

  plan::Plan plan_;
  std::optional<Run> run_;
  std::vector<std::string> warnings_;
};

}  // namespace tally::run
