#include <tally/report/screen.hpp>

#include <tally/unicode.hpp>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tally::report {
namespace {

std::string_view environment_variable(char const* name) {
  char const* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// The columns that UTF-8 text takes, at one for each character.
Index width_of(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, is_continuation);
}

/// Of each column, with the gap that follows; zero for one that is left out.
std::vector<Index> widths_of(Table const& table) {
  constexpr Index gap = 2;
  std::vector<Index> widths(table[0].size());
  for (auto const& cells : std::span(table).subspan(1))
    for (std::size_t i = 0; i < cells.size(); ++i)
      if (!cells[i].empty())
        widths[i] = std::max({widths[i], width_of(cells[i]) + gap, width_of(table[0][i]) + gap});
  return widths;
}

}  // namespace

Screen Screen::of_standard_output() {
  constexpr Index usual_width = 80;
  if (isatty(STDOUT_FILENO) == 0) return {};
  winsize size{};
  bool const has_size = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return {has_size ? size.ws_col : usual_width,
          environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb"};
}

std::string Screen::bold(std::string const& text) const {
  return is_styled ? "\033[1m" + text + "\033[0m" : text;
}

std::string Screen::clip(std::string line) const {
  if (width_of(line) <= width) return line;
  std::size_t end = 0;
  for (Index seen = 0; is_continuation(line[end]) || ++seen < width;) ++end;
  line.resize(end);
  return line + "…";
}

std::string Screen::align(Table const& table) const {
  std::vector<Index> const widths = widths_of(table);
  std::string text;
  for (auto const& cells : table) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i)
      if (widths[i] > 0) line.append(cells[i]).append(widths[i] - width_of(cells[i]), ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    text += (text.empty() ? bold(clip(line)) : clip(line)) + '\n';
  }
  return text;
}

Index table_width(Table const& table) {
  std::vector<Index> const widths = widths_of(table);
  return std::accumulate(widths.begin(), widths.end(), Index{0});
}

}  // namespace tally::report
