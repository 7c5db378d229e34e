#pragma once

// Rearranging elements, with views wherever strides can say it.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// The length of Python's `range(start, stop, step)`. The step is not 0.
Index range_length(Index start, Index stop, Index step);

/// Of an array, frames or a sparse matrix; nothing for any other value.
std::optional<Shape> shape_of(Value const& value);

Array reshape(Array const& x, Shape const& shape);
/// With its axes reversed.
Array transpose(Array const& x);
Array stack(std::vector<Array> parts, int axis);

/// A view of `x` with `extent` elements along one axis, the first of which is `x`'s at `start`.
Array window(Array const& x, int axis, Index start, Index extent);

/// The elements of `x` at row-major indices.
Array gather(Array const& x, Array const& indices);

}  // namespace tally::graph::detail
