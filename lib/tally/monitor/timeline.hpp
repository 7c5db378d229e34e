#pragma once

#include <tally/graph/program.hpp>
#include <tally/io/results.hpp>

namespace tally::monitor {

/// Counts the steps, and keeps their times until their rows have been taken.
class Timeline {
 public:
  Timeline() = default;
  /// One that goes on after some steps, the last of them at `time`, as far as these are known.
  Timeline(Index steps, std::optional<bool> has_times, std::optional<double> time);

  Index steps() const { return steps_; }
  /// Of the last step, if it had one.
  std::optional<double> time() const { return time_; }

  /// Throws InputError unless the next step may have this time, or none.
  void check(std::optional<double> time) const;
  void add(std::optional<double> time);

  /// Gives the loop's records, with the rows of all steps since the last call, their times.
  void stamp(graph::Program const& program, io::Results& rows);

 private:
  Index steps_ = 0;
  std::optional<bool> has_times_;  ///< The first step decides.
  std::optional<double> time_;
  std::vector<double> times_;
};

/// The loop over `steps()`.
inline graph::Loop const& stepped_loop(graph::Program const& program) {
  return program.loops[program.top.loops.back()];
}

/// The step that made each row of a record, unless that is of another loop.
std::optional<std::vector<Index>> steps_of(graph::Program const& program, io::Result const& record);

}  // namespace tally::monitor
