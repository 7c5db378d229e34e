#include <tally/graph/detail/statements/carried.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

bool same_form(Array const& a, Array const& b) {
  auto const form = [](Array const& x) {
    return std::tuple(x.type(), x.shape(), x.plain, x.numpy_type, x.beyond, x.is_fractional,
                      x.stretch.has_value(), x.stretch && x.stretch->is_zero, x.narrow,
                      x.is_0d_array, may_be_python_bool(x), is_ambiguous(x));
  };
  return form(a) == form(b);
}

/// `initial` with room for all that Python knows of `end`.
Array with_sides_of(Array initial, Array const& end) {
  Context& context = *initial.context;
  if (initial.plain) initial.numpy_type = numpy_type_of(initial, std::array{initial, end});
  if (end.beyond != no_node && initial.beyond == no_node && initial.plain &&
      initial.type() == Type::int64) {
    initial.beyond = context.number(0.0).id;
  }
  initial.is_fractional = initial.beyond != no_node && (initial.is_fractional || end.is_fractional);
  if (initial.stretch && (end.stretch ? !end.stretch->is_zero : end.plain && !end.is(0)))
    initial.stretch->is_zero = false;
  if (end.stretch && !initial.stretch && end.shape() == initial.shape()) {
    initial.stretch = end.stretch;
    initial.stretch->when = context.number(false).id;
  }
  return initial;
}

/// Whether NumPy's first iteration would get the same from a number in the type of `end`.
bool may_start_as(Array const& number, Array const& end) {
  if (end.plain || category_of(number.type()) > category_of(end.type()) ||
      dtype_of(end) == Dtype::float64 || dtype_of(end) == Dtype::int64)
    return true;
  return number.constant() && astype(number, dtype_of(end)).is(number.constant()->as<double>());
}

/// The lengths that are followed beside a value's nodes.
void append_rooms(Value const& value, std::vector<Index>& rooms) {
  if (auto const* rows = value.as(Form::rows))
    rooms.insert(rooms.end(), {rows->most, rows->is_guess ? 1 : 0});
  if (auto const* items = items_in(value)) {
    for (Value const& item : *items) append_rooms(item, rooms);
  }
}

}  // namespace

bool refit_state(Context& context, State& state, Value const& next,
                 std::map<NodeId, Array>& lengths) {
  constexpr int most_refits = 6;
  if (state.refits == most_refits || state.initial.is<Unusable>()) return false;
  Value const fitted = reserve(context, fit(context, state.initial, next),
                               {state.unfitted, state.top.value, next}, lengths);
  std::vector<Index> rooms[2];
  append_rooms(fitted, rooms[0]), append_rooms(state.initial, rooms[1]);
  if (!same_structure(fitted, fitted) || (identical(fitted, state.initial) && rooms[0] == rooms[1]))
    return false;
  state.initial = state.before.value = fitted;
  ++state.refits;
  return true;
}

bool widen_state(Context& context, State& state, Value const& next) {
  if (!same_structure(state.initial, next)) return false;
  std::vector<Array> const originals = arrays_in(state.before.value), ends = arrays_in(next);
  bool changed = false;
  std::size_t k = 0;
  state.initial = map_arrays(context, state.initial, [&](Array const& initial) {
    Array const& original = originals[k];
    // A carry that is not a plain integer has no room for a fraction.
    Array const end = is_python_integer(initial) ? ends[k] : with_one_type(ends[k]);
    ++k;
    Array wider = initial;
    auto const shape = broadcast_shapes(initial.shape(), end.shape());
    Type const type = common_type(std::array{initial, end});
    bool const plain = initial.plain && end.plain;
    if (original.plain && shape && (!context.dialect->numpy_types || may_start_as(original, end)) &&
        (type != initial.type() || *shape != initial.shape() || plain != initial.plain)) {
      wider = broadcast(convert(original, type), *shape);
      wider.plain = plain;
      wider.labels = end.shape() == *shape ? end.labels : initial.labels;
      if (!shape->empty() && !state.before.assigned.is(false))
        wider.stretch = {context.number(true).id, {}, original.is(0), true};
    }
    wider = with_sides_of(wider, end);
    if (!context.dialect->numpy_types || (original.plain && !wider.plain) ||
        (!wider.plain && (end.plain || end.is_mixed)))
      wider = join_traits(wider, initial, end);
    changed = changed || !same_form(wider, initial);
    return wider;
  });
  return changed;
}

std::optional<Unusable> mismatch(std::string const& name, State const& state,
                                 Variable const& next) {
  if (auto const* unusable = next.value.as<Unusable>()) return *unusable;
  auto const changes = [&](Value const& from, Value const& to, std::string const& advice) {
    return Unusable{fmt::format("{} changes from {} to {} between iterations: {}",
                                name.empty() ? "an object" : "'" + name + "'", describe(from),
                                describe(to), advice),
                    next.at.source == deck::library_source
                        ? state.before.assigned.context->library_call
                        : next.at};
  };
  if (!same_structure(state.initial, next.value)) {
    return changes(state.initial, next.value, "give it one kind of value throughout");
  }
  std::vector<Array> const originals = arrays_in(state.before.value);
  std::vector<Array> const starts = arrays_in(state.initial), ends = arrays_in(next.value);
  for (std::size_t k = 0; k < starts.size(); ++k) {
    Array const &start = starts[k], &end = ends[k];
    bool const is_exact = start.context->dialect->numpy_types && !end.plain;
    if (is_exact ? originals[k].plain && category_of(start.type()) > category_of(end.type()) &&
                       end.rank() == 0
                 : (originals[k].plain ||
                    (end.plain && start.context->dialect->numpy_types && start.rank() == 0 &&
                     category_of(end.type()) <= category_of(start.type()))) &&
                       broadcast_shapes(start.shape(), end.shape()))
      continue;
    if (start.shape() != end.shape()) return changes(start, end, "give it one shape throughout");
    if (dtype_of(start) == dtype_of(end) && !(is_exact && start.plain)) continue;
    return changes(start, end,
                   fmt::format("cast it with {}() here, or with {}() before the loop",
                               name_of(dtype_of(start)), name_of(dtype_of(end))));
  }
  return std::nullopt;
}

}  // namespace tally::graph::detail
