#pragma once

// The coordinates that arrays bring from their files. Arrays meet by position, as in NumPy, so
// coordinates decide nothing: they go to the output, and draw a warning where they disagree.

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

/// Notes which file an input's axes are from.
void note_origins(Context& context, io::Description const& description);

/// Equal parts of one axis share a label, and so a dimension of the output. Null has none.
Label part_of(Context& context, Label const& label, io::Picks const& picks);

/// Warns, if a result depends on `node`, that two axes from different files meet and disagree.
/// Times are compared only if they `are_zipped`, since to subtract one period from another is
/// usual.
void compare_coordinates(Context& context, Label const& a, Label const& b, NodeId node,
                         bool are_zipped = false);

}  // namespace tally::graph::detail
