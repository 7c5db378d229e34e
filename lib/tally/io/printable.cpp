#include <tally/io/printable.hpp>

#include <tally/unicode.hpp>

#include <fmt/core.h>

namespace tally::io {

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    Character const character = first_character(text);
    if (character.is_printable())
      result += text.substr(0, character.bytes);
    else
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    text.remove_prefix(character.is_printable() ? character.bytes : 1);
  }
  return result;
}

}  // namespace tally::io
