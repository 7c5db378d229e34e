// NumPy's reductions, from the graph's few reducers. A mask or a skipped NaN becomes a neutral
// term, a mean is a sum and a division, and an integer sum that might overflow is a sum of limbs.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <array>

namespace tally::graph::detail {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

bool includes(unsigned axes, int axis) { return (axes >> axis & 1) != 0; }

/// The shape with extent 1 along `axes`.
Shape collapsed(Shape shape, unsigned axes) {
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (includes(axes, axis)) shape[axis] = 1;
  }
  return shape;
}

Index term_count(Array const& x, unsigned axes) {
  return element_count(collapsed(x.shape(), ~axes));
}

Array reduce_together(Reducer reducer, Array const& x, std::vector<NodeId> operands,
                      unsigned axes) {
  Labels labels;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!includes(axes, axis)) labels.push_back(x.label(axis));
  }
  return x.context->array(x.graph().reduce(reducer, std::move(operands), axes), labels);
}

/// An exact sum of integers as digits in base 2^width, the least first. Only the last has a sign.
class Limbs {
 public:
  Limbs(Array const& integers, unsigned axes) {
    // A limb is narrow enough that the sum of all its terms fits int64.
    Index const terms = term_count(integers, axes);
    width_ = terms < Index{1} << 31 ? 32 : terms < Index{1} << 40 ? 22 : 14;
    Index const low_bits = (Index{1} << width_) - 1;
    Array const x = cast(integers, Type::int64);
    Array carry = x.context->number(0);
    for (int shift = 0; shift < 64; shift += width_) {
      bool const last = shift + width_ >= 64;
      Array const shifted = shift == 0 ? x : x >> shift;
      Array const total = reduce(Reducer::sum, last ? shifted : shifted & low_bits, axes) + carry;
      digits_.push_back(last ? total : total & low_bits);
      carry = total >> width_;
    }
  }

  Array overflows() const {
    int const top_bits = 64 - width_ * static_cast<int>(digits_.size() - 1);
    Index const limit = Index{1} << (top_bits - 1);
    return (digits_.back() < -limit) | (limit <= digits_.back());
  }

  Array as(Type type) const {
    Array value = cast(digits_.back(), type);
    for (auto k = digits_.size() - 1; k-- > 0;) value = value * (Index{1} << width_) + digits_[k];
    return value;
  }

 private:
  int width_;
  std::vector<Array> digits_;
};

bool sums_directly(Array const& x, unsigned axes) {
  return is_float(x.type()) || x.fact().sums_safely(term_count(x, axes));
}

unsigned axes_of(Call const& call, Array const& x) {
  if (!call.has("axis")) return all_axes(x.shape());
  return call.get("axis", [&](Value const& value, std::string_view what) {
    unsigned axes = 0;
    for (Index const given : to_integers(value, what)) {
      int const axis = normalize_axis(given, x.rank());
      if (includes(axes, axis)) refuse("axis {} is given twice", axis);
      axes |= 1U << axis;
    }
    return axes;
  });
}

/// What all reductions share: which elements take part, and how the result is shaped.
struct Reduction {
  Reduction(Call const& given, Array const& operand)
      : call(given),
        x(cast(operand, operand.type())),
        axes(axes_of(call, x)),
        mask(call.mask("where")) {
    require_broadcast(mask, x.shape());
    if (skips_nan()) mask = both(mask, ~isnan(x));
  }
  explicit Reduction(Call const& given) : Reduction(given, given.array("x")) {}

  bool skips_nan() const { return call.name.starts_with("nan") && is_float(x.type()); }
  bool is_masked() const { return !mask.is(true); }

  /// `values` with `identity` for each element that takes no part.
  template <class Identity>
  Array masked(Array const& values, Identity const& identity) const {
    return where(mask, values, identity);
  }

  Array count() const {
    if (!is_masked()) return call.context.extent(term_count(x, axes));
    return reduce(Reducer::sum, broadcast(mask, x.shape()), axes);
  }

  /// `x` masked so that it is no candidate for the least or the greatest.
  Array candidates(bool least) const {
    if (term_count(x, axes) == 0) {
      refuse("{}() of no elements has no value: the shape is {}", call.name, to_string(x.shape()));
    }
    Reducer const extreme = least ? Reducer::minimum : Reducer::maximum;
    return masked(x, call.context.array(x.graph().neutral_term(extreme, x.type())));
  }

  Value finish(Array result) const {
    if (call.flag("keepdims")) {
      result = reshape(result, collapsed(x.shape(), axes));
      for (int axis = 0; axis < x.rank(); ++axis) {
        result.labels[axis] = includes(axes, axis) ? nullptr : x.label(axis);
      }
    }
    if (result.rank() == 0) return plain_if_scalar(result);
    return x.type() == Type::float32 && is_float(result.type()) ? cast(result, x.type()) : result;
  }

  Call const& call;
  Array x;
  unsigned axes;
  Array mask;
};

Value lower_sum(Call const& call) {
  Reduction const reduction(call);
  return reduction.finish(sum(reduction.masked(reduction.x, false), reduction.axes));
}

Value lower_product(Call const& call) {
  Reduction const reduction(call);
  return reduction.finish(
      reduce(Reducer::product, reduction.masked(reduction.x, true), reduction.axes));
}

Value lower_mean(Call const& call) {
  Reduction const reduction(call);
  Array const terms = reduction.masked(reduction.x, false);
  Array const total = sums_directly(terms, reduction.axes)
                          ? reduce(Reducer::sum, terms, reduction.axes)
                          : Limbs(terms, reduction.axes).as(Type::float64);
  return reduction.finish(total / reduction.count());
}

Value lower_extreme(Call const& call) {
  Reduction const reduction(call);
  bool const least = call.name.ends_with("min");
  Array const extreme = reduce(least ? Reducer::minimum : Reducer::maximum,
                               reduction.candidates(least), reduction.axes);
  if (!reduction.skips_nan() || call.has("where")) return reduction.finish(extreme);
  return reduction.finish(
      where(reduce(Reducer::maximum, reduction.mask, reduction.axes), extreme, not_a_number));
}

Value lower_extreme_position(Call const& call) {
  Reduction const reduction(call);
  bool const least = call.name.ends_with("min");
  Array const values = reduction.candidates(least);
  Array places = call.context.position(collapsed(reduction.x.shape(), ~reduction.axes));
  if (reduction.is_masked()) places = reduction.masked(places, INT64_MAX);
  Array const place = reduce_together(least ? Reducer::argmin : Reducer::argmax, values,
                                      {values.id, places.id}, reduction.axes);
  return reduction.finish(reduction.is_masked() ? where(equal(place, INT64_MAX), -1, place)
                                                : place);
}

Value lower_spread(Call const& call) {
  Reduction const reduction(call);
  Array const x = cast(reduction.x, Type::float64);
  Array const squares =
      reduce_together(Reducer::deviations, x, {x.id, reduction.mask.id}, reduction.axes);
  Array freedom = reduction.count();
  if (call.has("ddof")) freedom = maximum(freedom - call.get("ddof", to_scalar), 0);
  Array variance = squares / freedom;
  if (reduction.skips_nan() && call.has("ddof"))
    variance = where(0 < freedom, variance, not_a_number);
  return reduction.finish(call.name.ends_with("std") ? sqrt(variance) : variance);
}

Value lower_any_or_all(Call const& call) {
  Reduction const reduction(call, cast(call.array("x"), Type::boolean));
  bool const all = call.name == "all";
  return reduction.finish(reduce(all ? Reducer::minimum : Reducer::maximum,
                                 reduction.masked(reduction.x, all), reduction.axes));
}

Value lower_count_nonzero(Call const& call) {
  Reduction const reduction(call, cast(call.array("x"), Type::boolean));
  return reduction.finish(sum(reduction.masked(reduction.x, false), reduction.axes));
}

/// As in NumPy, weights that have the shape of the averaged axes alone lie along those axes.
Array weights_for(Call const& call, Array const& x) {
  Array weights = call.array("weights", call.context.number(1));
  if (!call.has("axis") || weights.rank() == 0 || weights.shape() == x.shape()) return weights;
  Shape along;
  std::vector<Coordinate> coordinates;
  for (Index const given : call.get("axis", to_integers)) {
    if (given < -x.rank() || given >= x.rank()) return weights;
    coordinates.push_back({normalize_axis(given, x.rank()), 0, 1});
    along.push_back(x.shape()[coordinates.back().axis]);
  }
  if (weights.shape() != along) return weights;
  return call.context.array(call.context.graph.view(weights.id, x.shape(), coordinates));
}

Value lower_average(Call const& call) {
  Array const x = call.array("x"), weights = weights_for(call, x);
  Shape const shape = common_shape(std::array{x, weights, call.mask("where")});
  // This type decides only that of the result: the sums are of float64 values.
  Type const type = common_type(std::array{x, weights});
  Reduction const reduction(call, broadcast(cast(x, type), shape));
  Array const values = broadcast(cast(x, Type::float64), shape);
  if (!call.has("weights"))
    return reduction.finish(sum(reduction.masked(values, 0), reduction.axes) / reduction.count());
  Array const amounts = broadcast(cast(weights, Type::float64), shape);
  return reduction.finish(sum(reduction.masked(values * amounts, 0), reduction.axes) /
                          sum(reduction.masked(amounts, 0), reduction.axes));
}

Value lower_norm(Call const& call) {
  Reduction const reduction(call);
  Array const x = reduction.masked(cast(reduction.x, Type::float64), 0);
  if (!call.has("ord")) return reduction.finish(sqrt(sum(x * x, reduction.axes)));
  auto const order = call.get("ord", to_constant).as<double>();
  if (bool const one_axis = (reduction.axes & (reduction.axes - 1)) == 0; one_axis) {
    if (order == 1) return reduction.finish(sum(abs(x), reduction.axes));
    if (order == 2) return reduction.finish(sqrt(sum(x * x, reduction.axes)));
    if (order == HUGE_VAL)
      return reduction.finish(maximum(reduce(Reducer::maximum, abs(x), reduction.axes), 0));
  }
  refuse("'ord' of norm() can be 1, 2 or inf, along one axis: without it, all squares are summed");
}

}  // namespace

Array reduce(Reducer reducer, Array const& x, unsigned axes) {
  return reduce_together(reducer, x, {x.id}, axes);
}

Array sum(Array const& x, unsigned axes) {
  if (sums_directly(x, axes) || x.context->dialect->numpy_types)
    return reduce(Reducer::sum, x, axes);
  Limbs const limbs(x, axes);
  x.context->check(limbs.overflows(), "this sum does not fit int64: cast with float64()");
  return limbs.as(Type::int64);
}

void add_reductions(Builtins& table) {
  constexpr std::string_view usual = "x, axis=None, *, keepdims=False, where=True";
  table["sum"] = table["nansum"] = {usual, lower_sum, true};
  table["prod"] = {usual, lower_product, true};
  table["mean"] = table["nanmean"] = {usual, lower_mean, true};
  table["any"] = table["all"] = {usual, lower_any_or_all, true};
  table["count_nonzero"] = {usual, lower_count_nonzero, true};
  table["min"] = table["max"] = table["nanmin"] = table["nanmax"] = {usual, lower_extreme, true};
  for (char const* name : {"argmin", "argmax", "nanargmin", "nanargmax"}) {
    table[name] = {usual, lower_extreme_position, true};
  }
  for (char const* name : {"var", "std", "nanvar", "nanstd"}) {
    table[name] = {"x, axis=None, *, ddof=0, keepdims=False, where=True", lower_spread, true};
  }
  table["average"] = {"x, axis=None, weights=None, *, keepdims=False, where=True", lower_average};
  table["norm"] = {"x, ord=None, axis=None, keepdims=False, *, where=True", lower_norm};
}

}  // namespace tally::graph::detail
