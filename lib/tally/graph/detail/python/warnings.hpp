#pragma once

// Warnings of the places where the manual gives a deck another meaning than NumPy would. Each is
// tied to a node, and is given only if some result depends on that node.

#include <tally/deck/syntax.hpp>
#include <tally/graph/detail/builtins/signatures.hpp>

namespace tally::graph::detail {

/// Of an operator: types that overflow at another width, and `~` of a Python bool. It notes
/// in the result if NumPy would keep it narrow.
void warn_of_operator(ops::Operation operation, std::span<Array const> operands, Array& result);

/// Of `before op= ...`, which NumPy does in the type of `before`.
void warn_of_update(Array const& before, Array const& after);

/// Of reading a list that `+=` has extended under another name.
void warn_of_list(Context& context, std::string const& name, Tuple const& list);

/// Of a built-in function that Python or NumPy calls in another way.
void warn_of_call(deck::Expression const& callee, std::span<Argument const> arguments,
                  Array const& result);

/// Of `table[index]`, where NumPy has a tuple of the table and its edges.
void warn_of_subscript(Array const& table, Value const& index, Array const& result);

/// Of the lowered deck: its aliases, and all the above that can reach a result, as whole messages.
std::vector<std::string> finish_warnings(Context& context);

}  // namespace tally::graph::detail
