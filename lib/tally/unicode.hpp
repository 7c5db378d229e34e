#pragma once

// UTF-8, for the deck's parser, the readers and every message that quotes what they were given.

#include <fmt/format.h>
#include <boost/locale/utf.hpp>

#include <span>
#include <string_view>

namespace tally {

using Utf8 = boost::locale::utf::utf_traits<char>;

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

inline bool is_continuation(char byte) { return Utf8::is_trail(byte); }

inline Character first_character(std::string_view text) {
  if (text.empty()) return {0, 0};
  auto next = text.begin();
  char32_t const code = Utf8::decode(next, text.end());
  if (!boost::locale::utf::is_valid_codepoint(code))
    return {static_cast<unsigned char>(text[0]), 0};
  return {code, static_cast<int>(next - text.begin())};
}

/// With `replace(bytes)` in place of each character that is not printable.
std::string replace_unprintable(std::string_view text, auto const& replace) {
  std::string result;
  while (!text.empty()) {
    Character const character = first_character(text);
    std::string_view const bytes = text.substr(0, std::max(character.bytes, 1));
    result += character.is_printable() ? bytes : std::string_view(replace(bytes));
    text.remove_prefix(bytes.size());
  }
  return result;
}

/// Text that is safe on a terminal: control characters and invalid UTF-8 become `\xNN`.
inline std::string printable(std::string_view text) {
  return replace_unprintable(text, [](std::span<char const> bytes) {
    return fmt::format("\\x{:02x}", fmt::join(std::as_bytes(bytes), "\\x"));
  });
}

}  // namespace tally
