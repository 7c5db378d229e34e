#pragma once

// Small tools for names and lines of text.

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tally::io::detail {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

constexpr bool has_any_of(std::string_view text, std::string_view characters) {
  return std::ranges::find_first_of(text, characters) != text.end();
}

/// Without the spaces and tabs around it, no-break spaces included.
std::string_view trim(std::string_view text);

/// Of ASCII and Latin-1 letters.
std::string lower_case(std::string_view text);

/// Ignoring case and surrounding space.
inline bool is_same_name(std::string_view a, std::string_view b) {
  return lower_case(trim(a)) == lower_case(trim(b));
}

/// Removes and returns the first line, which ends with LF, CRLF or CR.
std::string_view take_line(std::string_view& text);

/// Removes and returns the first run of characters that are not blank; empty if there is none.
std::string_view take_word(std::string_view& text);

/// The number that all of `text` spells, as C or Fortran writes it: `1.5e3`, `1.5D3`, `0.25-101`.
std::optional<double> parse_real(std::string_view text);

/// In quotes, and cut short if it is long.
std::string excerpt(std::string_view text);
inline std::string excerpt_of_line(std::string_view text) { return excerpt(trim(take_line(text))); }

/// `a, b, c`; a long list ends with how many more there are.
std::string join(std::vector<std::string> const& names);

/// Whether it has a wildcard: `*`, `?` or `[`.
constexpr bool is_pattern(std::string_view text) { return has_any_of(text, "*?["); }

}  // namespace tally::io::detail
