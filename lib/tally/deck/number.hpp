#pragma once

// Numbers as Python spells them, with an optional sign, in decks and on the command line.

#include <cstdint>
#include <optional>
#include <string_view>

namespace tally::deck {

/// Whether the text is digits alone, or starts as a binary, octal or hexadecimal number does.
bool looks_integral(std::string_view text);

/// Nothing if the text is not an integer, or does not fit.
std::optional<std::int64_t> read_integer(std::string_view text);

/// Reads decimal integers, `inf` and `nan` too.
std::optional<double> read_real(std::string_view text);

}  // namespace tally::deck
