#pragma once

// What a run tells its user.

#include <tally/run/run.hpp>

#include <chrono>

namespace tally::app {

/// A line on standard error that follows a long run, if that is a terminal.
class ProgressLine {
 public:
  explicit ProgressLine(bool quiet);
  ~ProgressLine();
  ProgressLine(ProgressLine const&) = delete;
  ProgressLine& operator=(ProgressLine const&) = delete;

  void update(run::Progress const& progress);

 private:
  bool enabled_;
  bool shown_ = false;
  std::chrono::steady_clock::time_point due_;
};

std::string summary_of(io::Results const& results, run::Progress const& progress);

}  // namespace tally::app
