#pragma once

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// `left @ right`.
Array multiply_matrices(Context& context, Value const& left, Value const& right);

}  // namespace tally::graph::detail
