#include <tally/graph/detail/statements/carried.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

bool same_form(Array const& a, Array const& b) {
  auto const form = [](Array const& x) {
    return std::tuple(x.type(), x.shape(), x.plain, x.numpy_type, x.beyond, x.is_fractional,
                      x.stretch.has_value(), x.stretch && x.stretch->is_zero, x.narrow,
                      x.is_0d_array, may_be_python_bool(x));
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

}  // namespace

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
    if (original.plain && shape &&
        (type != initial.type() || *shape != initial.shape() || plain != initial.plain)) {
      wider = broadcast(convert(original, type), *shape);
      wider.plain = plain;
      wider.labels = end.shape() == *shape ? end.labels : initial.labels;
      if (!shape->empty() && !state.before.assigned.is(false))
        wider.stretch = {context.number(true).id, {}, original.is(0), true};
    }
    wider = join_traits(with_sides_of(wider, end), initial, end);
    changed = changed || !same_form(wider, initial);
    return wider;
  });
  return changed;
}

std::optional<Unusable> mismatch(std::string const& name, State const& state,
                                 Variable const& next) {
  if (auto const* unusable = next.value.as<Unusable>()) return *unusable;
  auto const changes = [&](Value const& from, Value const& to, std::string const& advice) {
    return Unusable{fmt::format("'{}' changes from {} to {} between iterations: {}", name,
                                describe(from), describe(to), advice),
                    next.at};
  };
  if (!same_structure(state.initial, next.value)) {
    return changes(state.initial, next.value,
                   "only arrays, numbers and fixed tuples of them can be carried");
  }
  std::vector<Array> const originals = arrays_in(state.before.value);
  std::vector<Array> const starts = arrays_in(state.initial), ends = arrays_in(next.value);
  for (std::size_t k = 0; k < starts.size(); ++k) {
    Array const &start = starts[k], &end = ends[k];
    if (originals[k].plain && broadcast_shapes(start.shape(), end.shape())) continue;
    if (start.shape() != end.shape()) return changes(start, end, "give it one shape throughout");
    if (start.type() == end.type()) continue;
    return changes(start, end,
                   fmt::format("cast it with {}() here, or with {}() before the loop",
                               name_of(start.type()), name_of(end.type())));
  }
  return std::nullopt;
}

}  // namespace tally::graph::detail
