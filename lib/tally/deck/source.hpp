#pragma once

// A deck's text, and messages that point into it.

#include <string>
#include <string_view>

namespace tally::deck {

struct Location {
  int line = 1, column = 1;  ///< Columns count characters.
  int offset = 0;            ///< In bytes.
  int source = 0;            ///< Its Source's number.
};

/// The number of every source of the functions that tally writes in its own language.
inline constexpr int library_source = -1;

struct Source {
  std::string name;  ///< The file, as messages give it.
  std::string text;
  int number = 0;
  /// Of a function that is cut from a Python file, and so may be indented. It is 0 for a deck.
  int first_line = 0;

  /// `FILE:LINE:COLUMN: error: message`, then the line and a caret.
  std::string diagnostic(Location at, std::string_view message,
                         std::string_view severity = "error") const;

  /// Throws the diagnostic as a DeckError.
  [[noreturn]] void fail(Location at, std::string_view message) const;
};

}  // namespace tally::deck
