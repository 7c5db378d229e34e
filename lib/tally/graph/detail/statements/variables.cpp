#include <tally/graph/detail/statements/variables.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

void append_arrays(Value const& value, std::vector<Array>& arrays) {
  if (auto const* array = value.as<Array>()) arrays.push_back(*array);
  if (auto const* tuple = value.as<Tuple>()) {
    for (Value const& item : tuple->items()) append_arrays(item, arrays);
  }
}

bool can_select(Array const& a, Array const& b) {
  return a.plain || b.plain || (a.type() == b.type() && a.shape() == b.shape());
}

bool are_selectable(Value const& a, Value const& b) {
  std::vector<Array> const left = arrays_in(a), right = arrays_in(b);
  return same_structure(a, b) && std::equal(left.begin(), left.end(), right.begin(), can_select);
}

std::string explain_mismatch(std::string const& what, Value const& a, Value const& b) {
  auto const *left = a.as<Tuple>(), *right = b.as<Tuple>();
  if (left != nullptr && right != nullptr && left->items().size() == right->items().size()) {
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

}  // namespace

void collect_assigned(deck::Expression const& target, std::set<std::string>& names) {
  using Kind = deck::Expression::Kind;
  if (target.kind == Kind::name) {
    names.insert(target.text);
  } else if (target.kind == Kind::subscript) {
    names.insert(target.operands[0].text);
  } else {
    for (deck::Expression const& item : target.operands) collect_assigned(item, names);
  }
}

void collect_assigned(deck::Statement const& statement, std::set<std::string>& names) {
  for (deck::Expression const& target : statement.targets) collect_assigned(target, names);
  for (deck::Statement const& inner : statement.body) collect_assigned(inner, names);
}

std::vector<Array> arrays_in(Value const& value) {
  std::vector<Array> arrays;
  append_arrays(value, arrays);
  return arrays;
}

bool same_structure(Value const& a, Value const& b) {
  if (!a.is<Tuple>() || !b.is<Tuple>()) return a.is<Array>() && b.is<Array>();
  auto const &left = a.as<Tuple>()->items(), &right = b.as<Tuple>()->items();
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), same_structure);
}

std::optional<Value> select(Array const& condition, Value const& a, Value const& b) {
  if (condition.constant()) return condition.is(true) ? a : b;
  if (a.is<None>() && b.is<None>()) return a;
  if (!are_selectable(a, b)) return std::nullopt;
  std::vector<Array> const right = arrays_in(b);
  auto other = right.begin();
  return map_arrays(*condition.context, a,
                    [&](Array const& x) { return choose(condition, x, *other++); });
}

Variable select(std::string const& name, Array const& condition, Variable const& a,
                Variable const& b) {
  if (condition.constant()) return condition.is(true) ? a : b;
  if (a.value.is<Unusable>()) return a;
  if (b.value.is<Unusable>()) return b;
  Variable result{{}, a.at, where(condition, a.assigned, b.assigned)};
  if (auto value = select(condition, a.value, b.value)) {
    result.value = std::move(*value);
  } else {
    result.value = Unusable{explain_mismatch("'" + name + "'", a.value, b.value), a.at};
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
