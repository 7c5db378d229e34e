#pragma once

// Elementwise work in all of NumPy's types, and on arrays of any kind. arithmetic.hpp has the five
// types that the graph has, and graph/numpy has complex numbers.

#include <tally/graph/detail/value.hpp>

namespace tally::graph::detail {

/// Of a number or an array.
Dtype dtype_of(Value const& value);
/// As `np.result_type`, where plain numbers are weak.
Dtype result_dtype(std::span<Value const> values);

/// The result is never plain. The first form cannot make a complex number.
Array astype(Array const& x, Dtype dtype);
Value astype(Context& context, Value const& x, Dtype dtype);
/// The same as an assignment does it: a plain integer must fit.
Value convert(Context& context, Value const& x, Dtype dtype);

/// `real` does the work on Arrays of the graph's own types.
using Kernel = std::function<Array(std::vector<Array> const&)>;
Value apply_ufunc(Context& context, ops::Operation operation, std::vector<Value> const& operands,
                  Kernel const& real);
/// With `elementwise` as that.
Value apply_ufunc(Context& context, ops::Operation operation, std::vector<Value> const& operands);

}  // namespace tally::graph::detail
