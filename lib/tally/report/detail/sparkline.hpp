#pragma once

#include <tally/ops/types.hpp>

#include <span>
#include <string>

namespace tally::report::detail {

/// At most `width` bars. A stretch that has no finite value is a dot.
std::string sparkline(std::span<double const> values, Index width);

}  // namespace tally::report::detail
