#include <tally/deck/source.hpp>

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::deck {
namespace {

/// How many bytes of a long line are shown on each side of the caret.
constexpr std::size_t excerpt_reach = 100;

/// Whatever a terminal might act on becomes one character, so that the caret keeps its place.
std::string masked(std::string_view text) {
  return replace_unprintable(text,
                             [](std::string_view bytes) { return bytes == "\t" ? " " : "?"; });
}

/// The part of the last line of `text` that is shown.
std::string tail_of(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  bool const is_long = text.size() > excerpt_reach;
  if (is_long) text.remove_prefix(text.size() - excerpt_reach);
  auto const line_end = text.find_last_of("\r\n");
  if (line_end != std::string_view::npos) return masked(text.substr(line_end + 1));
  while (!text.empty() && is_continuation(text.front())) text.remove_prefix(1);
  return (is_long ? "..." : "") + masked(text);
}

/// The part of the first line of `text` that is shown.
std::string head_of(std::string_view text) {
  std::size_t length = text.substr(0, excerpt_reach).find_first_of("\r\n");
  if (length != std::string_view::npos || text.size() <= excerpt_reach) {
    return masked(text.substr(0, length));
  }
  length = excerpt_reach;
  while (length > 0 && is_continuation(text[length])) --length;
  return masked(text.substr(0, length)) + "...";
}

}  // namespace

std::string Source::diagnostic(Location at, std::string_view message,
                               std::string_view severity) const {
  std::string_view const whole = text;
  std::string const before = tail_of(whole.substr(0, at.offset));
  auto const width = before.size() - std::count_if(before.begin(), before.end(), is_continuation);
  return fmt::format("{}:{}:{}: {}: {}\n    {}{}\n    {}^", masked(name), at.line, at.column,
                     severity, masked(message), before, head_of(whole.substr(at.offset)),
                     std::string(width, ' '));
}

void Source::fail(Location at, std::string_view message) const {
  throw DeckError(diagnostic(at, message));
}

}  // namespace tally::deck
