#include <tally/report/screen.hpp>

#include <tally/unicode.hpp>

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

namespace tally::report {
namespace {

std::string_view environment_variable(char const* name) {
  char const* const value = std::getenv(name);
  return value != nullptr ? value : "";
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

Index width_of(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, is_continuation);
}

}  // namespace tally::report
