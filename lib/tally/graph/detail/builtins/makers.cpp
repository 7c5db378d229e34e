// Arrays from nothing: filled, evenly spaced and random. None of them is uploaded.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

/// `offset + scale * x`, without the steps that the deck's own numbers make exact no-ops.
Array affine(Array x, Array const& scale, Array const& offset) {
  std::array const operands{x, scale, offset};
  x = broadcast(cast(x, common_type(operands)), common_shape(operands));
  if (!scale.is_literal(1)) x = scale * x;
  return offset.is_literal(0) ? x : offset + x;
}

Array fill_value(Call const& call) {
  if (call.name.starts_with("full")) return call.array("fill_value");
  return call.context.number(call.name.starts_with("ones") ? 1.0 : 0.0);
}

Value lower_filled(Call const& call) {
  Array const value = fill_value(call);
  return broadcast(convert(value, call.type("dtype", value.type())), call.get("shape", to_shape));
}

Value lower_filled_like(Call const& call) {
  Array const model = call.array("x");
  Array result =
      broadcast(convert(fill_value(call), call.type("dtype", model.type())), model.shape());
  result.labels = model.labels;
  return result;
}

Value lower_array(Call const& call) {
  Array const x = call.array("values");
  return convert(x, call.type("dtype", x.type()));
}

Index count_steps(ops::Scalar start, ops::Scalar stop, ops::Scalar step) {
  if (step.as<double>() == 0) refuse("the step of arange() must not be 0");
  if (!is_float(start.type) && !is_float(stop.type) && !is_float(step.type)) {
    return range_length(start.as<Index>(), stop.as<Index>(), step.as<Index>());
  }
  double const steps = std::ceil((stop.as<double>() - start.as<double>()) / step.as<double>());
  if (std::isnan(steps)) refuse("the bounds and step of arange() must be finite");
  return std::max<Index>(ops::to_int64(steps), 0);
}

/// NumPy rounds the first two elements to the type, and takes their difference as the step.
Value lower_arange(Call const& call) {
  Context& context = call.context;
  auto const known = [&](char const* parameter, int otherwise) {
    if (!call.has(parameter)) return context.number(otherwise);
    call.get(parameter, to_constant);
    return plain_if_scalar(call.array(parameter));
  };
  Array start = known("start", 0), stop = known("stop", 0);
  Array const step = known("step", 1);
  if (!call.has("stop")) std::swap(start, stop);
  Type const type = call.type("dtype", (start + stop + step).type());
  Index const count = count_steps(to_constant(start, "start"), to_constant(stop, "stop"),
                                  to_constant(step, "step"));

  Array const position = context.position({count});
  Array const first = convert(start, type), second = cast(start + step, type);
  Array const delta = second - first;
  Array const values = affine(cast(position, type), delta, first);
  return equal(first + delta, second).is(true) ? values : where(equal(position, 1), second, values);
}

Value lower_linspace(Call const& call) {
  Context& context = call.context;
  Array const start = call.get("start", to_scalar) * 1.0, stop = call.get("stop", to_scalar) * 1.0;
  Index const count = call.has("num") ? call.integer("num") : 50;
  bool const endpoint = call.flag("endpoint", true);

  Array const position = context.position({count});
  Array const intervals = context.extent(std::max<Index>(endpoint ? count - 1 : count, 1));
  Array const step = (stop - start) / intervals;
  Array values = affine(cast(position, step.type()), step, start);
  if (endpoint && count > 1) values = where(equal(position, intervals), stop, values);
  Type const type = call.type("dtype", values.type());
  return cast(is_integer(type) ? apply(ops::Operation::floor, values) : values, type);
}

Array random_numbers(Call const& call, bool normal) {
  Context& context = call.context;
  Type const type = call.type("dtype", Type::float64);
  if (!is_float(type)) {
    refuse("{}() makes float32 or float64, not {}: cast its result", call.name, name_of(type));
  }
  Array const seed = call.has("seed") ? call.get("seed", to_scalar) : context.number(0);
  if (is_float(seed.type())) refuse("'seed' of {}() must be an integer", call.name);
  if (seed.constant() && seed.fact().low < 0)
    refuse("'seed' of {}() must not be negative", call.name);
  Array const tick = context.nest.depth() > 0 ? context.nest.iteration() + 1 : context.number(0);
  return context.array(context.graph.add(Random{normal, call.random_call}, type,
                                         call.get("shape", to_shape),
                                         {cast(seed, Type::int64).id, tick.id}));
}

Value lower_uniform(Call const& call) {
  Array const low = call.array("low", call.context.number(0.0));
  Array const high = call.array("high", call.context.number(1.0));
  return affine(random_numbers(call, false), high - low, low);
}

Value lower_normal(Call const& call) {
  Array const mean = call.array("mean", call.context.number(0.0));
  Array const deviation = call.array("std", call.context.number(1.0));
  return affine(random_numbers(call, true), deviation, mean);
}

}  // namespace

void add_makers(Builtins& table) {
  table["zeros"] = table["ones"] = {"shape, dtype=float64", lower_filled};
  table["full"] = {"shape, fill_value, dtype=None", lower_filled};
  table["zeros_like"] = table["ones_like"] = {"x, dtype=None", lower_filled_like};
  table["full_like"] = {"x, fill_value, dtype=None", lower_filled_like};
  table["array"] = {"values, dtype=None", lower_array};
  table["arange"] = {"start, stop=None, step=1, dtype=None", lower_arange};
  table["linspace"] = {"start, stop, num=50, endpoint=True, *, dtype=None", lower_linspace};
  table["uniform"] = {"shape, low=0, high=1, *, seed=0, dtype=float64", lower_uniform};
  table["normal"] = {"shape, mean=0, std=1, *, seed=0, dtype=float64", lower_normal};
}

}  // namespace tally::graph::detail
