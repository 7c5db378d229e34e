#pragma once

#include <tally/compile/choice.hpp>
#include <tally/report/reports.hpp>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tally::app {

enum class Command { run, check, explain, compile, functions, info, show, export_csv, diff, plot };

struct Arguments {
  Command command{};
  std::filesystem::path deck;
  graph::Overrides parameters;
  std::vector<std::string> externals;  ///< Of a Monitor's deck, each as `u=float64[8,8]`.
  std::filesystem::path output;
  compile::Request request;
  double checkpoint_seconds = 600;  ///< Or 0, for no checkpoints.
  bool resume = false;
  bool force = false;
  bool quiet = false;
  bool source = false;
  bool table = false;
  std::string after;                ///< The planner's phase to show the plan after.
  std::vector<std::string> kokkos;  ///< The `--kokkos-*` options.

  // For the commands that read a file.
  std::filesystem::path file;
  std::filesystem::path second_file;
  std::vector<std::string> names;  ///< Of results and, for `plot`, of further outputs.
  std::string against;             ///< What `plot` puts across.
  std::optional<report::Tolerance> tolerance;
};

/// Parses the command line and calls `command`. Returns the exit status, having printed any help or
/// error.
int dispatch(int count, char** words, std::function<int(Arguments const&)> const& command);

}  // namespace tally::app
