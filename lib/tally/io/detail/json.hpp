#pragma once

// The little JSON that the `parameters` attribute needs: one object of numbers, bools and strings.

#include <string>
#include <string_view>
#include <vector>

namespace tally::io::detail {

/// Names, and values that are JSON already.
using Members = std::vector<std::pair<std::string, std::string>>;

std::string to_json(Members const& members);

/// The inverse of `to_json`. Throws InputError for anything else.
Members from_json(std::string_view text);

}  // namespace tally::io::detail
