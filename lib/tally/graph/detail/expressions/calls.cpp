// The Evaluator's calls: of built-in functions, of methods, and of a deck's own, which are inlined.

#include <tally/graph/detail/expressions/evaluator.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

/// Names that cannot be called in an expression, and what to write instead.
std::map<std::string_view, std::string_view> const advice = {
    {"param",
     "needs an assignment of its own, to one name, outside loops and functions: 'n = param(100)'"},
    {"record", "is a statement of its own, and has no value"},
    {"save", "is a statement of its own, and has no value"},
    {"range", "can only be looped over: for an array, write arange()"},
    {"enumerate", "can only be looped over"},
    {"zip", "can only be looped over"},
    {"steps", "needs a host program that steps the deck, and can only be looped over"},
    {"print", "is not supported: write record(name=value) in a loop, or save(name=value)"},
    {"input", "is not supported: declare a parameter, as in 'n = param(100)'"},
    {"open", "is not supported: read files with load() or frames()"},
    {"loadtxt", "is not supported: write load(path)"},
    {"genfromtxt", "is not supported: write load(path)"},
    {"round", "is not supported: write rint(x), or int(rint(x)) for an integer"},
    {"reversed", "is not supported: write range(n - 1, -1, -1), or x[::-1]"},
    {"pow", "is not supported: write x ** y"},
    {"power", "is not supported: write x ** y"},
    {"square", "is not supported: write x ** 2"},
    {"mod", "is not supported: write x % y"},
    {"matmul", "is not supported: write a @ b"},
    {"outer", "is not supported: write a[:, None] * b"},
    {"diff", "is not supported: write x[1:] - x[:-1]"},
    {"meshgrid", "is not supported: broadcast x[None, :] with y[:, None]"},
    {"eye", "is not supported: write float64(arange(n)[:, None] == arange(n))"},
    {"empty", "is not supported: write zeros(shape)"},
    {"asarray", "is not supported: write array(values)"},
    {"list", "is not supported: write array(values)"},
    {"logical_and", "is not supported: write a & b"},
    {"logical_or", "is not supported: write a | b"},
    {"logical_not", "is not supported: write ~a"}};

/// `x.reshape(2, 3)` means `x.reshape((2, 3))`.
void pack_extents(Context& context, std::vector<Argument>& arguments) {
  if (arguments.size() < 3 || !arguments.back().keyword.empty()) return;
  std::vector<Value> extents;
  for (std::size_t k = 1; k < arguments.size(); ++k) extents.push_back(arguments[k].value);
  arguments.resize(2);
  arguments[1].value = Tuple(context, std::move(extents));
}

/// What a call gives, once its body is lowered. The caller's flow was `unskipped` before it.
Value returned_value(Context& context, Frame const& frame, Array const& unskipped) {
  bool const has_value = !frame.returns.empty() && !frame.returns[0].variable.value.is<None>();
  if (has_value && !frame.has_returned)
    context.check(context.number(true),
                  fmt::format("{} ends with no value to 'return'", frame.call));
  context.flow.unskipped = unskipped;
  context.aliases.end_call(frame.number);
  if (frame.returns.empty()) return None{};
  Value const value = select_one(frame.call, frame.returns).value;
  if (auto const* unusable = value.as<Unusable>())
    context.source.fail(unusable->at, unusable->reason);
  return refer_to(context, {frame.number, frame.call}, value);
}

}  // namespace

bool is_random(std::string_view function) { return function == "uniform" || function == "normal"; }

bool is_stateful(std::string_view function) {
  return is_random(function) || function.starts_with("running_");
}

bool is_output(std::string_view function) { return function == "record" || function == "save"; }

bool Evaluator::calls(Expression const& expression, bool (*is_wanted)(std::string_view)) const {
  std::set<std::string_view> names;
  std::function<void(Expression const&)> const note = [&](Expression const& part) {
    if (part.kind != Syntax::call || !names.insert(part.operands[0].text).second) return;
    auto const function = functions_.find(part.operands[0].text);
    if (function == functions_.end()) return;
    deck::walk(function->second.definition->body,
               [&](deck::Statement const& inner) { deck::walk(inner.value, note); });
  };
  deck::walk(expression, note);
  return std::any_of(names.begin(), names.end(), is_wanted);
}

void Evaluator::define(deck::Statement const& definition) {
  Function function{&definition};
  std::set<std::string_view> names;
  for (Expression const& parameter : definition.targets) {
    context_.here = parameter.at;
    if (!names.insert(parameter.text).second)
      refuse("two arguments are called '{}'", parameter.text);
    function.signature += (function.signature.empty() ? "" : ", ") + parameter.text;
    if (parameter.kind != Syntax::keyword) continue;
    function.signature += "=...";
    // Python makes a default once, and gives each call the same array.
    Value const value = evaluate(parameter);
    Name const name{-1 - definition.at.offset, parameter.text};
    bind_to(context_, name, value);
    function.defaults[parameter.text] = refer_to(context_, name, value);
  }
  functions_[definition.text] = std::move(function);
}

std::vector<Argument> Evaluator::evaluate_arguments(Expression const& call) {
  std::vector<Argument> arguments;
  for (Expression const& argument : std::span(call.operands).subspan(1)) {
    std::string keyword = argument.kind == Syntax::keyword ? argument.text : "";
    arguments.push_back({std::move(keyword), evaluate(argument), argument.at});
  }
  context_.here = call.at;
  return arguments;
}

Value Evaluator::evaluate_call(Expression const& call) {
  Expression const& callee = call.operands[0];
  if (callee.kind != Syntax::name && callee.kind != Syntax::attribute) {
    refuse("only a function's name can be called: is an operator missing before the bracket?");
  }
  if (callee.kind == Syntax::attribute && !is_numpy(callee.operands[0])) return call_method(call);
  std::string const& name = callee.text;
  if (callee.kind == Syntax::name && functions_.contains(name)) {
    return inline_function(functions_.at(name), evaluate_arguments(call));
  }
  if (!builtins().contains(name)) refuse_function(name);
  std::vector<Argument> const arguments = evaluate_arguments(call);
  if ((name == "min" || name == "max") && arguments.size() > 1 && arguments[1].keyword.empty()) {
    refuse(
        "{0}() reduces one array, and takes 'axis' by name: to compare two values, write "
        "{0}imum(a, b)",
        name);
  }
  return call_builtin(call, arguments);
}

Value Evaluator::call_method(Expression const& call) {
  Expression const& callee = call.operands[0];
  std::string const& name = callee.text;
  Value const self = evaluate(callee.operands[0]);
  context_.here = call.at;
  if (name == "append") refuse("lists cannot grow: keep each iteration's value with record()");
  if (!builtins().contains(name)) refuse_function(name);
  if (!builtins().at(name).is_method) refuse("'{0}' is not a method: write {0}(x)", name);

  std::vector<Argument> arguments = evaluate_arguments(call);
  arguments.insert(arguments.begin(), {"", self, callee.operands[0].at});
  if (name == "reshape" || name == "transpose") pack_extents(context_, arguments);
  return call_builtin(call, arguments);
}

Value Evaluator::call_builtin(Expression const& call, std::vector<Argument> const& arguments) {
  std::string const& name = call.operands[0].text;
  if (in_function() && is_stateful(name)) {
    refuse("{}() cannot be called inside a 'def': call it outside, and pass the result in", name);
  }
  Builtin const builtin = builtins().at(name);
  auto const place = std::lower_bound(random_calls_.begin(), random_calls_.end(), call.at.offset);
  auto const random_call = static_cast<int>(place - random_calls_.begin());
  if (is_random(name) && random_call >= deck::max_random_calls) {
    refuse("the deck has more random calls than the limit of {}", deck::max_random_calls);
  }
  Value value = call_unstretched(context_, name, arguments, [&](std::vector<Argument> given) {
    for (Argument& argument : given) {
      if (auto const* number = argument.value.as<Array>()) argument.value = with_one_type(*number);
    }
    Call bound(context_, name, builtin.signature, std::move(given));
    bound.random_call = random_call;
    return builtin.lower(bound);
  });
  if (value.is<Array>()) warn_of_call(call.operands[0], arguments, *value.as<Array>());
  return map_arrays(context_, value, [&](Array const& result) {
    return as_in_numpy(call.operands[0], result, arguments);
  });
}

Value Evaluator::inline_function(Function& function, std::vector<Argument> arguments) {
  deck::Statement const& definition = *function.definition;
  if (function.is_running)
    refuse("'{}' calls itself: recursion is not supported, so write a loop", definition.text);
  context_.spend(std::ssize(definition.targets));
  Call const call(context_, definition.text, function.signature, std::move(arguments));
  Frame frame{++calls_, definition.text + "()"};
  Variables& locals = frame.variables;
  for (Expression const& parameter : definition.targets) {
    auto const* argument = call.find(parameter.text);
    locals[parameter.text] = {
        argument != nullptr ? argument->value : function.defaults.at(parameter.text), parameter.at,
        context_.number(true)};
    bind_to(context_, {frame.number, parameter.text}, locals[parameter.text].value);
  }

  int const caller_line = context_.here.line;
  if (!in_function()) context_.caller_line = caller_line;
  Frame* const caller = std::exchange(frame_, &frame);
  function.is_running = true;
  Array const unskipped = context_.flow.unskipped;
  warn_of_globals(context_, definition);
  lower_block_(definition.body);
  context_.here = definition.at;
  Value result = returned_value(context_, frame, unskipped);
  function.is_running = false;
  frame_ = caller;
  if (!in_function()) context_.caller_line = 0;
  context_.graph.set_line(caller_line);
  return result;
}

void Evaluator::refuse_function(std::string const& name) const {
  if (advice.contains(name)) refuse("{}() {}", name, advice.at(name));
  if (find(name) != nullptr) refuse("'{}' is a variable, not a function", name);
  std::vector<std::string_view> known{"record", "save", "param", "range"};
  for (auto const& entry : functions_) known.emplace_back(entry.first);
  for (auto const& entry : builtins()) known.emplace_back(entry.first);
  refuse("unknown function '{}'{}", name, suggest(name, known));
}

}  // namespace tally::graph::detail
