#pragma once

// A value has one shape in every iteration, so `1.0 if i == 0 else v` is held as an array even when
// Python has a single number. Elementwise work cannot tell. Work that counts elements can, and is
// done a second time, on the part that Python has.

#include <tally/graph/detail/builtins/signatures.hpp>

namespace tally::graph::detail {

/// `a` where a bool scalar is true, and `b` otherwise.
Array choose(Array const& condition, Array const& a, Array const& b);

/// The result of elementwise work, stretched when the operands that give it its shape are.
Array follow_stretches(Array result, std::span<Array const> operands);

/// Calls a built-in function so that it sees only the elements that Python has.
Value call_unstretched(Context& context, std::string_view name, std::vector<Argument> arguments,
                       std::function<Value(std::vector<Argument>)> const& call);

}  // namespace tally::graph::detail
