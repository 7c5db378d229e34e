#pragma once

// The `parameters` attribute: one JSON object of numbers, bools and strings. Equal values have
// equal text, however a file spelled them, so that `--resume` can compare the text.

#include <tally/ops/scalar.hpp>

#include <string>
#include <vector>

namespace tally::io {

/// Infinities and NaN, which JSON lacks, are spelled as Python's json module reads them.
std::string scalar_to_json(ops::Scalar value);

/// A byte that is not UTF-8, as a path may have, is taken for Latin-1.
std::string text_to_json(std::string_view text);

/// An object's names, and its values as the functions above write them. Throws InputError.
std::vector<std::pair<std::string, std::string>> members_of_json(std::string const& text);

}  // namespace tally::io
