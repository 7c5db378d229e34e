#pragma once

#include <tally/ops/types.hpp>

#include <limits>
#include <string>
#include <vector>

namespace tally::report {

/// Rows of cells, the first of which has the headings.
using Table = std::vector<std::vector<std::string>>;

/// Where a report is read. The default is a pipe: plain, and of any width.
struct Screen {
  Index width = std::numeric_limits<int>::max();
  bool is_styled = false;

  /// Honours `NO_COLOR` and `TERM=dumb`.
  static Screen of_standard_output();

  std::string bold(std::string const& text) const;

  /// The line, ending in an ellipsis if it would be too wide.
  std::string clip(std::string line) const;

  /// In aligned columns. A column with nothing under its heading is left out.
  std::string align(Table const& table) const;
};

Index table_width(Table const& table);

}  // namespace tally::report
