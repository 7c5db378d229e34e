#pragma once

#include <tally/plan/plan.hpp>

#include <string>

namespace tally::compile {

/// C++ for a plan's sweeps. It has no text from the deck, and no extent, parameter or path.
struct Bodies {
  std::vector<std::string> texts;  ///< All different.
  std::vector<int> of_pass;        ///< None for a pass that is no sweep.
};

Bodies print_bodies(plan::Plan const& plan);

/// A source file, which exports an entry point for each of these.
std::string print_unit(std::span<std::string const> bodies);
std::string entry_point(std::size_t number);

}  // namespace tally::compile
