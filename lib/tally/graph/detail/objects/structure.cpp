#include <tally/graph/detail/objects/structure.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

/// Calls `f` on the arrays that a value holds itself, and `again` on the values in it but for
/// items.
template <class AnyValue, class F, class Again>
void for_each_member(AnyValue& value, F const& f, Again const& again) {
  auto const perhaps = [&](auto& array) { array ? f(*array) : void(); };
  if (auto* const array = std::get_if<Array>(&value.held)) f(*array);
  if (auto* const slice = std::get_if<Slice>(&value.held))
    perhaps(slice->start), perhaps(slice->stop);
  if (auto* const range = std::get_if<Range>(&value.held)) f(range->start), f(range->stop);
  if (auto* const ragged = std::get_if<Ragged>(&value.held)) {
    f(ragged->data);
    std::ranges::for_each(ragged->extents, perhaps);
  }
  if (auto* const alias = std::get_if<Alias>(&value.held)) {
    for (auto& step : alias->steps) std::ranges::for_each(step.arguments, again);
  }
  if (auto* const callable = std::get_if<Callable>(&value.held))
    std::ranges::for_each(callable->bound, again);
}

void append_arrays(Value const& value, std::vector<Array>& arrays) {
  auto const again = [&](Value const& inner) { append_arrays(inner, arrays); };
  if (auto const* items = items_in(value)) std::ranges::for_each(*items, again);
  for_each_member(
      value, [&](Array const& array) { arrays.push_back(array); }, again);
}

bool same_members(Value const& a, Value const& b) {
  auto const alike = [](auto const& x, auto const& y) {
    return x.has_value() == y.has_value() && (!x || x->rank() == y->rank());
  };
  if (auto const* x = a.as<Slice>(), *y = b.as<Slice>(); x != nullptr)
    return x->step == y->step && alike(x->start, y->start) && alike(x->stop, y->stop);
  if (a.is<Ragged>())
    return std::ranges::equal(a.as<Ragged>()->extents, b.as<Ragged>()->extents, alike);
  if (auto const* x = a.as<Alias>(), *y = b.as<Alias>(); x != nullptr) {
    return x->cell == y->cell && std::ranges::equal(x->steps, y->steps, [](auto& s, auto& t) {
             return s.name == t.name &&
                    std::ranges::equal(s.arguments, t.arguments, same_structure);
           });
  }
  if (auto const* x = a.as<Callable>(), *y = b.as<Callable>(); x != nullptr)
    return x->name == y->name && x->closure == y->closure && x->bound.empty() && y->bound.empty();
  if (a.is<Range>()) return a.as<Range>()->step == b.as<Range>()->step;
  if (a.is<Text>()) return a.as<Text>()->text == b.as<Text>()->text;
  if (a.is<Dtype>()) return *a.as<Dtype>() == *b.as<Dtype>();
  return a.is<Array>() || a.is<None>() || a.is<Ellipsis>();
}

/// Whether it is what a `maybe` has in the place of something like `other`.
bool is_absent(Context const& context, Value const& value, Value const& other) {
  if (auto const* maybe = other.as(Form::maybe)) return is_absent(context, value, maybe->items[0]);
  if (starts_array(context, value, other)) return true;
  if (context.varies_lengths && value.is(Form::dict) && other.is(Form::dict))
    return items_in(value)->size() < items_in(other)->size();
  // A deck widens such a number instead.
  return value.is<None>() ? !other.is<None>()
                          : context.dialect->numpy_types && value.is<Array>() && is_plain(value) &&
                                is_numeric(other) && has_memory(other);
}

Value make_maybe(Value value, Array const& is_there, Value otherwise) {
  return Compound{Form::maybe, {std::move(value), is_there, std::move(otherwise)}};
}

}  // namespace

bool starts_array(Context const& context, Value const& start, Value const& array) {
  if (!context.varies_lengths || !is_numeric(array) || !has_memory(array)) return false;
  if (is_list(start)) return start.is<Tuple>();
  if (!is_numeric(start)) return false;
  Array const first = arrays_in(start)[0], later = arrays_in(array)[0];
  if (first.rank() != later.rank()) return first.rank() < later.rank();
  return first.size() < later.size() && dtype_of(start) != dtype_of(array);
}

std::vector<Value> const* items_in(Value const& value) {
  if (auto const* tuple = value.as<Tuple>()) return &tuple->items();
  return value.is<Compound>() ? &value.as<Compound>()->items : nullptr;
}

Value map_items(Context& context, Value const& value,
                std::function<Value(Value const&)> const& change) {
  auto const* const old = items_in(value);
  if (old == nullptr) return value;
  std::vector<Value> items;
  items.reserve(old->size());
  for (Value const& item : *old) items.push_back(change(item));
  if (auto const* tuple = value.as<Tuple>())
    return Tuple(context, std::move(items), tuple->is_list());
  Compound const& own = *value.as<Compound>();
  return Compound{own.form,     std::move(items), own.keys,      own.most,
                  own.is_guess, own.plain,        own.has_shrunk};
}

Value map_arrays(Context& context, Value const& value,
                 std::function<Array(Array const&)> const& change) {
  auto const again = [&](Value const& inner) { return map_arrays(context, inner, change); };
  Value result = map_items(context, value, again);
  for_each_member(
      result, [&](Array& array) { array = change(array); },
      [&](Value& inner) { inner = again(inner); });
  return result;
}

std::vector<Array> arrays_in(Value const& value) {
  std::vector<Array> arrays;
  append_arrays(value, arrays);
  return arrays;
}

bool same_container(Value const& a, Value const& b) {
  if (a.held.index() != b.held.index() || items_in(a) == nullptr ||
      items_in(a)->size() != items_in(b)->size())
    return false;
  auto const *x = a.as<Compound>(), *y = b.as<Compound>();
  if (x == nullptr) return true;
  // The first item of these says what the others are.
  bool const is_tagged = x->form == Form::later || !class_of_instance(a).empty();
  return x->form == y->form && std::ranges::equal(x->keys, y->keys, identical) &&
         (!is_tagged || identical(x->items[0], y->items[0]));
}

bool same_structure(Value const& a, Value const& b) {
  if (items_in(a) == nullptr) return a.held.index() == b.held.index() && same_members(a, b);
  return same_container(a, b) && std::ranges::equal(*items_in(a), *items_in(b), same_structure);
}

bool identical(Value const& a, Value const& b) {
  return same_structure(a, b) &&
         std::ranges::equal(arrays_in(a), arrays_in(b), [](Array const& x, Array const& y) {
           bool const is_same = x.id == y.id || (x.constant() && x.constant() == y.constant());
           return is_same &&
                  std::tie(x.plain, x.beyond, x.narrow) == std::tie(y.plain, y.beyond, y.narrow);
         });
}

Value blank(Context& context, Value const& model) {
  return map_arrays(context, model, [&](Array const& x) {
    Array zeros = broadcast(cast(context.number(0), x.type()), x.shape());
    std::tie(zeros.plain, zeros.narrow, zeros.labels) = std::tie(x.plain, x.narrow, x.labels);
    return zeros;
  });
}

Value fit(Context& context, Value const& value, Value const& other) {
  if (value.is<Unusable>() || other.is<Unusable>()) return value;
  auto const *own = value.as(Form::maybe), *others = other.as(Form::maybe);
  Value const& model = others != nullptr ? others->items[0] : other;
  if (is_absent(context, value, other))
    return make_maybe(blank(context, model), context.number(false), value);
  if (is_absent(context, other, value))
    return own != nullptr ? value : make_maybe(value, context.number(true), other);
  if (own != nullptr)
    return make_maybe(fit(context, own->items[0], model), *own->items[1].as<Array>(),
                      own->items[2]);
  if (others != nullptr)
    return make_maybe(fit(context, value, model), context.number(true), others->items[2]);

  if (!context.is_deck) {
    if (auto text = fit_text(context, value, other)) return *text;
  }
  if (other.is(Form::complex) && value.is<Array>() && is_plain(value))
    return make_complex(*value.as<Array>() * 1.0, context.number(0.0));
  if (is_list(value) && is_list(other) && !(value.is<Tuple>() && same_container(value, other)))
    return fit_list(context, value, other);
  if (same_container(value, other)) {
    auto next = items_in(other)->begin();
    return map_items(context, value,
                     [&](Value const& item) { return fit(context, item, *next++); });
  }
  if (auto const* x = value.as<Array>(), *y = other.as<Array>();
      context.varies_lengths && x != nullptr && y != nullptr && x->rank() > 0 &&
      x->rank() == y->rank() && x->shape()[0] != y->shape()[0]) {
    Ragged counted = to_ragged(value);
    counted.extents[0] = length_along(counted, 0);
    return fit_extents(counted, to_ragged(other));
  }
  bool const are_arrays = (value.is<Ragged>() || value.is<Array>()) &&
                          (other.is<Ragged>() || (other.is<Array>() && value.is<Ragged>()));
  return are_arrays ? fit_extents(to_ragged(value), to_ragged(other)) : value;
}

}  // namespace tally::graph::detail
