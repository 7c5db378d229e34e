#pragma once

#include <tally/plan/plan.hpp>

#include <string>

namespace tally::compile {

/// The symbol of a library's array of kernels::Launcher, which has an entry for each pass.
inline constexpr char const* launchers_symbol = "tally_launchers";

/// C++ for all of a plan's sweeps. It has no text from the deck, and no extent, parameter or path.
std::string generate_source(plan::Plan const& plan);

}  // namespace tally::compile
