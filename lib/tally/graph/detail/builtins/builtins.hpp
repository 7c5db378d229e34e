#pragma once

// What the built-in functions share with operators, subscripts and loops.

#include <tally/graph/detail/builtins/signatures.hpp>

namespace tally::graph::detail {

// In shapes.cpp.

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

// In reductions.cpp.

/// A Reduce node over the axes whose bits are set, with the labels of the others.
Array reduce(Reducer reducer, Array const& x, unsigned axes);

/// A float64 sum of floats, or an int64 sum of integers that, in a deck, fails the run if it does
/// not fit.
Array sum(Array const& x, unsigned axes);

// In products.cpp.

/// `left @ right`.
Array multiply_matrices(Context& context, Value const& left, Value const& right);

// In externals.cpp.

/// Whether `x` is an external array, or a view of one.
bool follows_external(Array const& x);

/// The value, with each such array in it reading what the host holds now.
Value refresh_externals(Context& context, Value const& value);

/// What a function has returned, with such arrays as they are now if NumPy's function copies.
Value copy_externals(Context& context, std::string_view function, Value const& result);

/// The name of a host program's varying axis, if that decides the array's length.
std::optional<std::string> varying_axis_of(Ragged const& x);

}  // namespace tally::graph::detail
