// Types, the parts of complex and ragged arrays, and the nodes that no deck's function makes.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/builtins/primitives.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

using Values = std::vector<Value>;

Value numeric(Context& context, Value const& x) { return to_numeric(context, x, "an argument"); }

/// Of a complex array, that of its real part.
Ragged form_of(Context& context, Value const& x) {
  Value const own = numeric(context, x);
  return to_ragged(own.is(Form::complex) ? items_in(own)->front() : own);
}

/// Applies a change to a real array, or to both parts of a complex one.
Value on_parts(Context& context, Value const& x, std::function<Value(Ragged)> const& change) {
  Value const own = numeric(context, x);
  auto const each = [&](Value const& part) { return change(to_ragged(part)); };
  return own.is(Form::complex) ? map_items(context, own, each) : each(own);
}

Value lower_ufunc(Context& context, Values const& arguments) {
#define TALLY_ROW(name, ...) {#name, ops::Operation::name},
  static std::map<std::string_view, ops::Operation> const operations{TALLY_OPERATIONS(TALLY_ROW)};
#undef TALLY_ROW
  Values operands;
  for (Value const& x : std::span(arguments).subspan(1)) operands.push_back(numeric(context, x));
  return apply_ufunc(context, operations.at(arguments[0].as<Text>()->text), operands);
}

Value lower_result_type(Context& context, Values const& arguments) {
  Values operands;
  for (Value const& x : arguments) {
    bool const is_type = x.is<Dtype>() || x.is<Text>() || x.is<Callable>();
    operands.push_back(is_type ? Value(to_dtype(x, "'dtype'")) : numeric(context, x));
  }
  return result_dtype(operands);
}

/// Says that an array's elements are all values of a type, which the same Type holds.
Value lower_tag(Context& context, Values const& arguments) {
  Dtype const dtype = *arguments[1].as<Dtype>();
  return on_parts(context, arguments[0], [&](Ragged x) {
    x.data = cast(x.data, type_of(dtype));
    if (!is_type(dtype) && kind_of(dtype) != 'c') x.data.narrow = dtype;
    return simplified(x);
  });
}

Value lower_plain(Context& context, Values const& arguments) {
  return on_parts(context, arguments[0], [](Ragged const& x) {
    Array const dense = x.data.rank() > 0 ? *simplified(x).as<Array>() : x.data;
    return dense.plain ? dense : plain_if_scalar(dense);
  });
}

/// The parts get one type, shape and extents.
Value lower_complex(Context& context, Values const& parts) {
  if (is_plain(parts[0]) && is_plain(parts[1]))
    return make_complex(*parts[0].as<Array>() * 1.0, *parts[1].as<Array>() * 1.0);
  Dtype const dtype = dtype_of(type_of(promote(result_dtype(parts), Dtype::complex64)));
  std::vector both{to_ragged(astype(context, parts[0], dtype)),
                   to_ragged(astype(context, parts[1], dtype))};
  auto const extents = align(both);
  Shape const shape = common_shape(std::array{both[0].data, both[1].data});
  auto const part = [&](Ragged const& x) {
    return simplified({broadcast(x.data, shape), extents, x.is_window});
  };
  return make_complex(part(both[0]), part(both[1]));
}

Value lower_extents(Context& context, Values const& arguments) {
  Values extents;
  for (auto const& extent : form_of(context, arguments[0]).extents)
    extents.push_back(extent ? Value(*extent) : None{});
  return Tuple(context, std::move(extents));
}

Value lower_ragged(Context& context, Values const& arguments) {
  return on_parts(context, arguments[0], [&](Ragged x) {
    for (std::size_t axis = 0; axis < x.extents.size(); ++axis) {
      if (auto const* extent = items_in(arguments[1])->at(axis).as<Array>())
        x.extents[axis] = extent->rank() == 0 ? to_index(*extent, "a length") : *extent;
    }
    return simplified(x);
  });
}

/// The data and the mask of `x[mask]` in the shape that the mask had.
Value lower_unflattened(Context& context, Values const& arguments) {
  Ragged const x = form_of(context, arguments[0]);
  Array data = x.data, mask = existing(x);
  if (Node const& node = context.graph[mask.id]; x.data.rank() == 1 && node.is<Reshape>()) {
    Shape const& shape = context.graph[node.operands[0]].shape;
    data = unflatten(data, shape), mask = reshape(mask, shape);
    data.narrow = x.data.narrow;
  }
  return Tuple(context, {data, mask});
}

/// Room for an array of a length that only the run knows.
Value lower_room(Context& context, Values const& arguments) {
  constexpr Index usual = 1 << 12, most_certain = 1 << 26;
  Array const length = to_index(arguments[0], "a length");
  if (length.constant()) return length;
  if (length.fact().high <= most_certain)
    return context.extent(std::max<Index>(length.fact().high, 0));
  Array room = context.extent(usual * context.room);
  context.check(
      room < length,
      fmt::format("this length has passed its room of {}: give a fixed one", usual * context.room),
      needs_room);
  return room;
}

Value lower_routine(Context& context, Values const& arguments) {
  auto const* const name = std::ranges::find(ops::routine_names, arguments[0].as<Text>()->text);
  Library const kind{static_cast<ops::Routine>(name - ops::routine_names.begin()),
                     arguments.size() > 2 ? static_cast<int>(to_integer(arguments[2], "axes")) : 1};
  Array const x = to_array(context, arguments[1], "an argument");
  Type const type = kind.routine == ops::Routine::argsort ? Type::int64 : x.type();
  return context.array(context.graph.add(kind, type, x.shape(), {x.id}));
}

Value lower_integer_bins(Context& context, Values const& arguments) {
  auto const integers = [&](int k) {
    return cast(to_array(context, arguments[k], "an argument"), Type::int64).id;
  };
  return context.array(context.graph.bins(Binning::integers, {integers(0), integers(1)},
                                          to_integer(arguments[2], "a length")));
}

/// A statistic of each line along the last axis of an array, with that array's units and other
/// axes.
Value lower_statistic(Context& context, Values const& arguments) {
  if (!arguments[0].is<Array>() || !arguments[1].is<Array>()) return arguments[0];
  Array statistic = *arguments[0].as<Array>();
  Array const& lines = *arguments[1].as<Array>();
  statistic.labels.resize(statistic.rank());
  for (int axis = 0; axis + 1 < lines.rank(); ++axis)
    statistic.labels[statistic.rank() - lines.rank() + 1 + axis] = lines.label(axis);
  if (!statistic.constant() && statistic.id > lines.id) context.statistics[statistic.id] = lines.id;
  return statistic;
}

}  // namespace

void add_array_primitives(Primitives& table) {
  table["core.ufunc"] = {lower_ufunc};
  table["core.result_type"] = {lower_result_type};
  // One of two numbers, as an `if` would choose it.
  table["core.either"] = {[](Context& context, std::vector<Value> const& x) -> Value {
    Value chosen = apply_ufunc(context, ops::Operation::where, x);
    if (!chosen.is<Array>()) return chosen;
    Array result = *chosen.as<Array>();
    result.is_mixed = join_traits(result, *x[1].as<Array>(), *x[2].as<Array>()).is_mixed;
    return result;
  }};
  table["core.tag"] = {lower_tag};
  table["core.plain"] = {lower_plain};
  table["core.complex"] = {lower_complex};
  table["core.extents"] = {lower_extents};
  table["core.ragged"] = {lower_ragged};
  table["core.unflattened"] = {lower_unflattened};
  table["core.statistic"] = {lower_statistic};
  table["core.room"] = {lower_room};
  table["core.routine"] = {lower_routine};
  table["core.integer_bins"] = {lower_integer_bins};
  table["core.numeric"] = {
      [](Context& context, Values const& x) { return numeric(context, x[0]); }};
  table["core.cast"] = {[](Context& context, Values const& x) {
    return astype(context, numeric(context, x[0]), to_dtype(x[1], "'dtype'"));
  }};
  table["core.convert"] = {[](Context& context, Values const& x) {
    return convert(context, numeric(context, x[0]), to_dtype(x[1], "'dtype'"));
  }};
  table["core.part"] = {
      [](Context&, Values const& x) { return items_in(x[0])->at(to_integer(x[1], "a part")); }};
  table["core.data"] = {[](Context& context, Values const& x) {
    return on_parts(context, x[0], [](Ragged const& own) { return own.data; });
  }};
  table["core.existing"] = {
      [](Context& context, Values const& x) -> Value { return existing(form_of(context, x[0])); }};
  table["core.packed"] = {[](Context& context, Values const& x) {
    return on_parts(context, x[0], [&](Ragged const& own) {
      return simplified(packed(own, normalize_axis(to_integer(x[1], "'axis'"), own.data.rank())));
    });
  }};
  table["core.dense"] = {[](Context& context, Values const& x) {
    return on_parts(context, x[0], [&](Ragged const& own) {
      return to_array(context, simplified(own), "this array");
    });
  }};
}

}  // namespace tally::graph::detail
