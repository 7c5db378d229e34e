#include "messages.hpp"

#include <tally/compile/toolchain.hpp>
#include <tally/error.hpp>
#include <tally/plan/plan.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

namespace tally::app {
namespace {

/// Messages quote the command line, and may have several lines.
void print_safely(std::string_view prefix, std::string_view message) {
  std::string text(prefix);
  for (std::size_t end = 0; (end = message.find('\n')) != std::string_view::npos;
       message.remove_prefix(end + 1)) {
    text += printable(message.substr(0, end)) + '\n';
  }
  say(text + printable(message) + '\n', stderr);
}

}  // namespace

void say(std::string const& text, std::FILE* stream) {
  std::fputs(text.c_str(), stream);
  std::fflush(stream);
}

int exit_status(std::exception const& error) {
  return dynamic_cast<InputError const*>(&error) != nullptr ? 2 : 1;
}

int print_error(std::exception const& error) {
  std::string_view const message =
      dynamic_cast<std::bad_alloc const*>(&error) != nullptr ? "out of memory" : error.what();
  // A message about a line of a deck has its own prefix.
  bool const is_placed = message.find(": error: ") != std::string_view::npos &&
                         dynamic_cast<compile::CompileError const*>(&error) == nullptr;
  print_safely(is_placed ? "" : "tally: error: ", message);
  return exit_status(error);
}

void warn(std::string_view message) { print_safely("tally: warning: ", message); }

void warn_of_differences(graph::Program const& program) {
  for (std::string const& warning : program.warnings) print_safely("", warning);
}

void warn_of_irreproducible_lines(graph::Program const& program) {
  for (auto const& [line, function] : plan::irreproducible_lines(program)) {
    print_safely("", fmt::format("{}:{}: warning: the last bits of {} may differ between machines",
                                 program.path.string(), line, function));
  }
}

}  // namespace tally::app
