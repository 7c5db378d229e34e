// The Evaluator's calls of functions that have a body. A call may cross from one Dialect to
// another.

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

/// What a call gives, once its body is lowered. The caller's flow was `unskipped` before it.
Value returned_value(Context& context, Frame& frame, Array const& unskipped) {
  bool const has_value = std::ranges::any_of(
      frame.returns, [](Outcome const& outcome) { return !outcome.variable.value.is<None>(); });
  Array const always = context.number(true);
  if (has_value && !frame.has_returned && context.dialect->deck_names)
    context.check(always, fmt::format("{} ends with no value to 'return'", frame.call));
  else if (has_value && !frame.has_returned)
    frame.returns.push_back({always, {None{}, context.here, always}});
  context.flow.unskipped = unskipped;
  if (!context.dialect->aliases) context.aliases.end_call(frame.number);
  if (!has_value) return None{};
  Value const value = select_one(frame.call, frame.returns).value;
  if (auto const* unusable = value.as<Unusable>()) refuse_unusable(context, *unusable);
  return refer_to(context, {frame.number, frame.call}, value);
}

/// Whether an expression is an argument of the call that a statement is, or what that is a method
/// of.
bool is_in_call(deck::Statement const& statement, Expression const* argument) {
  return statement.kind == deck::Statement::Kind::expression &&
         std::ranges::any_of(statement.value.operands, [&](Expression const& own) {
           return &own == argument || own.operands.data() == argument;
         });
}

/// In a deck, an array has one of five types, and what a function makes of one number is plain.
Value for_deck(Context& context, Value const& value) {
  if (value.is<Ragged>() || value.is(Form::rows)) return value;
  if (!value.is<Array>())
    return map_items(context, value, [&](Value const& item) { return for_deck(context, item); });
  Array const& x = *value.as<Array>();
  if (x.plain || x.rank() > 0) return x;
  Array number = plain_if_scalar(x);
  number.numpy_type = x.type();
  return number;
}

}  // namespace

/// Is in a function's frame for as long as it lives.
class Evaluator::Inlining {
 public:
  Inlining(Evaluator& evaluator, Closure const& closure)
      : evaluator_(evaluator),
        caller_(evaluator.frame_),
        running_(++evaluator.running_[closure.definition]),
        own_(evaluator.frames_.insert(evaluator.frames_.end(),
                                      {++evaluator.calls_, closure.definition->text + "()",
                                       closure.scope, closure.dialect})) {
    evaluator.frame_ = &*own_;
    evaluator.context_.dialect = closure.dialect;
  }
  Inlining(Inlining const&) = delete;
  Inlining& operator=(Inlining const&) = delete;
  ~Inlining() {
    --running_;
    evaluator_.frame_ = caller_;
    evaluator_.context_.dialect = caller_->dialect;
    if (own_->is_captured) return;
    evaluator_.context_.aliases.forget_names(own_->number);
    evaluator_.frames_.erase(own_);
  }

 private:
  Evaluator& evaluator_;
  Frame* caller_;
  int& running_;
  std::list<Frame>::iterator own_;
};

Frame& Evaluator::run_in_scope(deck::Block const& block) {
  Frame& scope = frames_.emplace_back(Frame{++calls_, "", &globals_, globals_.dialect});
  frame_ = &scope;
  lower_block_(block);
  frame_ = &globals_;
  return scope;
}

Callable Evaluator::make_closure(deck::Statement const& definition, Dialect const* dialect) {
  Closure closure{&definition, frame_, dialect, {}, context_.nest.depth()};
  std::set<std::string_view> names;
  for (Expression const& parameter : definition.targets) {
    context_.here = parameter.at;
    if (parameter.kind != Syntax::starred && !names.insert(parameter.text).second)
      refuse("two arguments are called '{}'", parameter.text);
    if (parameter.kind != Syntax::keyword) continue;
    // Python makes a default once, and gives each call the same array.
    Value const value = evaluate(parameter);
    Name const name{-1 - definition.at.offset, parameter.text};
    bind_to(context_, name, value);
    closure.defaults[parameter.text] =
        dialect->aliases ? memory_.own(value) : refer_to(context_, name, value);
  }
  for (Frame* scope = frame_; scope != nullptr; scope = scope->parent) scope->is_captured = true;
  return {definition.text, std::make_shared<Closure const>(std::move(closure))};
}

void Evaluator::define(deck::Statement const& definition) {
  bool returns = false;
  deck::walk(definition.body, [&](deck::Statement const& inner) {
    returns = returns || inner.kind == deck::Statement::Kind::leave;
  });
  bool const is_procedure =
      context_.dialect == &deck_dialect && !returns && !calls(definition, is_output);
  Callable function =
      make_closure(definition, is_procedure ? &procedure_dialect : context_.dialect);
  if (context_.dialect->deck_names && !in_function() && context_.nest.depth() == 0)
    functions_[definition.text] = std::move(function);
  else
    store({Syntax::name, definition.at, definition.text}, function);
}

Value Evaluator::call_closure(Closure const& closure, std::vector<Argument> arguments) {
  Dialect const &from = *context_.dialect, &to = *closure.dialect;
  std::vector<Value> given;
  for (Argument& argument : arguments) {
    Value& value = argument.value;
    if (!from.aliases && to.aliases) given.push_back(value);
    if (!from.numpy_types && to.numpy_types && !has_alias(value)) {
      value = map_arrays(context_, value, [](Array x) {
        x.narrow.reset(), x.numpy_type.reset(), x.stretch.reset();
        return x;
      });
    }
    value = to.aliases ? memory_.own(value) : from.aliases ? memory_.load(value) : value;
  }
  Value result = inline_function(closure, arguments);
  if (to.aliases && !from.aliases) {
    result = memory_.load(result);
    if (auto const* unusable = result.as<Unusable>()) refuse_unusable(context_, *unusable);
    result = made_from(context_, result, given);
    // A deck's names hold values, so what the function has changed is assigned to them.
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (arguments[k].syntax == nullptr || memory_.writes_to(arguments[k].value) == 0) continue;
      if (!is_in_call(*context_.statement, arguments[k].syntax) && arguments[k].keyword != "out" &&
          !closure.definition->text.starts_with("pop") && closure.definition->text != "setdefault")
        refuse(
            "in a deck, a call that changes its argument is a statement of its own, or says "
            "'out='");
      auto const* const array = given[k].as<Array>();
      if (auto const* list = given[k].as<Tuple>())
        context_.grown_lists[list->identity()] = context_.place();
      overwrite(*arguments[k].syntax, array != nullptr ? array->reference : Reference{},
                memory_.load(arguments[k].value));
    }
  }
  return to.numpy_types && !from.numpy_types ? for_deck(context_, result) : result;
}

void Evaluator::bind_parameters(Closure const& closure, std::vector<Argument> arguments) {
  deck::Statement const& definition = *closure.definition;
  auto const bind = [&](Expression const& parameter, Value const& given) {
    Value const value = closure.dialect->aliases ? memory_.own(given) : given;
    frame_->variables[parameter.text] = {value, parameter.at, context_.number(true)};
    frame_->borrowed.insert(parameter.text);
    bind_to(context_, {frame_->number, parameter.text}, value);
  };
  auto const is_in_place = [](Expression const& parameter, Argument const& argument) {
    return parameter.kind != Syntax::starred && argument.keyword.empty();
  };
  if (std::ranges::equal(definition.targets, arguments, is_in_place)) {
    for (std::size_t k = 0; k < arguments.size(); ++k)
      bind(definition.targets[k], arguments[k].value);
    return;
  }

  std::string signature;
  std::size_t positional = 0;
  std::map<std::string, Expression const*> rests;  // The parameters with `*` and `**`.
  for (Expression const& parameter : definition.targets) {
    if (parameter.kind == Syntax::starred) rests[parameter.text] = &parameter;
    if (parameter.text == "**") continue;
    positional += rests.empty() ? 1 : 0;
    signature += (signature.empty() ? "" : ", ") + parameter.text +
                 (parameter.kind == Syntax::keyword ? "=..." : "");
  }
  std::erase_if(rests, [](auto const& rest) { return rest.second->operands.empty(); });

  std::vector<Value> surplus;
  Compound others{Form::dict};
  std::vector<Argument> named;
  for (Argument& argument : arguments) {
    bool const is_known =
        argument.keyword.empty()
            ? named.size() < positional
            : std::ranges::count(definition.targets, argument.keyword, &Expression::text) > 0;
    if (is_known || !rests.contains(argument.keyword.empty() ? "*" : "**"))
      named.push_back(std::move(argument));
    else if (argument.keyword.empty())
      surplus.push_back(std::move(argument.value));
    else
      others = with_entry(context_, others, Text{argument.keyword}, argument.value);
  }
  Call const call(context_, definition.text, signature, std::move(named));
  for (Expression const& parameter : definition.targets) {
    if (parameter.kind == Syntax::starred) continue;
    auto const* const argument = call.find(parameter.text);
    bind(parameter, argument != nullptr        ? argument->value
                    : closure.scope == nullptr ? evaluate(parameter)
                                               : closure.defaults.at(parameter.text));
  }
  for (auto const& [star, parameter] : rests)
    bind(parameter->operands[0], star == "*" ? Value(Tuple(context_, surplus)) : others);
}

Value Evaluator::inline_function(Closure const& closure, std::vector<Argument> arguments) {
  deck::Statement const& definition = *closure.definition;
  if (running_[&definition] == deck::max_recursion) {
    refuse(
        "'{}' calls itself more than {} deep: recursion must end before the run, so write a loop",
        definition.text, deck::max_recursion);
  }
  if (closure.loops > context_.nest.depth())
    throw NotStatic(
        "a function that is defined in a loop cannot be called after it: define it outside");
  context_.spend(std::ssize(definition.targets));
  deck::Location const call = context_.here, library_call = context_.library_call;
  int const caller_line = context_.caller_line;
  bool const is_users = definition.at.source != deck::library_source;
  context_.library_call = context_.place().at;

  Value result;
  {
    Inlining const inlining(*this, closure);
    bind_parameters(closure, std::move(arguments));
    if (is_users && caller_line == 0 && definition.text != "comprehension")
      context_.caller_line = context_.library_call.line;
    Array const unskipped = context_.flow.unskipped;
    if (closure.dialect->deck_names) warn_of_globals(context_, definition);
    lower_block_(definition.body);
    context_.here = definition.at;
    result = returned_value(context_, *frame_, unskipped);
  }
  std::tie(context_.caller_line, context_.library_call) = std::tie(caller_line, library_call);
  context_.begin(call);
  return result;
}

}  // namespace tally::graph::detail
