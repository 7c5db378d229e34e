#pragma once

#include <tally/report/screen.hpp>

#include <vector>

namespace tally::report::detail {

/// Text in aligned columns. A column with nothing under its heading is left out.
class Table {
 public:
  using Cells = std::vector<std::string>;

  explicit Table(Cells headings);

  /// One cell for each heading.
  void add(Cells cells);

  Index width() const;

  /// Empty if nothing was added.
  std::string text(Screen const& screen) const;

 private:
  std::string line(Cells const& cells) const;

  Cells headings_;
  std::vector<Cells> rows_;
  std::vector<Index> widths_;  ///< With the gap that follows; zero for a column left out.
};

}  // namespace tally::report::detail
