#pragma once

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

/// Gives each record and saved value the units and long name that follow from those of the inputs,
/// unless the deck has given it others.
void describe_outputs(Context& context);

}  // namespace tally::graph::detail
