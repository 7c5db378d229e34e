#pragma once

// What Python and NumPy would know of a value, and its node does not say.

#include <tally/graph/detail/builtins/signatures.hpp>

namespace tally::graph::detail {

// In plain_numbers.cpp.

bool is_python_integer(Array const& x);
bool may_be_python_bool(Array const& x);
/// Likewise, or an integer that is otherwise of 8 or 16 bits: arithmetic then depends on the path.
bool is_ambiguous(Array const& x);
/// `result`, which a branch or a loop makes either `a` or `b`, with what may be true of each.
Array join_traits(Array result, Array const& a, Array const& b);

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

// In stretched_numbers.cpp.

/// `a` where a bool scalar is true, and `b` otherwise.
Array choose(Array const& condition, Array const& a, Array const& b);

/// The result of elementwise work, stretched when the operands that give it its shape are.
Array follow_stretches(Array result, std::span<Array const> operands);

/// Calls a built-in function so that it sees only the elements that Python has.
Value call_unstretched(Context& context, std::string_view name, std::vector<Argument> arguments,
                       std::function<Value(std::vector<Argument>)> const& call);

// In result_types.cpp.

/// The type that NumPy gives a result, if that is a stored one that a deck widens.
std::optional<Dtype> narrow_type_of(Array const& result, std::span<Array const> operands);

/// The result of a built-in function, with all that filled in.
Array as_in_numpy(deck::Expression const& callee, Array result,
                  std::span<Argument const> arguments);

// In alias_references.cpp.

/// A variable of the deck, in frame 0, or of one inlined call.
struct Name {
  int frame;
  std::string const& text;
};

/// A variable's value, with each array referring to its slot.
Value refer_to(Context& context, Name const& name, Value const& value);
void bind_to(Context& context, Name const& name, Value const& value);

/// The same value in slots of its own, so that it outlasts assignments to the names that it is
/// from.
Value hold(Context& context, Value const& value);

/// Makes `result` refer to whatever `a` or `b` does. All three have one structure.
Value refer_to_either(Context& context, Value const& result, Value const& a, Value const& b);

/// Notes that `result` is new memory, made from the elements of `operands`. A tuple is left alone.
Value made_from(Context& context, Value result, std::span<Value const> operands);

// In warnings.cpp.

/// Of an operator: types that overflow at another width, and `~` of a Python bool. It notes
/// in the result if NumPy would keep it narrow.
void warn_of_operator(ops::Operation operation, std::span<Array const> operands, Array& result);

/// Of `before op= ...`, which NumPy does in the type of `before`.
void warn_of_update(Array const& before, Array const& after);

/// Of reading a list that `+=` has extended under another name.
void warn_of_list(Context& context, std::string const& name, Tuple const& list);

/// Of a function that updates a name which is not its own.
void warn_of_globals(Context& context, deck::Statement const& definition);

/// Of a built-in function that Python or NumPy calls in another way.
void warn_of_call(deck::Expression const& callee, std::span<Argument const> arguments,
                  Array const& result);

/// Of `table[index]`, where NumPy has a tuple of the table and its edges.
void warn_of_subscript(Array const& table, Value const& index, Array const& result);

/// Of the lowered deck: its aliases, and all the above that can reach a result, as whole messages.
std::vector<std::string> finish_warnings(Context& context);

}  // namespace tally::graph::detail
