// The functions of the table of operations, `where`, `clip` and the casts.

#include <tally/graph/detail/builtins/signatures.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

namespace tally::graph::detail {
namespace {

Value lower_function(Call const& call) {
  ops::Operation const operation = ops::find_function(call.name).value();
  std::vector<Array> operands{call.array("x")};
  if (ops::signature(operation).arity == 2) operands.push_back(call.array("y"));
  return elementwise(operation, std::move(operands));
}

Value lower_where(Call const& call) {
  Array const condition = call.array("condition"), x = call.array("x"), y = call.array("y");
  return where(condition, x, y);
}

Value lower_clip(Call const& call) {
  Array x = call.array("x");
  // As in NumPy, a plain bound that int32 cannot hold is one that no element reaches.
  auto const bound = [&](char const* parameter) {
    Array const given = call.array(parameter);
    bool const narrows = x.type() == Type::int32 && given.plain && given.type() == Type::int64;
    return narrows ? minimum(maximum(given, INT32_MIN), INT32_MAX) : given;
  };
  if (call.has("min")) x = maximum(x, bound("min"));
  if (call.has("max")) x = minimum(x, bound("max"));
  return x;
}

template <Type type>
Value lower_cast(Call const& call) {
  return cast(call.array("x"), type);
}

/// Python's `bool`, `int` and `float`, which make plain numbers.
template <Type type>
Value lower_plain_cast(Call const& call) {
  return plain_if_scalar(cast(call.array("x"), type));
}

Value lower_astype(Call const& call) {
  return cast(call.array("x"), call.type("dtype", Type::float64));
}

}  // namespace

void add_elementwise(Builtins& table) {
  for (ops::Operation const operation : ops::functions()) {
    ops::Signature const& signature = ops::signature(operation);
    table[signature.name] = {signature.arity == 1 ? "x" : "x, y", lower_function};
  }
  table["where"] = {"condition, x, y", lower_where};
  table["clip"] = {"x, min=None, max=None", lower_clip, true};
  table["astype"] = {"x, dtype", lower_astype, true};
  table["int32"] = {"x", lower_cast<Type::int32>};
  table["int64"] = {"x", lower_cast<Type::int64>};
  table["float32"] = {"x", lower_cast<Type::float32>};
  table["float64"] = {"x", lower_cast<Type::float64>};
  table["bool"] = {"x", lower_plain_cast<Type::boolean>};
  table["int"] = {"x", lower_plain_cast<Type::int64>};
  table["float"] = {"x", lower_plain_cast<Type::float64>};
}

}  // namespace tally::graph::detail
