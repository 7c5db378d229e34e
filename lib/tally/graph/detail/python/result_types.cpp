// What NumPy would know of a result, beyond its node: its own type, and whose memory it has.

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/statements/variables.hpp>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Names = std::set<std::string_view>;

/// The type that NumPy would give the plain result of a built-in function, if it is not Python's.
std::optional<Type> numpy_type_of_call(Expression const& callee, Array const& result,
                                       std::span<Argument const> arguments) {
  static Names const makes_python{"bool", "int", "float", "len"};
  static Names const keeps_type{"abs", "dot", "min", "max", "nanmin", "nanmax"};
  if (!result.plain || makes_python.contains(callee.text)) return std::nullopt;
  auto const type = numpy_type_of(result, arrays_among(arguments));
  if (!type) {
    bool const is_python = is_integer(result.type()) || keeps_type.contains(callee.text);
    return is_python ? std::nullopt : std::optional(result.type());
  }
  return type == Type::int32 && !keeps_type.contains(callee.text) ? Type::int64 : type;
}

std::optional<Dtype> narrow_type_of_call(std::string_view name, std::span<Argument const> arguments,
                                         Array const& result) {
  static Names const keeps_type{"abs",     "array",     "clip",  "concatenate", "copy",
                                "flatten", "full_like", "max",   "maximum",     "min",
                                "minimum", "ones_like", "ravel", "reshape",     "roll",
                                "stack",   "transpose", "where", "zeros_like"};
  if (!keeps_type.contains(name)) return std::nullopt;
  std::vector<Array> operands;
  for (Argument const& argument : arguments) {
    if (argument.value.is<Dtype>() || argument.value.is<Text>()) return std::nullopt;
    std::vector<Array> const arrays = arrays_in(argument.value);
    operands.insert(operands.end(), arrays.begin(), arrays.end());
  }
  return narrow_type_of(result, operands);
}

}  // namespace

std::optional<Dtype> narrow_type_of(Array const& result, std::span<Array const> operands) {
  std::optional<Dtype> storage;
  for (Array const& operand : operands) {
    if ((operand.plain && !operand.numpy_type) || operand.type() == Type::boolean) continue;
    if (!operand.narrow) return std::nullopt;
    if (!storage || size_of(*operand.narrow) > size_of(*storage)) storage = operand.narrow;
  }
  bool const is_alike = storage && category_of(type_of(*storage)) == category_of(result.type());
  return is_alike ? storage : std::nullopt;
}

Array as_in_numpy(Expression const& callee, Array result, std::span<Argument const> arguments) {
  static Names const rearranges{"ravel", "reshape", "transpose"};
  static Names const casts{"int32", "int64", "float32", "float64"};
  static Names const makes_array{"array", "load", "zeros", "ones", "full", "where"};
  std::string const& name = callee.text;
  Array const* const first = arguments.empty() ? nullptr : arguments[0].value.as<Array>();
  Array const given = first != nullptr ? *first : Array{};
  result.numpy_type = numpy_type_of_call(callee, result, arguments);
  result.is_table = name.starts_with("histogram");
  if (name != "load") result.narrow = narrow_type_of_call(name, arguments, result);
  bool const is_method = callee.kind == Expression::Kind::attribute && first != nullptr &&
                         arguments[0].at.offset == callee.operands[0].at.offset;
  bool const copies = (name == "copy" || name == "astype") && (given.is_0d_array || !is_method);
  bool const makes = makes_array.contains(name) || name.ends_with("_like") || name == "reshape";
  result.is_0d_array = result.rank() == 0 && (copies || (makes && !result.plain));

  if (result.has_memory() && (rearranges.contains(name) ||
                              (casts.contains(name) && given.id == result.id && !given.narrow))) {
    result.reference = casts.contains(name) ? given.reference : given.reference.rearranged();
    return result;
  }
  std::vector<Value> values;
  bool const needs_only_shape = name == "len" || name.ends_with("_like");
  for (Argument const& argument : arguments.subspan(needs_only_shape ? 1 : 0))
    values.push_back(argument.value);
  return *made_from(*result.context, result, values).as<Array>();
}

}  // namespace tally::graph::detail
