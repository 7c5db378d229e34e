#pragma once

// Arrays whose lengths only the run knows. Elementwise work and reductions leave the elements
// where they are, so `x[mask].mean()` moves none. They are packed only if their places matter.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Of an Array or a Ragged.
Ragged to_ragged(Value const& value);
/// An Array, if it is full or its lengths are constants.
Value simplified(Ragged x);
/// An Array in place of a Ragged that has named axes, if Context::foresee can tell which of its
/// elements exist. Only then can it keep their coordinates.
Value with_coordinates(Value const& value);
/// Refuses all but lengths that can be foreseen, and a window, which fails the run unless it is
/// full.
Array to_dense(Ragged const& x, std::string_view what);

/// A plain integer.
Array length_along(Ragged const& x, int axis);
/// A bool that broadcasts to the data: which elements exist.
Array existing(Ragged const& x);

/// With the elements along an axis moved to its start, and counted.
Ragged packed(Ragged x, int axis);
/// The first elements along an axis. Any beyond the array's end are unspecified.
Array resized(Array const& x, int axis, Index extent);

/// Makes two axes that must be equally long hold their elements in the same places.
void align(Ragged& a, int axis, Ragged& b, int other);
/// Likewise for all axes that broadcasting pairs. Returns the extents of the result.
std::vector<std::optional<Array>> align(std::span<Ragged> arrays);
/// The data of `values`, placed as the elements of `model` are, to which it must broadcast.
Array placed_like(Ragged values, Ragged const& model);

/// As `fit`.
Value fit_extents(Ragged x, Ragged const& other);

/// A reshape that undoes those below elementwise work, as `x[mask]` makes them of a matrix.
Array unflatten(Array const& x, Shape const& shape);

}  // namespace tally::graph::detail
