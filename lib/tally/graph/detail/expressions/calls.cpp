// The Evaluator's calls: which function a call means, and those that have no body.
//
// A deck's own built-in functions come first, and give the meaning that the manual gives them. What
// they do not take goes to NumPy's function of the same name.

#include <tally/graph/detail/expressions/evaluator.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/primitives.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/statements/iterators.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

/// `x.reshape(2, 3)` means `x.reshape((2, 3))`.
void pack_extents(Context& context, std::vector<Argument>& arguments) {
  if (arguments.size() < 3 || !arguments.back().keyword.empty()) return;
  std::vector<Value> extents;
  for (std::size_t k = 1; k < arguments.size(); ++k) extents.push_back(arguments[k].value);
  arguments.resize(2);
  arguments[1].value = Tuple(context, std::move(extents));
}

/// Whether a deck's own functions might take it.
bool is_ordinary(Value const& value) {
  if (value.is<Tuple>()) return std::ranges::all_of(*items_in(value), is_ordinary);
  return !value.is<Compound>() && !value.is<Ragged>() && !value.is<Callable>() &&
         !value.is<Range>();
}

/// Whether a call of `sum`, `max` or the like can only mean Python's.
bool is_pythons(Expression const& call) {
  std::string const& name = call.operands[0].text;
  bool const compares =
      (name == "min" || name == "max") && call.operands.size() > 2 &&
      (call.operands[2].kind != Syntax::keyword || call.operands[2].text == "key");
  return compares || (call.operands.size() > 1 && call.operands[1].kind == Syntax::comprehension);
}

std::vector<Argument> as_arguments(std::vector<Value> const& values, deck::Location const& at) {
  std::vector<Argument> arguments;
  arguments.reserve(values.size());
  for (Value const& value : values) arguments.push_back({"", value, at});
  return arguments;
}

}  // namespace

bool is_random(std::string_view function) { return function == "uniform" || function == "normal"; }

bool is_stateful(std::string_view function) {
  return is_random(function) || function.starts_with("running_");
}

bool is_output(std::string_view function) { return function == "record" || function == "save"; }

bool Evaluator::calls(deck::Statement const& statement, bool (*is_wanted)(std::string_view)) const {
  if (!context_.dialect->deck_names) return false;
  std::set<std::string_view> names;
  std::function<void(Expression const&)> const note = [&](Expression const& part) {
    if (part.kind != Syntax::call || !names.insert(part.operands[0].text).second) return;
    auto const function = functions_.find(part.operands[0].text);
    if (function != functions_.end())
      deck::walk_expressions(*function->second.closure->definition, note);
  };
  deck::walk_expressions(statement, note);
  return std::any_of(names.begin(), names.end(), is_wanted);
}

bool Evaluator::calls(Expression const& expression, bool (*is_wanted)(std::string_view)) const {
  return calls(deck::Statement{.value = expression}, is_wanted);
}

std::vector<Argument> Evaluator::evaluate_arguments(Expression const& call) {
  std::vector<Argument> arguments;
  for (Expression const& argument : std::span(call.operands).subspan(1)) {
    bool const has_name = argument.kind == Syntax::keyword,
               is_starred = argument.kind == Syntax::starred;
    Expression const& own = has_name || is_starred ? argument.operands[0] : argument;
    EagerItems const items(context_, own);
    Value const value = evaluate_iterable(own);
    if (call.is_call_of("any") || call.is_call_of("all") || call.is_call_of("next"))
      items.require_no_effect();
    if (!is_starred) {
      arguments.push_back({has_name ? argument.text : "", value, argument.at, &own});
    } else if (argument.text == "*") {
      for (Value const& item : read_sequence(context_, value).all(context_))
        arguments.push_back({"", item, argument.at});
    } else {
      Value const dict = memory_.open(value);
      if (!dict.is(Form::dict)) refuse("'**' needs a dict, not {}", describe(dict));
      auto item = items_in(dict)->begin();
      for (Value const& key : dict.as<Compound>()->keys) {
        if (!key.is<Text>()) refuse("'**' needs keys that are strings");
        arguments.push_back({key.as<Text>()->text, *item++, argument.at});
      }
    }
  }
  std::stable_partition(arguments.begin(), arguments.end(),
                        [](Argument const& own) { return own.keyword.empty(); });
  context_.here = call.at;
  return arguments;
}

Value Evaluator::evaluate_call(Expression const& expression) {
  Expression const& callee = expression.operands[0];
  std::string const& name = callee.text;
  bool const is_bare = callee.kind == Syntax::name, has_dot = callee.kind == Syntax::attribute;
  Variable const* const variable = is_bare ? find(name) : nullptr;
  if (!context_.dialect->deck_names || (!is_bare && !has_dot) ||
      (variable != nullptr && (variable->value.is<Callable>() || variable->value.is<Dtype>()))) {
    Value const function = evaluate(callee);
    return call(function, evaluate_arguments(expression));
  }
  if (is_bare && functions_.contains(name))
    return call(functions_.at(name), evaluate_arguments(expression));
  if (is_bare && name == "steps") return start_steps(context_, expression);

  if (has_dot && !is_numpy(callee.operands[0])) {
    Value const self = evaluate(callee.operands[0]);
    std::vector<Argument> arguments = evaluate_arguments(expression);
    auto const as_method = [&, given = arguments] {
      std::vector<Argument> rest = given;
      context_.here = callee.at;
      Value function = attribute_of(context_, self, name);
      auto* const method = std::get_if<Callable>(&function.held);
      if (method != nullptr && !method->bound.empty())
        rest.insert(rest.begin(),
                    {"", std::exchange(method->bound, {})[0], callee.at, callee.operands.data()});
      return call(function, rest);
    };
    if (!builtins().contains(name) || !builtins().at(name).is_method) return as_method();
    arguments.insert(arguments.begin(), {"", self, callee.operands[0].at});
    if (name == "reshape" || name == "transpose") pack_extents(context_, arguments);
    return call_in_deck(expression, arguments, as_method);
  }

  bool const means_pythons = is_bare && is_pythons(expression) && is_function("python." + name);
  auto const whole = whole_name(name, means_pythons);
  bool const is_own = builtins().contains(name) && !means_pythons;
  if (is_bare && !is_own && !whole && !find_dtype(name)) refuse_function(name);
  std::vector<Argument> const arguments = evaluate_arguments(expression);
  auto const as_numpys = [&] {
    bool const is_member = has_dot && (!is_own || !whole || whole->starts_with("python."));
    return call(is_member ? evaluate(callee)
                : whole   ? Value(Callable{*whole})
                          : to_dtype(Text{name}, "this"),
                arguments);
  };
  if (is_own && !whole && !find_dtype(name)) return call_builtin(expression, arguments);
  return is_own ? call_in_deck(expression, arguments, as_numpys) : as_numpys();
}

Value Evaluator::call_in_deck(Expression const& call, std::vector<Argument> const& arguments,
                              std::function<Value()> const& otherwise) {
  auto const suits = [&](Argument const& argument) {
    return is_ordinary(memory_.load(argument.value));
  };
  // These may give a view, which only NumPy's functions can.
  std::string const& name = call.operands[0].text;
  bool const may_share =
      context_.dialect->aliases && (name == "reshape" || name == "ravel" || name == "transpose");
  if (may_share || !std::ranges::all_of(arguments, suits)) return otherwise();
  try {
    return call_builtin(call, arguments);
  } catch (InputError const&) {
    auto const is_long = [](Argument const& own) {
      return own.value.is<Tuple>() && std::ssize(*items_in(own.value)) > deck::max_unrolled;
    };
    if (std::ranges::any_of(arguments, is_long)) throw;  // It would be written out.
    Failure const first(context_);
    context_.here = call.at;
    try {
      return otherwise();
    } catch (InputError const&) {
      first.raise();
    }
  }
}

Value Evaluator::call_builtin(Expression const& call, std::vector<Argument> const& arguments) {
  std::string const& name = call.operands[0].text;
  if (is_stateful(name) && (in_function() || context_.unrolled > 0)) {
    refuse(
        "{}() cannot be called inside a 'def', a comprehension or a loop over a tuple: call it "
        "outside, and pass the result in",
        name);
  }
  Builtin const builtin = builtins().at(name);
  auto const place = std::lower_bound(random_calls_.begin(), random_calls_.end(), call.at.offset);
  auto const random_call = static_cast<int>(place - random_calls_.begin());
  if (is_random(name) && random_call >= deck::max_random_calls) {
    refuse("the deck has more random calls than the limit of {}", deck::max_random_calls);
  }
  if ((name == "min" || name == "max") && call.operands[0].kind == Syntax::attribute &&
      is_numpy(call.operands[0].operands[0]) && arguments.size() > 1 &&
      arguments[1].keyword.empty() && has_memory(arguments[1].value))
    refuse("{0}() reduces one array: to compare two, write {0}imum(a, b)", name);
  std::vector<Argument> loaded = arguments;
  for (Argument& argument : loaded) argument.value = memory_.use(argument.value);
  Value value = call_unstretched(context_, name, loaded, [&](std::vector<Argument> given) {
    for (Argument& argument : given) {
      if (auto const* number = argument.value.as<Array>()) argument.value = with_one_type(*number);
    }
    Call bound(context_, name, builtin.signature, std::move(given));
    bound.random_call = random_call;
    return builtin.lower(bound);
  });
  if (value.is<Array>()) warn_of_call(call.operands[0], loaded, *value.as<Array>());
  return map_arrays(context_, value, [&](Array const& result) {
    return as_in_numpy(call.operands[0], result, loaded);
  });
}

Value Evaluator::call(Value const& callee, std::vector<Argument> arguments) {
  if (callee.is<Dtype>()) {
    arguments.insert(arguments.begin(), {"", callee, context_.here});
    return call_library("_construct", std::move(arguments));
  }
  if (callee.is(Form::maybe)) return call(present(context_, callee), std::move(arguments));
  if (!callee.is<Callable>() && memory_.open(callee).is(Form::fields))
    return call(attribute_of(context_, callee, "__call__"), std::move(arguments));
  auto const* const function = callee.as<Callable>();
  if (function == nullptr || (!function->closure && !is_function(function->name))) {
    refuse("{} cannot be called: is an operator missing before the bracket?",
           function != nullptr ? "a module" : describe(memory_.open(callee)));
  }
  auto const first = as_arguments(function->bound, context_.here);
  arguments.insert(arguments.begin(), first.begin(), first.end());
  if (function->closure) return call_closure(*function->closure, std::move(arguments));
  bool const is_core = function->name.starts_with("core.") || primitives().contains(function->name);
  return is_core ? call_core(function->name, std::move(arguments))
                 : call_library(function->name, std::move(arguments));
}

Value Evaluator::call_core(std::string const& name, std::vector<Argument> arguments) {
  auto const primitive = primitives().find(name);
  bool const is_primitive = primitive != primitives().end();
  std::vector<Value> values;
  for (Argument& argument : arguments) {
    if (!is_primitive || !primitive->second.takes_objects)
      argument.value = memory_.use(argument.value);
    if (is_primitive && !argument.keyword.empty())
      refuse("{}() takes no argument by name", name.substr(name.find('.') + 1));
    if (is_primitive) values.push_back(std::move(argument.value));
  }
  if (is_primitive) return primitive->second.lower(context_, values);
  std::string const own = name.substr(name.find('.') + 1);
  Builtin const builtin = builtins().at(own);
  return builtin.lower(Call(context_, own, builtin.signature, std::move(arguments)));
}

Value Evaluator::call_library(std::string const& name, std::vector<Argument> arguments) {
  auto const entry = library().find(name);
  LibraryFunction function = entry != library().end() ? entry->second : library().at("_operation");
  auto const through = [&](char const* wrapper, std::vector<Value> const& more) {
    auto const first = as_arguments(more, context_.here);
    arguments.insert(arguments.begin(), first.begin(), first.end());
    return call_closure({&library().at(wrapper).definition(), nullptr, &numpy_dialect},
                        std::move(arguments));
  };
  bool const is_operation = entry == library().end();
  if (is_operation || function.is_ufunc) {
    Index const arity = is_operation ? ops::signature(*ops::find_function(name.substr(6))).arity
                                     : std::ssize(function.definition().targets);
    if (std::ssize(arguments) != arity || !arguments.back().keyword.empty())
      return through("_ufunc", {Callable{name}, context_.number(arity)});
    // A ufunc makes NumPy's numbers of Python's.
    for (Argument& argument : arguments)
      argument.value = to_numeric(context_, memory_.use(argument.value), "an argument");
    if (std::ranges::all_of(arguments, is_plain, &Argument::value)) {
      for (Argument& own : arguments) own.value = astype(context_, own.value, dtype_of(own.value));
    }
    if (is_operation) return through("_operation", {Text{name.substr(6)}});
  }
  // Only a deck's own functions know that such an array is at times a number.
  auto const is_stretched = [](Argument const& own) {
    auto const* const x = own.value.as<Array>();
    return x != nullptr && x->stretch && !x->stretch->is_promised;
  };
  if (!function.is_ufunc && !context_.dialect->numpy_types &&
      std::ranges::any_of(arguments, is_stretched))
    refuse("the shape of an argument depends on the branch taken: make the call in each branch");
  if (std::ranges::count(arguments, "out", &Argument::keyword) > 0 && !name.starts_with('_') &&
      std::ranges::count(function.definition().targets, "out", &Expression::text) == 0)
    return through("_with_out", {Callable{name}});
  return call_closure({&function.definition(), nullptr, &numpy_dialect}, std::move(arguments));
}

}  // namespace tally::graph::detail
