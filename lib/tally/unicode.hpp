#pragma once

// UTF-8, for the deck's parser, the readers and every message that quotes what they were given.

#include <iterator>
#include <string_view>

namespace tally {

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct Character {
  char32_t code;  ///< The first byte, if it is not valid.
  int bytes;      ///< 0 if the text does not start with valid UTF-8.

  /// Whether a terminal would only show it: not act on it, or reorder the text around it.
  constexpr bool is_printable() const {
    bool const reorders = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return bytes > 0 && code >= 0x20 && (code < 0x7F || code >= 0xA0) && !reorders;
  }
};

constexpr bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) == 0x80;
}

constexpr Character first_character(std::string_view text) {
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

}  // namespace tally
