// The Evaluator's assignments and updates.

#include <tally/graph/detail/expressions/evaluator.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

}  // namespace

void Evaluator::execute(deck::Statement const& statement) {
  context_.graph.set_line(statement.at.line);
  if (statement.kind == deck::Statement::Kind::update) return update(statement);
  Value value = evaluate(statement.value);
  if (value.is<Tuple>() || statement.targets.size() > 1 ||
      statement.targets[0].kind == Syntax::tuple || statement.targets[0].kind == Syntax::list)
    value = hold(context_, value);
  for (Expression const& target : statement.targets) assign(target, value);
}

void Evaluator::store(Expression const& name, Value const& value) {
  for (Iteration* const loop : frame_->loops) loop->untouched.erase(name.text);
  frame_->variables[name.text] = {value, name.at, context_.number(true)};
}

void Evaluator::make_local(deck::Statement const& statement) {
  auto const adopt = [&](Expression const& name) {
    if (!frame_->variables.contains(name.text) && find(name.text) != nullptr)
      assign(name, evaluate(name));
  };
  deck::walk(statement.body, [&](deck::Statement const& inner) {
    for (Expression const& target : inner.targets) {
      if (inner.kind == deck::Statement::Kind::update && target.kind == Syntax::name) adopt(target);
      deck::walk(target, [&](Expression const& part) {
        if (part.kind == Syntax::subscript && part.operands[0].kind == Syntax::name)
          adopt(part.operands[0]);
      });
    }
  });
}

void Evaluator::overwrite(Expression const& name, Reference const& part, Value const& whole,
                          std::optional<Reference> const& source) {
  context_.here = name.at;
  Reference own = part;
  if (part.slot != no_slot) {
    // A function that writes to one of the deck's variables gets a name of its own for it.
    own.slot = context_.aliases.slot_of(frame_->number, name.text, 0);
    if (own.slot != part.slot) context_.aliases.bind(own.slot, {part.slot});
  }
  context_.aliases.write(own, context_.place(), source);
  store(name, whole);
}

void Evaluator::assign(Expression const& target, Value const& value) {
  context_.here = target.at;
  context_.spend();
  if (target.kind == Syntax::name) {
    bind_to(context_, {frame_->number, target.text}, value);
    store(target, value);
  } else if (target.kind == Syntax::subscript) {
    Selection const part = select_part(target);
    Array const given = to_array(context_, value, "what is assigned");
    overwrite(target.operands[0], part.reference(),
              made_from(context_, part.replace(given), {&value, 1}),
              part.is_view() ? std::optional(given.reference) : std::nullopt);
  } else {
    unpack(target, value);
  }
}

void Evaluator::unpack(Expression const& targets, Value const& value) {
  auto const* array = value.as<Array>();
  auto const* tuple = value.as<Tuple>();
  Index const count = std::ssize(targets.operands);
  bool const matches = tuple != nullptr
                           ? std::ssize(tuple->items()) == count
                           : array != nullptr && array->rank() > 0 && array->shape()[0] == count;
  if (!matches) {
    bool const is_table = array != nullptr && array->is_table;
    refuse("{} cannot be unpacked into {} names{}", describe(value), count,
           is_table ? ": a histogram is the table alone, without its edges" : "");
  }
  for (Index k = 0; k < count; ++k) {
    assign(targets.operands[k], subscript(context_, value, context_.number(k)));
  }
}

Selection Evaluator::select_part(Expression const& target) {
  Value const whole = evaluate(target.operands[0]);
  if (!whole.is<Array>())
    refuse("only part of an array can be assigned, not of {}", describe(whole));
  Value const index = evaluate(target.operands[1]);
  context_.here = target.at;
  Selection part(*whole.as<Array>(), index);
  for (Array const& array : arrays_in(index))
    context_.aliases.read(array.reference, target.at.line, whole.as<Array>()->id);
  return part;
}

void Evaluator::update(deck::Statement const& statement) {
  Expression const& target = statement.targets[0];
  if (target.kind == Syntax::name) {
    Value const old = evaluate(target), operand = evaluate(statement.value);
    Value const result = apply_binary(context_, statement.text, old, operand);
    auto const* array = old.as<Array>();
    context_.here = target.at;
    if (old.is<Tuple>() && old.as<Tuple>()->is_list())
      context_.grown_lists[old.as<Tuple>()->identity()] = context_.place();
    if (array == nullptr || !array->has_memory()) return assign(target, result);
    Array after = *result.as<Array>();
    after.is_0d_array = array->is_0d_array;
    warn_of_update(*array, after);
    return overwrite(target, array->reference, after);
  }
  Selection const part = select_part(target);
  Array old = part.read();
  old.reference = part.reference();
  Array const operand = to_array(context_, evaluate(statement.value), "an operand");
  if (part.is_masked() && operand.rank() > 0) {
    refuse("only a scalar can update through a mask: write a = where(mask, a {} b, a)",
           statement.text);
  }
  Array const values = *apply_binary(context_, statement.text, old, operand).as<Array>();
  overwrite(target.operands[0], part.reference(),
            part.assign(broadcast(cast(values, old.type()), old.shape())));
}

}  // namespace tally::graph::detail
