#pragma once

#include <tally/ops/types.hpp>

#include <limits>
#include <string>
#include <string_view>

namespace tally::report {

/// Where a report is read. The default is a pipe: plain, and of any width.
struct Screen {
  Index width = std::numeric_limits<int>::max();
  bool is_styled = false;

  /// Honours `NO_COLOR` and `TERM=dumb`.
  static Screen of_standard_output();

  std::string bold(std::string const& text) const;

  /// The line, ending in an ellipsis if it would be too wide.
  std::string clip(std::string line) const;
};

/// The columns that UTF-8 text takes, at one for each character.
Index width_of(std::string_view text);

}  // namespace tally::report
