#pragma once

#include <string_view>

namespace tally::io {

/// Whether two `units` attributes differ only in spelling, as `m/s` and `meters second-1` do.
bool are_same_units(std::string_view a, std::string_view b);

}  // namespace tally::io
