#include <tally/deck/source.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::deck {
namespace {

/// How many bytes of a long line are shown on each side of the caret.
constexpr std::size_t excerpt_reach = 100;

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

bool is_control(char32_t code) {
  bool const reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || reorders;
}

/// The part of the last line of `text` that is shown.
std::string tail_of(std::string_view text) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  bool const is_long = text.size() > excerpt_reach;
  if (is_long) text.remove_prefix(text.size() - excerpt_reach);
  auto const line_end = text.find_last_of("\r\n");
  if (line_end != std::string_view::npos) return printable(text.substr(line_end + 1));
  while (!text.empty() && is_continuation(text.front())) text.remove_prefix(1);
  return (is_long ? "..." : "") + printable(text);
}

/// The part of the first line of `text` that is shown.
std::string head_of(std::string_view text) {
  std::size_t length = text.substr(0, excerpt_reach).find_first_of("\r\n");
  if (length != std::string_view::npos || text.size() <= excerpt_reach) {
    return printable(text.substr(0, length));
  }
  length = excerpt_reach;
  while (length > 0 && is_continuation(text[length])) --length;
  return printable(text.substr(0, length)) + "...";
}

}  // namespace

Character first_character(std::string_view text) {
  if (text.empty()) return {0, 0};
  auto const lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  int const bytes = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC0 || lead > 0xF4 || std::ssize(text) < bytes) return {lead, 0};
  char32_t code = lead & (0x7FU >> bytes);
  for (int k = 1; k < bytes; ++k) {
    if (!is_continuation(text[k])) return {lead, 0};
    code = code << 6 | (static_cast<unsigned char>(text[k]) & 0x3FU);
  }
  constexpr char32_t least[] = {0x80, 0x800, 0x10000};
  bool const is_surrogate = code >= 0xD800 && code < 0xE000;
  if (code < least[bytes - 2] || code > 0x10FFFF || is_surrogate) return {lead, 0};
  return {code, bytes};
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    auto const [code, bytes] = first_character(text);
    if (code == '\t') {
      result += ' ';
    } else if (bytes == 0 || (is_control(code) && code != '\n')) {
      result += '?';
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(std::max(bytes, 1));
  }
  return result;
}

std::string Source::diagnostic(Location at, std::string_view message) const {
  std::string_view const whole = text;
  std::string const before = tail_of(whole.substr(0, at.offset));
  auto const width = before.size() - std::count_if(before.begin(), before.end(), is_continuation);
  return fmt::format("{}:{}:{}: error: {}\n    {}{}\n    {}^", printable(name), at.line, at.column,
                     printable(message), before, head_of(whole.substr(at.offset)),
                     std::string(width, ' '));
}

void Source::fail(Location at, std::string_view message) const {
  throw DeckError(diagnostic(at, message));
}

}  // namespace tally::deck
