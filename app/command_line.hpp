#pragma once

#include <tally/compile/choice.hpp>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tally::app {

enum class Command { run, check, explain, compile, info };

struct Arguments {
  Command command{};
  std::filesystem::path deck;
  graph::Overrides parameters;
  std::filesystem::path output;
  compile::EngineChoice engine = compile::EngineChoice::automatic;
  std::set<plan::Optimisation> disabled;
  bool force = false;
  bool quiet = false;
  bool source = false;
  std::vector<std::string> kokkos;  ///< The `--kokkos-*` options.
};

/// Parses the command line and calls `command`. Returns the exit status, having printed any help or
/// error.
int dispatch(int count, char** words, std::function<int(Arguments const&)> const& command);

}  // namespace tally::app
