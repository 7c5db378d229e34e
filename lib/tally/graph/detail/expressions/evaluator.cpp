#include <tally/graph/detail/expressions/evaluator.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <array>
#include <numbers>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

std::map<std::string_view, double> const numbers = {
    {"pi", std::numbers::pi},
    {"e", std::numbers::e},
    {"inf", std::numeric_limits<double>::infinity()},
    {"nan", std::numeric_limits<double>::quiet_NaN()}};

std::map<std::string_view, Type> const types = {
    {"bool", Type::boolean},    {"bool_", Type::boolean}, {"int32", Type::int32},
    {"int64", Type::int64},     {"int", Type::int64},     {"float32", Type::float32},
    {"float64", Type::float64}, {"float", Type::float64}};

bool is_unsupported_type(std::string_view name) {
  return name.starts_with("uint") || name.starts_with("complex") || name == "int8" ||
         name == "int16" || name == "float16";
}

Value select_or_refuse(Array const& condition, Value const& a, Value const& b) {
  auto value = select(condition, a, b);
  if (!value) {
    refuse("a choice made while the deck runs needs values of one shape and type, not {} and {}",
           describe(a), describe(b));
  }
  return refer_to_either(*condition.context, *value, a, b);
}

}  // namespace

Evaluator::Evaluator(Context& context, deck::Block const& deck,
                     std::function<void(deck::Block const&)> lower_block)
    : context_(context), lower_block_(std::move(lower_block)) {
  auto const note_random = [&](Expression const& expression) {
    if (expression.kind == Syntax::call && is_random(expression.operands[0].text))
      random_calls_.push_back(expression.at.offset);
  };
  deck::walk(deck, [&](deck::Statement const& statement) {
    for (Expression const& target : statement.targets) deck::walk(target, note_random);
    deck::walk(statement.value, note_random);
  });
  std::sort(random_calls_.begin(), random_calls_.end());
}

Value Evaluator::evaluate(Expression const& expression) {
  context_.here = expression.at;
  context_.spend();
  if (++depth_ > deck::max_inlined_nesting) {
    refuse("with its functions inlined, this is nested deeper than the limit of {} levels",
           deck::max_inlined_nesting);
  }
  Value value = dispatch(expression);
  --depth_;
  context_.here = expression.at;
  return value;
}

Value Evaluator::dispatch(Expression const& expression) {
  switch (expression.kind) {
    case Syntax::none: return None{};
    case Syntax::ellipsis: return Ellipsis{};
    case Syntax::boolean: return context_.number(expression.integer != 0);
    case Syntax::integer: return context_.number(expression.integer);
    case Syntax::real: return context_.number(expression.real);
    case Syntax::string: return make_text(expression.text, false);
    case Syntax::name: return read(expression.text);
    case Syntax::binary: return evaluate_binary(expression);
    case Syntax::comparison: return evaluate_comparison(expression);
    case Syntax::logical: return evaluate_logical(expression);
    case Syntax::conditional: return evaluate_conditional(expression);
    case Syntax::attribute: return evaluate_attribute(expression);
    case Syntax::call: return evaluate_call(expression);
    case Syntax::slice: return evaluate_slice(expression);
    default: return evaluate_strict(expression);
  }
}

/// The expressions that just combine the values of all their operands.
Value Evaluator::evaluate_strict(Expression const& expression) {
  std::vector<Value> operands;
  for (Expression const& operand : expression.operands) operands.push_back(evaluate(operand));
  context_.here = expression.at;
  switch (expression.kind) {
    case Syntax::keyword: return operands[0];
    case Syntax::unary: return apply_unary(context_, expression.text, operands[0]);
    case Syntax::subscript: return subscript(context_, operands[0], operands[1]);
    default: return Tuple(context_, std::move(operands), expression.kind == Syntax::list);
  }
}

/// Its checks, loops and running statistics take effect only where Python would have evaluated it.
Value Evaluator::evaluate_if(Array const& condition, Expression const& expression) {
  Array const outer = context_.flow.condition;
  context_.flow.condition = both(outer, condition);
  Value value = evaluate(expression);
  context_.flow.condition = outer;
  return value;
}

Value Evaluator::evaluate_binary(Expression const& chain) {
  Value result = evaluate(chain.operands[0]);
  for (std::size_t k = 0; k < chain.operators.size(); ++k) {
    Value const right = evaluate(chain.operands[k + 1]);
    context_.here = chain.operators[k].at;
    result = apply_binary(context_, chain.operators[k].symbol, result, right);
  }
  return result;
}

Value Evaluator::evaluate_comparison(Expression const& chain) {
  if (chain.operators.size() == 1) return evaluate_binary(chain);
  Array holds = context_.number(true);
  Value left = evaluate(chain.operands[0]);
  for (std::size_t k = 0; k < chain.operators.size() && !holds.is(false); ++k) {
    Value right = evaluate_if(holds, chain.operands[k + 1]);
    context_.here = chain.operators[k].at;
    Array const link = *apply_binary(context_, chain.operators[k].symbol, left, right).as<Array>();
    if (link.rank() > 0) refuse("comparisons of arrays do not chain: write (a < x) & (x < b)");
    holds = both(holds, plain_if_scalar(link));
    left = std::move(right);
  }
  return holds;
}

Value Evaluator::evaluate_logical(Expression const& chain) {
  std::string const& word = chain.operators[0].symbol;
  std::string const what = fmt::format("an operand of '{}'", word);
  Value result = evaluate(chain.operands[0]);
  for (std::size_t k = 1; k < chain.operands.size(); ++k) {
    Array const truth = to_truth(result, what);
    Array const undecided = word == "and" ? truth : ~truth;
    if (undecided.is(false)) break;
    Value const next = evaluate_if(undecided, chain.operands[k]);
    Array const next_truth = to_truth(next, what);
    if (has_memory(result) || has_memory(next)) {
      result = refer_to_either(context_, choose(undecided, *next.as<Array>(), *result.as<Array>()),
                               next, result);
    } else if (result.as<Array>()->id == truth.id && next.as<Array>()->id == next_truth.id) {
      Array joint = word == "and" ? both(truth, next_truth) : either(truth, next_truth);
      joint.numpy_type = numpy_type_of(joint, std::array{*result.as<Array>(), *next.as<Array>()});
      result = joint;
    } else {
      result = choose_number(undecided, *next.as<Array>(), *result.as<Array>());
    }
  }
  return result;
}

Value Evaluator::evaluate_conditional(Expression const& expression) {
  Array const condition = to_truth(evaluate(expression.operands[0]), "a condition");
  if (condition.constant()) return evaluate(expression.operands[condition.is(true) ? 1 : 2]);
  Value const a = evaluate_if(condition, expression.operands[1]);
  Value const b = evaluate_if(~condition, expression.operands[2]);
  context_.here = expression.at;
  return select_or_refuse(condition, a, b);
}

Value Evaluator::evaluate_slice(Expression const& slice) {
  auto const bound = [&](int k) -> std::optional<Index> {
    Value const value = evaluate(slice.operands[k]);
    if (value.is<None>()) return std::nullopt;
    if (value.is<Array>() && value.as<Array>()->rank() == 0 && !value.as<Array>()->constant()) {
      refuse(
          "the bounds of a slice must be known before the run: for a moving window, write "
          "x[start + arange(length)], and for a growing one, where(arange(len(x)) < end, x, 0)");
    }
    return to_integer(value, "a bound of a slice");
  };
  return Slice{bound(0), bound(1), bound(2)};
}

Value Evaluator::evaluate_attribute(Expression const& attribute) {
  if (is_numpy(attribute.operands[0])) return named_constant(attribute.text);
  Value const value = evaluate(attribute.operands[0]);
  context_.here = attribute.at;
  return attribute_of(context_, value, attribute.text);
}

bool Evaluator::is_numpy(Expression const& expression) {
  if (expression.kind == Syntax::attribute) {
    return expression.text == "linalg" && is_numpy(expression.operands[0]);
  }
  return expression.kind == Syntax::name && (expression.text == "np" || expression.text == "numpy");
}

Variable const* Evaluator::find(std::string_view name) const {
  for (Variables const* scope : {&std::as_const(frame_->variables), &globals_.variables}) {
    if (auto const entry = scope->find(name); entry != scope->end()) return &entry->second;
  }
  return nullptr;
}

Value Evaluator::read(std::string const& name) {
  Variable const* const variable = find(name);
  if (variable == nullptr) return named_constant(name);
  if (auto const* unusable = variable->value.as<Unusable>()) {
    context_.source.fail(unusable->at, unusable->reason);
  }
  if (!variable->assigned.is(true)) {
    context_.check(~variable->assigned,
                   variable->assigned.is(false)
                       ? never_ran(name, variable->at)
                       : fmt::format("'{}' is read before it is assigned", name));
  }
  if (auto const* list = variable->value.as<Tuple>()) warn_of_list(context_, name, *list);
  return refer_to(context_, {frame_->variables.contains(name) ? frame_->number : 0, name},
                  variable->value);
}

Value Evaluator::named_constant(std::string const& name) {
  if (numbers.contains(name)) return context_.number(numbers.at(name));
  if (types.contains(name)) return types.at(name);
  if (name == "newaxis") return None{};
  if (!frame_->loops.empty() && frame_->loops.front()->names.contains(name)) {
    refuse("'{}' is read before it is assigned: give it a value before the loop", name);
  }
  if (builtins().contains(name) || functions_.contains(name)) {
    refuse("'{0}' is a function, not a value: call it, as in {0}(x)", name);
  }
  if (is_unsupported_type(name)) {
    refuse("there is no type '{}': the types are bool, int32, int64, float32 and float64", name);
  }
  if (name == "random") refuse("np.random is not supported: write uniform(shape) or normal(shape)");
  std::vector<std::string_view> known{"True", "False", "None", "newaxis"};
  auto const add_names = [&](auto const& table) {
    for (auto const& entry : table) known.emplace_back(entry.first);
  };
  add_names(frame_->variables);
  add_names(globals_.variables);
  add_names(numbers);
  add_names(types);
  refuse("unknown name '{}'{}", name, suggest(name, known));
}

}  // namespace tally::graph::detail
