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
  std::string diagnostic(Location at, std::string_view message,
                         std::string_view severity = "error") const;

  /// Throws the diagnostic as a DeckError.
  [[noreturn]] void fail(Location at, std::string_view message) const;
};

}  // namespace tally::deck
