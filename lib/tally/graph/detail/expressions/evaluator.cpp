#include <tally/graph/detail/expressions/evaluator.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <array>
#include <utility>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

Value select_or_refuse(Array const& condition, Value const& a, Value const& b) {
  Memory& memory = *condition.context->memory;
  auto value = memory.select(condition, a, b);
  if (!value) {
    throw NotStatic(fmt::format(
        "a choice made while the program runs needs values of one shape and type, not {} and {}",
        describe(memory.load(a)), describe(memory.load(b))));
  }
  return refer_to_either(*condition.context, *value, a, b);
}

/// A bool that Python takes from one of two others.
Array as_either(Array truth, Array const& a, Array const& b) {
  truth.plain = a.plain && b.plain;
  return join_traits(truth, a, b);
}

}  // namespace

Evaluator::Evaluator(Context& context, deck::Block const& deck,
                     std::function<void(deck::Block const&)> lower_block)
    : context_(context), memory_(*context.memory), lower_block_(std::move(lower_block)) {
  globals_.dialect = context.dialect;
  context.call_function = [this](std::string const& name, std::vector<Value> const& values) {
    if (!is_function(name))
      throw Lacking(
          fmt::format("{}() of complex numbers is not supported: take the parts, .real and .imag",
                      name.substr(name.find('.') + 1)));
    std::vector<Argument> arguments;
    arguments.reserve(values.size());
    for (Value const& value : values) arguments.push_back({"", value, context_.here});
    return call(Callable{name}, std::move(arguments));
  };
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
  Value value = evaluate_iterable(expression);
  bool const is_iterator = expression.kind == Syntax::comprehension
                               ? expression.text == "generator"
                               : expression.kind == Syntax::call && value.is(Form::zip);
  if (is_iterator && expression.at.source != deck::library_source)
    throw Lacking("an iterator is supported only where it is used up at once: put it in list()");
  return value;
}

Value Evaluator::evaluate_iterable(Expression const& expression) {
  context_.here = expression.at;
  context_.spend();
  if (depth_ == deck::max_inlined_nesting) {
    refuse("with its functions inlined, this is nested deeper than the limit of {} levels",
           deck::max_inlined_nesting);
  }
  ++depth_;
  std::unique_ptr<int, void (*)(int*)> const level(&depth_, [](int* depth) { --*depth; });
  Value value = dispatch(expression);
  context_.here = expression.at;
  return value;
}

Array Evaluator::test(Expression const& condition) {
  Array const truth = truth_of(context_, evaluate(condition), "a condition");
  return context_.dialect->numpy_types ? context_.settle(truth, context_.assumes_branches) : truth;
}

Value Evaluator::dispatch(Expression const& expression) {
  auto const& operands = expression.operands;
  switch (expression.kind) {
    case Syntax::none: return None{};
    case Syntax::ellipsis: return Ellipsis{};
    case Syntax::boolean: return context_.number(expression.integer != 0);
    case Syntax::integer: return context_.number(expression.integer);
    case Syntax::real: return context_.number(expression.real);
    case Syntax::imaginary:
      return make_complex(context_.number(0.0), context_.number(expression.real));
    case Syntax::string: return make_text(expression.text, false);
    case Syntax::name: return read(expression);
    case Syntax::tuple:
    case Syntax::list:
      return Tuple(context_, evaluate_items(expression), expression.kind == Syntax::list);
    case Syntax::dict: return evaluate_dict(expression);
    case Syntax::starred: refuse("'{}' unpacks only in a call, a tuple or a list", expression.text);
    case Syntax::module:
      if (auto member = find_member(context_, expression.text)) return *member;
      throw Lacking(fmt::format(
          "'{}' cannot be imported: tally has only what `tally functions --table` lists",
          expression.text));
    case Syntax::function: return make_closure(*expression.definition, context_.dialect);
    case Syntax::comprehension:
      return call_closure({expression.definition.get(), frame_, context_.dialect}, {});
    case Syntax::unsupported: throw Lacking(expression.text);
    case Syntax::unary: {
      Value const operand = evaluate(operands[0]);
      context_.here = expression.at;
      return apply_unary(context_, expression.text, operand);
    }
    case Syntax::binary: return evaluate_binary(expression);
    case Syntax::comparison: return evaluate_comparison(expression);
    case Syntax::logical: return evaluate_logical(expression);
    case Syntax::conditional: return evaluate_conditional(expression);
    case Syntax::attribute: return evaluate_attribute(expression);
    case Syntax::call:
      return copy_externals(context_, expression.operands[0].text, evaluate_call(expression));
    case Syntax::keyword: return evaluate(operands[0]);
    case Syntax::subscript: return evaluate_subscript(expression);
    default: {
      std::array const parts{use(operands[0]), use(operands[1]), use(operands[2])};
      return make_slice(parts[0], parts[1], parts[2]);
    }
  }
}

std::vector<Value> Evaluator::evaluate_items(Expression const& sequence) {
  std::vector<Value> items;
  for (Expression const& item : sequence.operands) {
    if (item.kind != Syntax::starred) {
      items.push_back(evaluate(item));
      continue;
    }
    std::vector<Value> const more =
        read_sequence(context_, evaluate_iterable(item.operands[0])).all(context_);
    items.insert(items.end(), more.begin(), more.end());
  }
  context_.here = sequence.at;
  return items;
}

Value Evaluator::evaluate_dict(Expression const& dict) {
  Compound all{Form::dict};
  for (std::size_t k = 0; k < dict.operands.size(); k += 2) {
    Expression const& key = dict.operands[k];
    if (key.kind != Syntax::starred) {
      Value const own = use(key);
      all = with_entry(context_, all, own, evaluate(dict.operands[k + 1]));
      continue;
    }
    Value const more = memory_.open(evaluate(key.operands[0]));
    if (!more.is(Form::dict)) refuse("'**' needs a dict, not {}", describe(more));
    auto item = items_in(more)->begin();
    for (Value const& own : more.as<Compound>()->keys)
      all = with_entry(context_, all, own, *item++);
  }
  return all;
}

Value Evaluator::evaluate_subscript(Expression const& expression) {
  Value const whole = evaluate(expression.operands[0]);
  auto const* const maker = whole.as<Callable>();
  if (maker != nullptr && maker->name == "numpy.s_")
    return call(whole, {{"", evaluate(expression.operands[1]), expression.at}});
  if (maker != nullptr && (maker->name.ends_with("grid") || maker->name.ends_with('_'))) {
    // `np.mgrid` and its kin take slices of any numbers, as tuples.
    Expression const& all = expression.operands[1];
    std::vector<Argument> parts;
    for (Expression const& part :
         all.kind == Syntax::tuple ? std::span(all.operands) : std::span(&all, 1)) {
      parts.push_back({"",
                       part.kind == Syntax::slice ? Tuple(context_, evaluate_items(part))
                                                  : to_numeric(context_, use(part), "an index"),
                       part.at});
    }
    return call(whole, std::move(parts));
  }
  Value const index = use(expression.operands[1]);
  context_.here = expression.at;
  return subscript_object(context_, whole, index);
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
    Value const link = apply_binary(context_, chain.operators[k].symbol, left, right);
    if (has_memory(link)) refuse("comparisons of arrays do not chain: write (a < x) & (x < b)");
    Array const last = holds;
    holds = both(plain_if_scalar(holds), plain_if_scalar(*link.as<Array>()));
    if (context_.dialect->numpy_types)
      holds = as_either(holds, k == 0 ? *link.as<Array>() : last, *link.as<Array>());
    left = std::move(right);
  }
  return holds;
}

Value Evaluator::evaluate_logical(Expression const& chain) {
  std::string const& word = chain.operators[0].symbol;
  std::string const what = fmt::format("an operand of '{}'", word);
  Value result = evaluate(chain.operands[0]);
  for (std::size_t k = 1; k < chain.operands.size(); ++k) {
    Array const truth = truth_of(context_, result, what);
    Array const undecided = word == "and" ? truth : ~truth;
    if (undecided.is(false)) break;
    Value const next = evaluate_if(undecided, chain.operands[k]);
    if (undecided.is(true) &&
        (context_.dialect->numpy_types || !next.is<Array>() || !result.is<Array>())) {
      result = next;
      continue;
    }
    Array const next_truth = truth_of(context_, next, what);
    if (!next.is<Array>() || !result.is<Array>()) {
      // Most are only tested, as `items and x < 1` is.
      auto const either = memory_.select(undecided, next, result);
      result = either ? *either : Compound{Form::truth, {where(undecided, next_truth, truth)}};
    } else if (has_memory(result) || has_memory(next)) {
      result = refer_to_either(context_, choose(undecided, *next.as<Array>(), *result.as<Array>()),
                               next, result);
    } else if (result.as<Array>()->id == truth.id && next.as<Array>()->id == next_truth.id) {
      Array joint = word == "and" ? both(truth, next_truth) : either(truth, next_truth);
      joint.numpy_type = numpy_type_of(joint, std::array{*result.as<Array>(), *next.as<Array>()});
      result = context_.dialect->numpy_types
                   ? as_either(joint, *result.as<Array>(), *next.as<Array>())
                   : joint;
    } else {
      result = join_traits(choose_number(undecided, *next.as<Array>(), *result.as<Array>()),
                           *next.as<Array>(), *result.as<Array>());
    }
  }
  return result;
}

Value Evaluator::evaluate_conditional(Expression const& expression) {
  Array const condition = test(expression.operands[0]);
  if (condition.constant()) return evaluate(expression.operands[condition.is(true) ? 1 : 2]);
  Value const a = evaluate_if(condition, expression.operands[1]);
  Value const b = evaluate_if(~condition, expression.operands[2]);
  context_.here = expression.at;
  return select_or_refuse(condition, a, b);
}

}  // namespace tally::graph::detail
