#pragma once

// Plain numbers as Python has them.
//
// Python's integers have no bounds, and a negative power of one is a float. So beside its int64,
// which wraps, such a number may have a float64 node, Array::beyond: 0 while the int64 is its
// value, and otherwise that value. Work on floats takes whichever is right, and work on integers
// fails if it is not the int64. Most integers provably stay in range, and have no such node.

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

bool is_python_integer(Array const& x);

/// An operator of the deck, `**` included, on operands of any kind.
Array apply_operator(ops::Operation operation, Array const& a, Array const& b);
Array apply_operator(ops::Operation operation, Array const& x);

/// A number with a `beyond` node as an ordinary plain one, for work in this type.
Array resolve(Array const& x, Type type);

/// For NumPy or the output, which need one type: a float if it is one in some iterations.
Array with_one_type(Array const& x);

/// `where` of a bool scalar, which keeps all that Python knows of plain numbers.
Array choose_number(Array const& condition, Array const& a, Array const& b);

/// The type that NumPy would give a plain result, if any of its operands is NumPy's.
std::optional<Type> numpy_type_of(Array const& result, std::span<Array const> operands);

}  // namespace tally::graph::detail
