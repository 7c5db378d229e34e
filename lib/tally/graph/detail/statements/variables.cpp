#include <tally/graph/detail/statements/variables.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

bool can_select(Array const& a, Array const& b) {
  if (!a.context->dialect->numpy_types)
    return a.plain || b.plain || (a.type() == b.type() && a.shape() == b.shape());
  return a.shape() == b.shape() && (a.plain || b.plain || dtype_of(a) == dtype_of(b));
}

/// In a deck, the variable that a call may change through one of its arguments.
void collect_changed(deck::Expression const& call, bool is_statement,
                     std::set<std::string>& names) {
  using Kind = deck::Expression::Kind;
  if (call.kind != Kind::call || call.is_call_of("record") || call.is_call_of("save")) return;
  deck::Expression const& callee = call.operands[0];
  if (callee.kind == Kind::attribute &&
      (is_statement || callee.text == "pop" || callee.text == "setdefault"))
    collect_assigned(callee.operands[0], deck_dialect, names);
  for (deck::Expression const& argument : std::span(call.operands).subspan(1)) {
    bool const has_name = argument.kind == Kind::keyword;
    if (is_statement || (has_name && argument.text == "out"))
      collect_assigned(has_name ? argument.operands[0] : argument, deck_dialect, names);
  }
}

/// With each of its lists allowed to be as long as that of `other`.
Value with_longer_rows(Context& context, Value const& value, Value const& other) {
  if (auto const* rows = value.as(Form::rows)) {
    Compound longer = *rows;
    longer.most = std::max(longer.most, other.as<Compound>()->most);
    return longer;
  }
  std::size_t k = 0;
  return map_items(context, value, [&](Value const& item) {
    return with_longer_rows(context, item, (*items_in(other))[k++]);
  });
}

bool are_selectable(Value const& a, Value const& b) {
  std::vector<Array> const left = arrays_in(a), right = arrays_in(b);
  return same_structure(a, b) && std::equal(left.begin(), left.end(), right.begin(), can_select);
}

}  // namespace

std::string explain_mismatch(std::string const& what, Value const& a, Value const& b) {
  auto const *left = a.as<Tuple>(), *right = b.as<Tuple>();
  if (left != nullptr && right != nullptr && left->items().size() == right->items().size() &&
      !are_selectable(a, b)) {
    auto const& items = left->items();
    auto const [x, y] =
        std::mismatch(items.begin(), items.end(), right->items().begin(), are_selectable);
    return explain_mismatch(fmt::format("item {} of {}", x - items.begin(), what), *x, *y);
  }
  std::string const one = describe(a), other = describe(b);
  return fmt::format(
      "{} is {} or {}, depending on the iteration: it must be an array or a number of one shape "
      "and type",
      what, one, one == other ? "another" : other);
}

void collect_assigned(deck::Expression const& target, Dialect const& dialect,
                      std::set<std::string>& names) {
  using Kind = deck::Expression::Kind;
  if (target.kind == Kind::name) {
    names.insert(target.text);
  } else if (target.kind == Kind::subscript || target.kind == Kind::attribute) {
    if (!dialect.aliases || target.text == "shape")
      collect_assigned(target.operands[0], dialect, names);
  } else if (target.kind == Kind::tuple || target.kind == Kind::list ||
             target.kind == Kind::starred) {
    for (deck::Expression const& item : target.operands) collect_assigned(item, dialect, names);
  }
}

void collect_assigned(deck::Statement const& statement, Dialect const& dialect,
                      std::set<std::string>& names) {
  using Kind = deck::Statement::Kind;
  if (statement.kind == Kind::definition) return void(names.insert(statement.text));
  for (deck::Expression const& target : statement.targets) collect_assigned(target, dialect, names);
  if (!dialect.aliases) {
    deck::walk(statement.value, [&](deck::Expression const& part) {
      collect_changed(part, statement.kind == Kind::expression && &part == &statement.value, names);
    });
  }
  for (deck::Statement const& inner : statement.body) collect_assigned(inner, dialect, names);
}

void refuse_unusable(Context& context, Unusable const& unusable) {
  if (unusable.at.source == deck::library_source || unusable.reason.empty())
    throw Lacking(unusable.reason);
  context.here = unusable.at;
  throw NotStatic(unusable.reason);
}

Value present(Context& context, Value const& value) {
  auto const* const maybe = value.as(Form::maybe);
  if (maybe == nullptr) return value;
  bool const is_none = maybe->items[2].is<None>();
  context.check(
      ~*maybe->items[1].as<Array>(),
      is_none ? "this is None, where a value is needed"
              : fmt::format("this is still {}, and only later {}: make it that from the start",
                            describe(context.memory->peek(maybe->items[2])),
                            describe(context.memory->peek(maybe->items[0]))),
      is_none ? "TypeError" : "");
  return maybe->items[0];
}

std::vector<Outcome> outcomes_at(std::string const& name, std::span<Jump const> jumps) {
  std::vector<Outcome> outcomes;
  for (Jump const& jump : jumps) {
    if (auto const there = jump.variables.find(name); there != jump.variables.end())
      outcomes.push_back({jump.taken, there->second});
  }
  return outcomes;
}

std::optional<Value> select_values(Array const& condition, Value const& a, Value const& b) {
  Context& context = *condition.context;
  Value const first = fit(context, a, b), second = fit(context, b, a);
  if (!are_selectable(first, second)) {
    if (context.is_deck || !is_text(a) || !is_text(b)) return std::nullopt;
    return later("pick", {plain_if_scalar(condition) + 0, b, a});
  }
  std::vector<Array> const right = arrays_in(second);
  auto other = right.begin();
  Value const chosen =
      map_arrays(context, first, [&](Array const& x) { return choose(condition, x, *other++); });
  return with_longer_rows(context, chosen, second);
}

Variable select(std::string const& name, Array const& condition, Variable const& a,
                Variable const& b) {
  if (condition.constant()) return condition.is(true) ? a : b;
  if (a.value.is<Unusable>()) return a;
  if (b.value.is<Unusable>()) return b;
  Context& context = *condition.context;
  Memory& memory = *context.memory;
  Variable result{{}, a.at, where(condition, a.assigned, b.assigned)};
  if (auto value = memory.select(condition, a.value, b.value)) {
    result.value = std::move(*value);
  } else {
    result.value =
        Unusable{explain_mismatch("'" + name + "'", memory.load(a.value), memory.load(b.value)),
                 a.at.source == deck::library_source ? context.library_call : a.at};
  }
  return result;
}

Variable select_first(std::string const& name, std::span<Outcome const> outcomes,
                      Variable otherwise, bool is_usual) {
  if (outcomes.empty()) return otherwise;
  // A selection's checks count only if no earlier outcome holds.
  Array& condition = outcomes[0].guard.context->flow.condition;
  std::vector<Array> gets_there{condition};
  for (Outcome const& outcome : outcomes)
    gets_there.push_back(both(gets_there.back(), ~outcome.guard));
  for (auto k = outcomes.size(); k-- > 0;) {
    auto const& [guard, variable] = outcomes[k];
    condition = gets_there[k];
    otherwise = is_usual ? select(name, ~guard, otherwise, variable)
                         : select(name, guard, variable, otherwise);
  }
  return otherwise;
}

}  // namespace tally::graph::detail
