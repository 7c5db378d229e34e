#include <tally/report/detail/table.hpp>

#include <algorithm>
#include <numeric>

namespace tally::report::detail {

Table::Table(Cells headings) : headings_(std::move(headings)), widths_(headings_.size()) {}

void Table::add(Cells cells) {
  constexpr Index gap = 2;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!cells[i].empty())
      widths_[i] = std::max({widths_[i], width_of(cells[i]) + gap, width_of(headings_[i]) + gap});
  }
  rows_.push_back(std::move(cells));
}

Index Table::width() const { return std::accumulate(widths_.begin(), widths_.end(), Index{0}); }

std::string Table::text(Screen const& screen) const {
  if (rows_.empty()) return {};
  std::string text = screen.bold(screen.clip(line(headings_))) + '\n';
  for (Cells const& cells : rows_) text.append(screen.clip(line(cells))).push_back('\n');
  return text;
}

std::string Table::line(Cells const& cells) const {
  std::string line;
  for (std::size_t i = 0; i < cells.size(); ++i)
    if (widths_[i] > 0) line.append(cells[i]).append(widths_[i] - width_of(cells[i]), ' ');
  line.erase(line.find_last_not_of(' ') + 1);
  return line;
}

}  // namespace tally::report::detail
