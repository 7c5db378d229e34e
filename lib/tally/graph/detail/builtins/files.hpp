#pragma once

// What `load` and `frames` give, for the subscripts, attributes and loops that take it.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// An input as a deck sees it: a new node, with its file's conventions applied. With a `counter`,
/// it is that loop's frame.
Array read_feed(Context& context, Feed feed, std::optional<Type> type, NodeId counter = no_node);

// In frames.cpp.

/// Makes the innermost loop stream these frames, and returns the one that an iteration sees.
Array current_frame(Context& context, Stream const& stream);

/// `stream[index]`: fewer or smaller frames or, for an integer, that frame as an array.
Value subscript_frames(Context& context, Stream const& stream, Value const& index);

/// A coordinate by its axis's name, or a part of each frame's date. Refuses any other name.
Array frames_attribute(Context& context, Stream const& stream, std::string const& name);

}  // namespace tally::graph::detail
