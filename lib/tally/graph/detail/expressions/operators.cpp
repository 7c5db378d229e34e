// Python's operators and attributes, on every kind of value.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

using ops::Operation;

Array apply_to_arrays(std::string_view symbol, Array const& a, Array const& b) {
  static std::map<std::string_view, Operation> const operations = {
      {"+", Operation::add},           {"-", Operation::subtract},
      {"*", Operation::multiply},      {"/", Operation::divide},
      {"//", Operation::floor_divide}, {"%", Operation::remainder},
      {"&", Operation::bitwise_and},   {"|", Operation::bitwise_or},
      {"^", Operation::bitwise_xor},   {"<<", Operation::left_shift},
      {">>", Operation::right_shift},  {"<", Operation::less},
      {"<=", Operation::less_equal},   {"==", Operation::equal},
      {"!=", Operation::not_equal},    {"**", Operation::power},
      {">", Operation::less},          {">=", Operation::less_equal}};
  std::array const operands{a, b};
  common_shape(operands);  // So that a refusal gives the shapes in the deck's order.
  Operation const operation = operations.at(symbol);
  Array result = symbol == ">" || symbol == ">=" ? apply_operator(operation, b, a)
                                                 : apply_operator(operation, a, b);
  warn_of_operator(operation, operands, result);
  return follow_stretches(result, operands);
}

/// Python's `==` of two values that are known before the run.
bool are_equal(Context& context, Value const& a, Value const& b) {
  context.spend();
  if (a.held.index() != b.held.index()) return false;
  if (a.is<Text>()) return a.as<Text>()->text == b.as<Text>()->text;
  if (a.is<Type>()) return *a.as<Type>() == *b.as<Type>();
  if (a.is<Array>())
    return to_constant(equal(*a.as<Array>(), *b.as<Array>()), "an item of a compared tuple")
        .as<bool>();
  if (a.is<Tuple>()) {
    auto const &left = a.as<Tuple>()->items(), &right = b.as<Tuple>()->items();
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [&](Value const& x, Value const& y) { return are_equal(context, x, y); });
  }
  if (!a.is<None>()) refuse("{} cannot be compared", describe(a));
  return true;
}

Text join(Text const& a, Text const& b) {
  return make_text(a.text + b.text, a.text.empty() ? b.from_command_line : a.from_command_line);
}

Tuple join(Context& context, Tuple const& a, Tuple const& b) {
  std::vector<Value> items = a.items();
  items.insert(items.end(), b.items().begin(), b.items().end());
  return {context, std::move(items), a.is_list()};
}

Tuple repeat(Context& context, Value const& once, Value const& times) {
  Tuple const tuple = *hold(context, once).as<Tuple>();
  std::vector<Value> items;
  for (Index k = to_integer(times, "what multiplies a tuple or list"); k > 0; --k) {
    context.spend(std::ssize(tuple.items()) + 1);
    items.insert(items.end(), tuple.items().begin(), tuple.items().end());
  }
  return {context, std::move(items), tuple.is_list()};
}

/// Whether NumPy's operator would take over, treating the other operand as an array too.
bool is_arithmetic(Value const& a, Value const& b) {
  auto const absorbs = [](Value const& x, Value const& y) {
    return x.is<Array>() && (y.is<Array>() || (y.is<Tuple>() && !x.as<Array>()->plain));
  };
  return absorbs(a, b) || absorbs(b, a);
}

}  // namespace

Value apply_unary(Context& context, std::string_view symbol, Value const& operand) {
  std::string const what = fmt::format("the operand of '{}'", symbol);
  if (symbol == "not") return ~to_truth(operand, what);
  Array const x = to_array(context, operand, what);
  if (symbol == "+") return made_from(context, x, {&operand, 1});
  Operation const operation = symbol == "-" ? Operation::negative : Operation::invert;
  Array result = apply_operator(operation, x);
  warn_of_operator(operation, {&x, 1}, result);
  return made_from(context, follow_stretches(result, {&x, 1}), {&operand, 1});
}

Value apply_binary(Context& context, std::string_view symbol, Value const& left,
                   Value const& right) {
  if (symbol == "@")
    return made_from(context, multiply_matrices(context, left, right), std::array{left, right});
  if (is_arithmetic(left, right)) {
    Array const a = to_array(context, left, "an operand");
    return made_from(context, apply_to_arrays(symbol, a, to_array(context, right, "an operand")),
                     std::array{left, right});
  }
  if (symbol == "==" || symbol == "!=") {
    bool const holds = are_equal(context, left, right) == (symbol == "==");
    return context.plain(context.graph.constant(ops::Scalar::of(holds), false));
  }
  auto const *left_tuple = left.as<Tuple>(), *right_tuple = right.as<Tuple>();
  if (symbol == "+" && left.is<Text>() && right.is<Text>())
    return join(*left.as<Text>(), *right.as<Text>());
  if (symbol == "+" && left_tuple != nullptr && right_tuple != nullptr) {
    return join(context, *left_tuple, *right_tuple);
  }
  if (symbol == "*" && left_tuple != nullptr) return repeat(context, left, right);
  if (symbol == "*" && right_tuple != nullptr) return repeat(context, right, left);
  char const* const advice =
      left.is<Sparse>() || right.is<Sparse>() ? ": a sparse matrix has only '@' and .shape"
      : left_tuple != nullptr || right_tuple != nullptr ? ": make an array with array()"
                                                        : "";
  refuse("'{}' is not defined for {} and {}{}", symbol, describe(left), describe(right), advice);
}

Value attribute_of(Context& context, Value const& value, std::string_view name) {
  if (auto const shape = shape_of(value)) {
    auto const* array = value.as<Array>();
    if (array != nullptr && array->stretch && !array->stretch->is_promised && name == "size") {
      context.warn(context.extent(array->size()).id,
                   "this is the size of the array even when NumPy has something smaller: give the "
                   "value one shape throughout");
    }
    if (name == "ndim") return context.extent(std::ssize(*shape));
    if (name == "size") return context.extent(element_count(*shape));
    if (name == "shape") {
      std::vector<Value> extents;
      for (Index const extent : *shape) extents.emplace_back(context.extent(extent));
      return Tuple(context, std::move(extents));
    }
  }
  if (auto const* array = value.as<Array>()) {
    if (name == "T") {
      Array turned = transpose(*array);
      turned.reference = array->reference.rearranged();
      turned.narrow = array->narrow;
      return turned;
    }
    if (name == "dtype") return array->type();
    if (builtins().contains(name)) refuse("'{0}' is a function: call it, as in {0}(x)", name);
  }
  constexpr std::string_view known[] = {"shape", "size", "ndim", "dtype"};
  std::string const advice = value.is<Array>() ? suggest(name, known) : "";
  refuse("{} has no attribute '{}'{}", describe(value), name, advice);
}

}  // namespace tally::graph::detail
