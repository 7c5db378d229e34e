#pragma once

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Makes the open loop stream these frames, and returns the one that an iteration sees.
Array current_frame(Context& context, Stream const& stream);

}  // namespace tally::graph::detail
