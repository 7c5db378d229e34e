// Python's operators and subscripts, on every kind of value.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <array>

namespace tally::graph::detail {
namespace {

using ops::Operation;

Value apply_to_numbers(Context& context, std::string_view symbol, Value const& left,
                       Value const& right) {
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
  Operation const operation = operations.at(symbol);
  bool const is_reversed = symbol == ">" || symbol == ">=";
  // So that a refusal gives the shapes in the deck's order.
  if (left.is<Array>() && right.is<Array>())
    common_shape(std::array{*left.as<Array>(), *right.as<Array>()});
  bool const is_pythons = context.dialect->numpy_types &&
                          context.here.source != deck::library_source && is_plain(left) &&
                          is_plain(right) && right.is<Array>();
  if (is_pythons && (symbol.starts_with('/') || symbol == "%"))
    context.check(equal(*right.as<Array>() + 0.0, 0), "division by zero", "ZeroDivisionError");
  if (is_pythons && symbol == "**" && left.is<Array>()) {
    Array const base = *left.as<Array>() + 0.0, exponent = *right.as<Array>() + 0.0;
    context.check(both(exponent < 0, equal(base, 0)), "0 has no negative power",
                  "ZeroDivisionError");
    context.check(both(apply(Operation::floor, exponent) < exponent, base < 0),
                  "this power of a negative number is complex: make the base complex()");
    // Elsewhere the infinity does no harm, since Python would have given no result.
    if (context.is_in_try) {
      context.check(apply(Operation::isinf, power(base, exponent)), "this power is too large",
                    "OverflowError");
    }
  }
  return apply_ufunc(context, operation,
                     is_reversed ? std::vector{right, left} : std::vector{left, right},
                     [&](std::vector<Array> const& operands) {
                       Array result = apply_operator(operation, operands[0], operands[1]);
                       warn_of_operator(operation, operands, result);
                       return follow_stretches(result, operands);
                     });
}

/// Python's `==` of two values that are known before the run.
bool are_equal(Context& context, Value const& a, Value const& b) {
  context.spend();
  if (a.is(Form::later) || b.is(Form::later)) return are_equal(context, settled(a), settled(b));
  if (a.is(Form::fields) != b.is(Form::fields) && !a.is<None>() && !b.is<None>())
    refuse("an object cannot be compared: compare its attributes");
  if ((a.is<Dtype>() || b.is<Dtype>()) && !a.is<None>() && !b.is<None>() && !is_numeric(a) &&
      !is_numeric(b))
    return to_dtype(a, "this") == to_dtype(b, "this");
  if (a.held.index() != b.held.index()) return false;
  if (a.is<Callable>()) return identical(a, b);
  if (a.is<Text>()) return a.as<Text>()->text == b.as<Text>()->text;
  if (a.is<Array>())
    return to_constant(equal(*a.as<Array>(), *b.as<Array>()), "an item of a compared tuple")
        .as<bool>();
  if (a.is<Tuple>()) {
    if (context.dialect->numpy_types && is_list(a) != is_list(b)) return false;
    auto const &left = a.as<Tuple>()->items(), &right = b.as<Tuple>()->items();
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [&](Value const& x, Value const& y) { return are_equal(context, x, y); });
  }
  if (!a.is<None>()) refuse("{} cannot be compared", describe(a));
  return true;
}

Tuple join(Context& context, Tuple const& a, Tuple const& b) {
  std::vector<Value> items = a.items();
  items.insert(items.end(), b.items().begin(), b.items().end());
  return {context, std::move(items), a.is_list()};
}

Tuple repeat(Context& context, Value const& once, Value const& times) {
  Tuple const tuple =
      *(context.dialect->aliases ? context.memory->own_items(once) : hold(context, once))
           .as<Tuple>();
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
    return is_numeric(x) &&
           (is_numeric(y) ||
            ((y.is<Tuple>() || is_list(y) || y.is<Range>()) && !is_plain(x) &&
             (has_memory(x) || !x.is<Array>() || !x.as<Array>()->context->dialect->numpy_types ||
              is_float(x.as<Array>()->type()))));
  };
  return absorbs(a, b) || absorbs(b, a);
}

/// An array that starts as a number is as good as that number, in work with another of its shape.
Value operand_beside(Context& context, Value const& value, Value const& other) {
  Memory& memory = *context.memory;
  auto const* const maybe = value.as(Form::maybe);
  if (maybe == nullptr || !is_plain(maybe->items[2])) return memory.open(value);
  Value const own = memory.use(maybe->items[0]);
  std::vector<Array> const beside = arrays_in(memory.load(other));
  if (beside.empty() || beside[0].shape() != arrays_in(own)[0].shape()) return memory.open(value);
  return apply_ufunc(context, Operation::where, {maybe->items[1], own, maybe->items[2]});
}

Array is_same_object(Context& context, Value const& a, Value const& b) {
  for (auto const& [one, other] : {std::tie(a, b), std::tie(b, a)}) {
    if (auto const* maybe = one.as(Form::maybe)) {
      return where(*maybe->items[1].as<Array>(), is_same_object(context, maybe->items[0], other),
                   is_same_object(context, maybe->items[2], other));
    }
  }
  auto const *x = a.as<Alias>(), *y = b.as<Alias>();
  if (x != nullptr && y != nullptr && x->steps.empty() && y->steps.empty()) {
    Links const& links = (*context.memory)[*x].links;
    if (auto const link = links.find(*y->cell); link != links.end() && link->second.when)
      return *link->second.when;
  }
  if (a.is<Array>() && b.is<Array>()) {
    auto const is_bool = [](Array const& own) { return own.plain && own.type() == Type::boolean; };
    if (!is_bool(*a.as<Array>()) && !is_bool(*b.as<Array>()))
      refuse("'is' of numbers, or of a deck's arrays, is not supported: compare with '=='");
    if (is_bool(*a.as<Array>()) && is_bool(*b.as<Array>()))
      return equal(*a.as<Array>(), *b.as<Array>());
  }
  return context.number(identical(a, b));
}

Array contains(Context& context, Value const& container, Value const& item) {
  if (auto const* dict = container.as(Form::dict))
    return context.number(find_key(*dict, item).has_value());
  if (container.is<Text>() && item.is<Text>())
    return context.number(container.as<Text>()->text.find(item.as<Text>()->text) !=
                          std::string::npos);
  if (!container.is<Tuple>())
    return to_truth(context, context.call_library("_contains", {container, item}), "this");
  Array any = context.number(false);
  for (Value const& own : *items_in(container))
    any = either(any, truth_of(context, apply_binary(context, "==", item, own), "a comparison"));
  return any;
}

Value apply_to_objects(Context& context, std::string_view symbol, Value const& left,
                       Value const& right) {
  if (is_text(left) && is_text(right) && symbol == "+") return join_texts(left, right);
  if (is_text(left) && symbol == "%")
    return context.call_function("core.later", {Text{"interpolate"}, left, right});
  if (left.is<Text>() && right.is<Array>() && symbol == "*")
    return context.call_function("_repeated_text", {left, right});
  if (left.is<Array>() && right.is<Text>() && symbol == "*")
    return context.call_function("_repeated_text", {right, left});
  if (symbol == "==" || symbol == "!=") {
    if (is_text(left) && is_text(right) && !(left.is<Text>() && right.is<Text>())) {
      Array const same = compare_texts(context, left, right);
      return symbol == "==" ? same : ~same;
    }
    bool const holds = are_equal(context, context.memory->use(left), context.memory->use(right)) ==
                       (symbol == "==");
    return context.plain(context.graph.constant(ops::Scalar::of(holds), false));
  }
  if (is_text(left) && is_text(right) && symbol == "<")
    return context.number(settled(left).as<Text>()->text < settled(right).as<Text>()->text);
  auto const *left_tuple = left.as<Tuple>(), *right_tuple = right.as<Tuple>();
  if (symbol == "+" && left_tuple != nullptr && right_tuple != nullptr)
    return join(context, *left_tuple, *right_tuple);
  for (auto const& [list, times] : {std::tie(left, right), std::tie(right, left)}) {
    if (symbol == "*" && is_list(list) && times.is<Array>() &&
        !context.settle(*times.as<Array>(), false).constant())
      return context.call_function("_repeated_list", {list, times});
  }
  if (symbol == "*" && left_tuple != nullptr) return repeat(context, left, right);
  if (symbol == "*" && right_tuple != nullptr) return repeat(context, right, left);
  char const* const advice =
      left.is<Sparse>() || right.is<Sparse>() ? ": a sparse matrix has only '@' and .shape"
      : left_tuple != nullptr || right_tuple != nullptr ? ": make an array with array()"
                                                        : "";
  refuse("'{}' is not defined for {} and {}{}", symbol, describe(left), describe(right), advice);
}

/// Whether a deck's own `@` takes it.
bool is_factor(Value const& value) {
  auto const shape = shape_of(value);
  return value.is<Tuple>() || (shape && shape->size() <= 2);
}

/// Where an operand is an instance whose class defines the operator. NumPy's own comes first.
std::optional<Value> apply_method(Context& context, std::string_view symbol, Value const& left,
                                  Value const& right) {
  Memory& memory = *context.memory;
  std::string const first = class_of_object(memory, left), second = class_of_object(memory, right);
  if (first.empty() && second.empty()) return std::nullopt;
  if (symbol.ends_with("in")) {
    auto const holds = call_special(context, right, "__contains__", {left});
    if (!holds) return std::nullopt;
    return apply_unary(context, "not",
                       symbol == "in" ? apply_unary(context, "not", *holds) : *holds);
  }
  std::string const name = method_of(symbol);
  if (name.empty()) return std::nullopt;
  // Python would ask a subclass on the right first.
  if (first != second && find_class_member(context, left, "__" + name + "__") &&
      find_class_member(context, right, "__r" + name + "__"))
    refuse("the classes of both operands define '{}': call the method that is meant", symbol);
  if (auto result = call_special(context, left, "__" + name + "__", {right})) return result;
  if (has_memory(memory.peek(left))) return std::nullopt;
  return call_special(context, right, "__r" + name + "__", {left});
}

}  // namespace

std::string method_of(std::string_view symbol) {
  static std::map<std::string_view, std::string_view> const names = {
      {"+", "add"}, {"-", "sub"}, {"*", "mul"}, {"/", "truediv"}, {"@", "matmul"}, {"**", "pow"}};
  auto const entry = names.find(symbol);
  return std::string(entry != names.end() ? entry->second : "");
}

Array truth_of(Context& context, Value const& value, std::string_view what) {
  if (value.is(Form::later)) return ~compare_texts(context, value, Text{});
  if (!value.is(Form::maybe)) {
    for (char const* const method : {"__bool__", "__len__"}) {
      if (auto const own = call_special(context, value, method))
        return truth_of(context, *own, what);
    }
  }
  return to_truth(context,
                  value.is(Form::maybe) ? context.memory->load(value) : context.memory->open(value),
                  what);
}

Value apply_unary(Context& context, std::string_view symbol, Value const& given) {
  std::string const what = fmt::format("the operand of '{}'", symbol);
  if (symbol == "not") return ~truth_of(context, given, what);
  if (auto own = symbol == "-" ? call_special(context, given, "__neg__") : std::nullopt)
    return *own;
  Value const operand = context.memory->use(given), x = to_numeric(context, operand, what);
  if (symbol == "+") return made_from(context, x, {&operand, 1});
  Operation const operation = symbol == "-" ? Operation::negative : Operation::invert;
  return made_from(context,
                   apply_ufunc(context, operation, {x},
                               [&](std::vector<Array> const& own) {
                                 bool const counts = context.dialect->numpy_types && own[0].plain &&
                                                     own[0].type() == Type::boolean;
                                 Array result =
                                     apply_operator(operation, counts ? own[0] + 0 : own[0]);
                                 warn_of_operator(operation, own, result);
                                 return follow_stretches(result, own);
                               }),
                   {&operand, 1});
}

Value apply_binary(Context& context, std::string_view symbol, Value const& first,
                   Value const& second) {
  Memory& memory = *context.memory;
  if (symbol.starts_with("is")) {
    Array const holds = is_same_object(context, first, second);
    return symbol == "is" ? holds : ~holds;
  }
  if (auto own = apply_method(context, symbol, first, second)) return *own;
  Value const left = operand_beside(context, first, second),
              right = operand_beside(context, second, first);
  if (symbol.ends_with("in")) {
    Array const holds = contains(context, right, memory.use(left));
    return symbol == "in" ? holds : ~holds;
  }
  if (symbol == "@") {
    if (context.dialect->numpy_types || !is_factor(left) || !is_factor(right))
      return context.call_library("numpy.matmul", {left, right});
    std::array const factors{memory.use(left), memory.use(right)};
    return made_from(context, multiply_matrices(context, factors[0], factors[1]), factors);
  }
  if (symbol == "+" && is_list(left) && is_list(right) &&
      (left.is(Form::rows) || right.is(Form::rows)))
    return context.call_function("_joined_lists", {first, second});
  if (!is_arithmetic(left, right)) return apply_to_objects(context, symbol, left, right);
  Value const a = to_numeric(context, memory.use(left), "an operand");
  return made_from(
      context,
      apply_to_numbers(context, symbol, a, to_numeric(context, memory.use(right), "an operand")),
      std::array{left, right});
}

Value subscript_object(Context& context, Value const& value, Value const& index) {
  Memory& memory = *context.memory;
  if (auto item = call_special(context, value, "__getitem__", {index})) return *item;
  // A dict that will have more keys is as good as that one, for those that both have.
  if (auto const* maybe = value.as(Form::maybe)) {
    Value const small = memory.peek(maybe->items[2]);
    if (small.is(Form::dict) && find_key(*small.as<Compound>(), index)) {
      if (auto item = memory.select(*maybe->items[1].as<Array>(),
                                    subscript_object(context, maybe->items[0], index),
                                    subscript_object(context, maybe->items[2], index)))
        return *item;
    }
  }
  Value const object = present(context, value), whole = settled(memory.open(object));
  Value part = subscript(context, whole, index);
  auto const* const alias = object.as<Alias>();
  if (alias == nullptr) return part;
  if (whole.is(Form::rows)) {
    if (!index.is<Slice>()) return memory.item_of(*alias, part);
    Alias copy = memory.make_cell(part);
    for (auto const& [id, link] : Links(memory[*alias].links)) {
      if (!link.when) memory.link(*copy.cell, id, {});
    }
    return copy;
  }
  if (!is_numeric(whole) || !has_memory(part)) return part;
  if (!is_basic(index)) {
    // With arrays beside slices, NumPy's result need not be in C's order.
    memory.has_transposed =
        memory.has_transposed ||
        (index.is<Tuple>() && std::ranges::any_of(*items_in(index), &Value::is<Slice>));
    return part;
  }
  Alias view = *alias;
  view.steps.push_back({"", {index}});
  return view;
}

Slice make_slice(Value const& start, Value const& stop, Value const& step) {
  auto const bound = [](Value const& value) {
    return value.is<None>() ? std::nullopt : std::optional(to_index(value, "a bound of a slice"));
  };
  return {bound(start), bound(stop),
          step.is<None>() ? std::nullopt : std::optional(to_integer(step, "the step of a slice"))};
}

}  // namespace tally::graph::detail
