#pragma once

// A deck's text, and messages that point into it.

#include <string>
#include <string_view>

namespace tally::deck {

struct Location {
  int line = 1, column = 1;  ///< Columns count characters.
  int offset = 0;            ///< In bytes.
};

struct Source {
  std::string name;  ///< The file, as messages give it.
  std::string text;

  /// `FILE:LINE:COLUMN: error: message`, then the line and a caret.
  std::string diagnostic(Location at, std::string_view message) const;

  /// Throws the diagnostic as a DeckError.
  [[noreturn]] void fail(Location at, std::string_view message) const;
};

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

struct Character {
  char32_t code;
  int bytes;  ///< 0 if the text does not start with valid UTF-8.
};

Character first_character(std::string_view text);

/// The text with a `?` for all that a terminal might act on, except line feeds.
std::string printable(std::string_view text);

}  // namespace tally::deck
