#pragma once

#include <tally/error.hpp>
#include <tally/graph/program.hpp>

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace tally::graph {

using Cases = std::vector<std::pair<std::string, std::string>>;

/// One line that defines arrays of each type.
inline std::string const arrays =
    "d = uniform((3, 4)); f = uniform((3, 4), dtype=float32); k = int32(f); w = int64(f); "
    "m = d < 0.5; v = uniform(4)\n";

inline Program lower_text(std::string const& text, Overrides const& overrides = {}) {
  return lower(text, "deck", overrides);
}

inline std::string refusal(std::string const& text, Overrides const& overrides = {}) {
  try {
    lower_text(text, overrides);
  } catch (InputError const& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace tally::graph
