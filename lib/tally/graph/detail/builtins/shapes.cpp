// Rearranging elements, with views wherever strides can say it. A view may overhang its operand, so
// that joining and rolling are views and a `where`, which fuse like any other elementwise work.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <algorithm>
#include <numeric>

namespace tally::graph::detail {
namespace {

Array flatten(Array const& x) { return reshape(x, {x.size()}); }

/// Axis k of the result is axis `order[k]` of `x`.
Array permute(Array const& x, std::vector<int> const& order) {
  Shape shape;
  Labels labels;
  std::vector<Coordinate> coordinates(order.size());
  for (int const axis : order) {
    coordinates[axis] = {static_cast<int>(shape.size()), 0, 1};
    shape.push_back(x.shape()[axis]);
    labels.push_back(x.label(axis));
  }
  return x.context->array(x.graph().view(x.id, shape, coordinates), labels);
}

Shape joined_shape(std::vector<Array> const& parts, int axis) {
  Shape shape = parts[0].shape();
  shape[axis] = 0;
  for (Array const& part : parts) {
    Shape wanted = shape;
    if (part.rank() == parts[0].rank()) wanted[axis] = part.shape()[axis];
    if (part.shape() != wanted) {
      refuse("shapes {} and {} cannot be joined along axis {}", to_string(parts[0].shape()),
             to_string(part.shape()), axis);
    }
    shape[axis] += wanted[axis];
    element_count(shape);
  }
  return shape;
}

Array concatenate(std::vector<Array> const& parts, int axis) {
  Context& context = *parts[0].context;
  Shape const shape = joined_shape(parts, axis);
  Type const type = common_type(parts);
  Array result = broadcast(cast(context.number(0), type), shape);
  Index offset = 0;
  for (Array const& part : parts) {
    if (part.size() == 0) continue;
    Array const placed = window(cast(part, type), axis, -offset, shape[axis]);
    result = offset == 0
                 ? placed
                 : where(context.coordinate(shape, axis) < context.extent(offset), result, placed);
    offset += part.shape()[axis];
  }
  return result;
}

Array roll(Array const& x, Array const& shift, int axis) {
  if (is_float(shift.type())) refuse("'shift' of roll() must be an integer");
  if (x.size() == 0) return x;
  Context& context = *x.context;
  Index const extent = x.shape()[axis];
  Array const coordinate = context.coordinate(x.shape(), axis);
  Array const places = cast(shift, Type::int64) % context.extent(extent);
  if (auto const known = places.constant()) {
    auto const count = known->as<Index>();
    if (count == 0) return x;
    return where(coordinate < places, window(x, axis, extent - count, extent),
                 window(x, axis, -count, extent));
  }
  Array const distance = where(coordinate < places, context.extent(extent) - places, 0 - places);
  Array result = gather(
      x, context.position(x.shape()) + distance * context.extent(strides_of(x.shape())[axis]));
  result.labels = x.labels;
  result.labels.resize(x.rank());
  result.labels[axis] = nullptr;
  return result;
}

std::vector<Value> items_of(Value const& value) {
  return value.is<Tuple>() ? value.as<Tuple>()->items() : std::vector{value};
}

Value lower_roll(Call const& call) {
  Array const whole = call.array("x");
  Array x = call.has("axis") ? whole : flatten(whole);
  std::vector<Value> const shifts = items_of(call["shift"]);
  std::vector<Index> const axes =
      call.has("axis") ? call.get("axis", to_integers) : std::vector<Index>{0};
  auto const count = broadcast_shapes({std::ssize(shifts)}, {std::ssize(axes)});
  if (!count) refuse("roll() has {} shifts for {} axes", shifts.size(), axes.size());
  for (Index k = 0; k < count->front(); ++k) {
    x = roll(x, to_scalar(shifts[k % shifts.size()], "'shift' of roll()"),
             normalize_axis(axes[k % axes.size()], x.rank()));
  }
  return reshape(x, whole.shape());
}

std::vector<Array> parts_of(Call const& call) {
  return call.get("arrays", [&](Value const& value, std::string_view what) {
    if (!value.is<Tuple>() || value.as<Tuple>()->items().empty()) {
      refuse("{} must be a list of arrays, as in {}([a, b]), not {}", what, call.name,
             describe(value));
    }
    std::vector<Array> parts;
    for (Value const& item : value.as<Tuple>()->items()) {
      Array const part = to_array(call.context, item, what);
      parts.push_back(cast(part, part.type()));
    }
    return parts;
  });
}

Value lower_stack(Call const& call) {
  std::vector<Array> const parts = parts_of(call);
  return stack(parts, call.has("axis") ? call.axis("axis", parts[0].rank() + 1) : 0);
}

Value lower_concatenate(Call const& call) {
  std::vector<Array> parts = parts_of(call);
  if (call.find("axis") != nullptr && !call.has("axis")) {
    for (Array& part : parts) part = flatten(part);
  }
  if (parts[0].rank() == 0) refuse("scalars cannot be concatenated: write array([a, b])");
  return concatenate(parts, call.has("axis") ? call.axis("axis", parts[0].rank()) : 0);
}

Value lower_reshape(Call const& call) {
  Array const x = call.array("x");
  Shape const given = call.get("shape", to_integers);
  Shape shape = given;
  if (auto const unknown = std::find(shape.begin(), shape.end(), -1); unknown != shape.end()) {
    if (std::count(unknown, shape.end(), -1) > 1) refuse("only one extent of a shape can be -1");
    *unknown = 1;
    *unknown = x.size() / std::max<Index>(element_count(shape), 1);
  }
  if (element_count(shape) != x.size()) {
    refuse("shape {} cannot be reshaped to {}: it has {} elements", to_string(x.shape()),
           to_string(given), x.size());
  }
  return reshape(x, shape);
}

Value lower_transpose(Call const& call) {
  Array const x = call.array("x");
  if (!call.has("axes")) return transpose(x);
  std::vector<Index> const given = call.get("axes", to_integers);
  std::vector<int> order;
  unsigned seen = 0;
  for (Index const axis : given) {
    order.push_back(normalize_axis(axis, x.rank()));
    seen |= 1U << order.back();
  }
  if (std::ssize(order) != x.rank() || seen != all_axes(x.shape())) {
    refuse("axes {} do not name each axis of shape {} once", to_string(given),
           to_string(x.shape()));
  }
  return permute(x, order);
}

Value lower_unravel_index(Call const& call) {
  Context& context = call.context;
  Array const given = call.array("indices");
  if (!is_integer(given.type())) refuse("unravel_index() needs integers, not {}", describe(given));
  Array const flat = cast(given, Type::int64);
  Shape const shape = call.get("shape", to_shape);
  Index const size = element_count(shape);
  if (!flat.fact().within(0, size - 1)) {
    context.check((flat < 0) | (context.extent(size) <= flat),
                  fmt::format("an index is out of range for shape {}", to_string(shape)));
  }
  std::vector<Value> coordinates;
  for (Index const stride : strides_of(shape)) {
    Array const extent = context.extent(shape[coordinates.size()]);
    coordinates.emplace_back(plain_if_scalar(floor_divide(flat, context.extent(stride)) % extent));
  }
  return Tuple(context, std::move(coordinates));
}

Value lower_copy(Call const& call) {
  Array x = call.array("x");
  if (follows_external(x)) x.id = x.graph().copy(x.id);
  return x;
}

Value lower_len(Call const& call) {
  Value const x = call["x"];
  if (auto const* tuple = x.as<Tuple>()) return call.context.extent(std::ssize(tuple->items()));
  auto const shape = shape_of(x);
  if (!shape || shape->empty()) refuse("{} has no length", describe(x));
  return call.context.extent(shape->front());
}

Value lower_cumsum(Call const& call) {
  Array const x = call.has("axis") ? call.array("x") : flatten(call.array("x"));
  int const axis = call.has("axis") ? call.axis("axis", x.rank()) : 0;
  Array const terms = cast(x, is_float(x.type()) ? Type::float64 : Type::int64);
  Array sums = terms;
  if (x.size() > 0 && x.shape()[axis] > 1) {
    sums.id = x.graph().add(Scan{axis}, terms.type(), x.shape(), {terms.id});
  }
  if (is_float(x.type())) return cast(sums, x.type());
  if (!terms.fact().sums_safely(x.shape()[axis]) && !call.context.dialect->numpy_types) {
    call.context.check(overflowed(sums, terms), "this sum does not fit int64: cast with float64()");
  }
  return sums;
}

}  // namespace

Index range_length(Index start, Index stop, Index step) {
  if (step > 0 ? start >= stop : start <= stop) return 0;
  // Unsigned, because the distance between two int64 values may not fit one.
  auto const distance = static_cast<std::uint64_t>(std::max(start, stop)) - std::min(start, stop);
  std::uint64_t const length = (distance - 1) / static_cast<std::uint64_t>(ops::abs(step)) + 1;
  if (length > INT64_MAX) refuse("the length of this range does not fit int64");
  return static_cast<Index>(length);
}

std::optional<Shape> shape_of(Value const& value) {
  if (auto const* array = value.as<Array>()) return array->shape();
  if (auto const* stream = value.as<Stream>()) return stream->frames->description().shape;
  if (auto const* sparse = value.as<Sparse>()) return sparse->shape;
  return std::nullopt;
}

Array reshape(Array const& x, Shape const& shape) {
  check_rank(shape.size());
  // Axes keep their labels for as long as only axes of extent 1 come and go.
  Labels labels(shape.size());
  int from = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    while (from < x.rank() && x.shape()[from] == 1 && shape[axis] != 1) ++from;
    if (from < x.rank() && x.shape()[from] == shape[axis]) {
      labels[axis] = x.label(from++);
    } else if (shape[axis] != 1) {
      break;
    }
  }
  return x.context->array(x.graph().reshape(cast(x, x.type()).id, shape), labels);
}

Array transpose(Array const& x) {
  std::vector<int> order(x.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  return permute(x, order);
}

Array stack(std::vector<Array> parts, int axis) {
  Shape const each = parts[0].shape();
  Shape shape = each;
  shape.insert(shape.begin() + axis, 1);
  for (Array& part : parts) {
    if (part.shape() != each) {
      refuse("shapes {} and {} cannot be stacked", to_string(each), to_string(part.shape()));
    }
    part = reshape(part, shape);
  }
  return concatenate(parts, axis);
}

Array window(Array const& x, int axis, Index start, Index extent) {
  Shape shape = x.shape();
  shape[axis] = extent;
  // An axis of extent 1 is repeated, so that the view does not overhang.
  bool const repeats = x.shape()[axis] == 1;
  std::vector<Coordinate> coordinates(shape.size());
  for (int k = 0; k < x.rank(); ++k) coordinates[k] = {k, 0, 1};
  coordinates[axis] = repeats ? Coordinate{-1, 0, 0} : Coordinate{axis, start, 1};
  Labels labels = x.labels;
  labels.resize(shape.size());
  labels[axis] = nullptr;
  return x.context->array(x.graph().view(x.id, shape, coordinates), labels);
}

Array gather(Array const& x, Array const& indices) {
  Context& context = *x.context;
  if (indices.size() == 0) return broadcast(cast(context.number(0), x.type()), indices.shape());
  return context.array(context.graph.gather(x.id, cast(indices, Type::int64).id), indices.labels);
}

void add_shapes(Builtins& table) {
  table["len"] = {"x", lower_len};
  table["reshape"] = {"x, shape", lower_reshape, true};
  table["transpose"] = {"x, axes=None", lower_transpose, true};
  table["roll"] = {"x, shift, axis=None", lower_roll};
  table["stack"] = {"arrays, axis=0", lower_stack};
  table["concatenate"] = {"arrays, axis=0", lower_concatenate};
  table["unravel_index"] = {"indices, shape", lower_unravel_index};
  table["cumsum"] = {"x, axis=None", lower_cumsum, true};
  table["copy"] = {"x", lower_copy, true};
  table["ravel"] = table["flatten"] = {
      "x", [](Call const& call) -> Value { return flatten(call.array("x")); }, true};
}

}  // namespace tally::graph::detail
