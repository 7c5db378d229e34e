// The Evaluator's assignments and updates. To change an object, a deck assigns a new value to the
// name that it is reached from, and NumPy's dialect writes to Memory.

#include <tally/graph/detail/expressions/evaluator.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

using deck::Expression;
using Syntax = Expression::Kind;

void require_same_kind(Dtype from, Dtype to) {
  constexpr std::string_view kinds = "buifc";
  if (kinds.find(kind_of(from)) <= kinds.find(kind_of(to))) return;
  throw Raised(fmt::format("the result is {}, which an array of {} cannot take in place: assign "
                           "with '=', or make the array {}",
                           name_of(from), name_of(to), name_of(from)),
               "TypeError");
}

}  // namespace

void Evaluator::execute(deck::Statement const& statement) {
  if (statement.kind == deck::Statement::Kind::update) return update(statement);
  Expression const& first = statement.targets[0];
  bool const unpacks = first.kind == Syntax::tuple || first.kind == Syntax::list;
  Value value = unpacks && statement.targets.size() == 1 ? evaluate_iterable(statement.value)
                                                         : evaluate(statement.value);
  if (value.is<Tuple>() || statement.targets.size() > 1 || unpacks)
    value = context_.dialect->aliases ? memory_.own(value) : hold(context_, value);
  for (Expression const& target : statement.targets) assign(target, value);
}

void Evaluator::store(Expression const& name, Value const& value) {
  for (Iteration* const loop : frame_->loops) loop->untouched.erase(name.text);
  // A total that starts as a number can grow only to a known shape.
  auto const earlier =
      value.is<Ragged>() ? frame_->variables.find(name.text) : frame_->variables.end();
  auto const* const before =
      earlier != frame_->variables.end() ? earlier->second.value.as<Array>() : nullptr;
  frame_->variables[name.text] = {
      before != nullptr && before->rank() == 0 ? with_coordinates(value) : value, name.at,
      context_.number(true)};
  if (auto const* alias = value.as<Alias>();
      alias != nullptr && name.at.source != deck::library_source) {
    if (std::string& own = memory_[*alias].name; own.empty()) own = name.text;
  }
}

void Evaluator::make_local(deck::Statement const& statement) {
  auto const adopt = [&](Expression const& name) {
    if (frame_->variables.contains(name.text) || find(name.text) == nullptr) return;
    assign(name, evaluate(name));
    frame_->borrowed.insert(name.text);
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

void Evaluator::overwrite(Expression const& target, Reference const& part, Value const& whole,
                          std::optional<Reference> const& source) {
  context_.here = target.at;
  if (target.kind == Syntax::subscript || target.kind == Syntax::attribute)
    return assign(target, whole);
  if (target.kind != Syntax::name) return;
  if (in_function() && !is_numeric(whole) &&
      (!frame_->variables.contains(target.text) || frame_->borrowed.contains(target.text))) {
    refuse(
        "a deck's 'def' that returns or records cannot change its caller's '{}': return the new "
        "item, or change it in a 'def' that does neither",
        target.text);
  }
  if (items_in(whole) != nullptr) bind_to(context_, {frame_->number, target.text}, whole);
  Reference own = part;
  if (part.slot != no_slot) {
    // A function that writes to one of the deck's variables gets a name of its own for it.
    own.slot = context_.aliases.slot_of(frame_->number, target.text, 0);
    if (own.slot != part.slot) context_.aliases.bind(own.slot, {part.slot});
  }
  context_.aliases.write(own, context_.place(), source);
  store(target, whole);
}

void Evaluator::assign(Expression const& target, Value const& value) {
  context_.here = target.at;
  context_.spend();
  if (target.kind == Syntax::name) {
    bind_to(context_, {frame_->number, target.text}, value);
    frame_->borrowed.erase(target.text);
    store(target, context_.dialect->aliases ? memory_.own(value) : value);
  } else if (target.kind == Syntax::subscript) {
    Value const whole = evaluate(target.operands[0]);
    assign_item(target, whole, use(target.operands[1]), value, false);
  } else if (target.kind == Syntax::attribute) {
    assign_attribute(target, evaluate(target.operands[0]), value);
  } else {
    unpack(target, value);
  }
}

void Evaluator::unpack(Expression const& targets, Value const& value) {
  Index const count = std::ssize(targets.operands);
  auto const star = std::ranges::find(targets.operands, Syntax::starred, &Expression::kind);
  Value const own = memory_.open(value);
  bool const is_number = own.is<Array>() && own.as<Array>()->rank() == 0;
  Sequence const sequence = is_number ? Sequence{-1} : read_sequence(context_, value);
  if (star != targets.operands.end() ? sequence.count < count - 1
                                     : !sequence.length && sequence.count != count) {
    bool const is_table = own.is<Array>() && own.as<Array>()->is_table;
    refuse("{} cannot be unpacked into {} names{}", describe(own), count,
           is_table ? ": a histogram is the table alone, without its edges" : "");
  }
  std::vector<Value> items = sequence.all(context_);
  if (star != targets.operands.end()) {
    auto const first = items.begin() + (star - targets.operands.begin()),
               last = items.end() - (targets.operands.end() - star - 1);
    Value const rest = Tuple(context_, std::vector(first, last), true);
    items.insert(items.erase(first, last), rest);
  }
  if (std::ssize(items) != count)
    refuse("{} items cannot be unpacked into {} names", items.size(), count);
  for (Index k = 0; k < count; ++k) {
    Expression const& target = targets.operands[k];
    assign(target.kind == Syntax::starred ? target.operands[0] : target, items[k]);
  }
}

void Evaluator::assign_item(Expression const& target, Value const& whole, Value const& index,
                            Value const& value, bool is_update) {
  context_.here = target.at;
  if (call_special(context_, whole, "__setitem__", {index, value})) return;
  Value const object = present(context_, whole), old = memory_.open(object);
  auto const* const alias = object.as<Alias>();
  bool const holds_objects = alias != nullptr && (old.is<Tuple>() || old.is(Form::dict));
  if (alias != nullptr && old.is(Form::rows)) memory_.watch(*alias, value);
  Value result =
      replaced(context_, old, index, holds_objects ? memory_.own(value) : memory_.use(value));
  if (alias != nullptr) return memory_.write(*alias, result);
  if (context_.dialect->aliases) {
    if (!has_memory(old) && is_numeric(old)) refuse("a number has no part to assign to");
    return;
  }
  auto const* const array = old.as<Array>();
  if (array == nullptr) return overwrite(target.operands[0], {}, result);
  for (Array const& own : arrays_in(index))
    context_.aliases.read(own.reference, target.at.line, array->id);
  bool const is_copy = !is_update && is_basic(index);
  overwrite(target.operands[0], reference_to(*array, index),
            is_update ? result : made_from(context_, result, {&value, 1}),
            is_copy ? std::optional(value.is<Array>() ? value.as<Array>()->reference : Reference{})
                    : std::nullopt);
}

void Evaluator::assign_attribute(Expression const& target, Value const& whole, Value const& value) {
  Expression const& owner = target.operands[0];
  Value const object = present(context_, whole);
  context_.here = target.at;
  auto const* const alias = object.as<Alias>();
  if (alias != nullptr && is_mutable_instance(memory_.open(object)))
    return set_field(context_, *alias, target.text, value);
  // Any other name for the array would have to change its shape too.
  if (target.text == "shape" && owner.kind == Syntax::name &&
      (alias == nullptr || (alias->cell.use_count() <= 3 && !memory_[*alias].is_argument)))
    return assign(owner, context_.call_function("numpy.reshape", {object, value}));
  if (!is_numeric(memory_.open(object)) || (target.text != "real" && target.text != "imag")) {
    throw Lacking(fmt::format("'{}' cannot be assigned to: {}", target.text,
                              target.text == "shape"
                                  ? "write x = x.reshape(shape)"
                                  : "keep what changes in a variable, a dict or a plain class"));
  }
  call(Callable{"_assign_part"},
       {{"", object, owner.at, &owner}, {"", Text{target.text}, owner.at}, {"", value, owner.at}});
}

/// Returns what the target is to hold, which is the same object if that has been changed.
Value Evaluator::update_object(std::string const& symbol, Value const& old, Value const& operand) {
  if (auto own = call_special(context_, old, "__i" + method_of(symbol) + "__", {operand}))
    return *own;
  Value object = old.is(Form::maybe) ? items_in(old)->front() : old;
  Value const content = memory_.peek(object);
  if (is_list(content) && symbol == "+") {
    context_.call_function("list.extend", {old, operand});
    return object;
  }
  Value result = apply_binary(context_, symbol, old, operand);
  if (is_list(content)) {
    memory_.write(*memory_.own(object).as<Alias>(), memory_.open(result));
    return object;
  }
  if (!is_numeric(content) || !has_memory(content)) return result;
  // Until it has been added to, the name may hold a number, which takes no type from the array.
  if (old.is(Form::maybe) && !same_structure(content, result)) return result;
  require_same_kind(dtype_of(result), dtype_of(content));
  result = replaced(context_, content, Ellipsis{}, result);
  if (!object.is<Alias>()) return result;
  memory_.write(*object.as<Alias>(), result);
  return object;
}

void Evaluator::update(deck::Statement const& statement) {
  Expression const& target = statement.targets[0];
  bool const is_item = target.kind == Syntax::subscript;
  bool const is_attribute = target.kind == Syntax::attribute;
  Value const whole = is_item || is_attribute ? evaluate(target.operands[0]) : None{};
  Value const index = is_item ? use(target.operands[1]) : None{};
  context_.here = target.at;
  Value const old = is_item        ? subscript_object(context_, whole, index)
                    : is_attribute ? attribute_of(context_, whole, target.text)
                                   : evaluate(target);
  Value const operand = evaluate_iterable(statement.value);
  Value result = context_.dialect->aliases ? update_object(statement.text, old, operand)
                                           : apply_binary(context_, statement.text, old, operand);
  context_.here = target.at;
  // A property's setter, or a `__setitem__`, is called all the same.
  bool const is_observed = is_attribute
                               ? has_setter(context_, whole, target.text)
                               : find_class_member(context_, whole, "__setitem__").has_value();
  if (old.is<Alias>() && identical(old, result) && !is_observed) return;
  if (auto* const item = std::get_if<Array>(&result.held); item != nullptr && is_item &&
                                                           items_in(whole) != nullptr &&
                                                           old.is<Array>() && has_memory(old)) {
    item->reference = old.as<Array>()->reference;
    context_.aliases.write(item->reference, context_.place(), std::nullopt);
  }
  if (is_item) return assign_item(target, whole, index, result, true);
  if (is_attribute && context_.dialect->aliases) return assign_attribute(target, whole, result);

  auto const* const array = old.as<Array>();
  if (old.is<Tuple>() && is_list(old))
    context_.grown_lists[old.as<Tuple>()->identity()] = context_.place();
  if (array == nullptr || !array->has_memory() || !result.is<Array>() || context_.dialect->aliases)
    return assign(target, result);
  Array after = *result.as<Array>();
  after.is_0d_array = array->is_0d_array;
  warn_of_update(*array, after);
  overwrite(target, array->reference, after);
}

}  // namespace tally::graph::detail
