#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <tally/graph/detail/coordinates.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <array>

namespace tally::graph::detail {
namespace {

using ops::Operation;

bool fits_int32(Array const& x) { return x.fact().within(INT32_MIN, INT32_MAX); }

/// Whether Python would count bools as 0 and 1 here, where NumPy keeps them bools.
bool counts_bools(Operation operation) {
  return operation == Operation::add || operation == Operation::multiply ||
         !contains(ops::signature(operation).accepts, Type::boolean);
}

/// The type in which NumPy does an operation on operands that promote to `common`.
Type working_type(Operation operation, Type common) {
  ops::Signature const& signature = ops::signature(operation);
  if (contains(signature.accepts, common)) return common;
  if (is_float(common)) {
    refuse(
        "{} needs integers or bools, not {}: put comparisons in brackets, as in "
        "'(a < b) & (b < c)', or cast with int64()",
        signature.name, name_of(common));
  }
  if (signature.accepts == ops::Accepts::floats) {
    return common == Type::boolean && operation != Operation::divide ? Type::float32
                                                                     : Type::float64;
  }
  if (operation == Operation::subtract || signature.arity == 1) {
    refuse("{} is not defined for bools: use '^' or '~', or cast with int32()", signature.name);
  }
  return Type::int32;
}

/// Each axis takes the first label that an operand has for the whole of it.
Labels common_labels(std::span<Array const> arrays, Shape const& shape) {
  Labels labels;
  for (Array const& array : arrays) {
    for (int axis = 0; axis < std::ssize(array.labels); ++axis) {
      std::size_t const target = shape.size() - array.rank() + axis;
      labels.resize(shape.size());
      if (!labels[target] && array.shape()[axis] == shape[target])
        labels[target] = array.labels[axis];
    }
  }
  return labels;
}

}  // namespace

int category_of(Type type) { return is_float(type) ? 2 : is_integer(type) ? 1 : 0; }

Type promote(Type a, Type b) {
  auto const [narrow, wide] = std::minmax({a, b});
  return wide == Type::float32 && is_integer(narrow) ? Type::float64 : wide;
}

bool is_comparison(Operation operation) {
  return operation == Operation::less || operation == Operation::less_equal ||
         operation == Operation::equal || operation == Operation::not_equal;
}

bool can_grow(Operation operation) {
  return operation == Operation::add || operation == Operation::subtract ||
         operation == Operation::multiply || operation == Operation::power ||
         operation == Operation::left_shift;
}

Type common_type(std::span<Array const> arrays) {
  Type strong = Type::boolean, weak = Type::boolean;
  for (Array const& array : arrays) {
    Type& type = array.plain ? weak : strong;
    type = promote(type, array.type());
  }
  return category_of(weak) > category_of(strong) ? weak : strong;
}

Shape common_shape(std::span<Array const> arrays) {
  Shape shape;
  for (Array const& array : arrays) {
    auto const joint = broadcast_shapes(shape, array.shape());
    if (!joint) {
      refuse("shapes {} and {} do not broadcast", to_string(shape), to_string(array.shape()));
    }
    shape = *joint;
  }
  return shape;
}

Array cast(Array const& x, Type type) {
  return x.context->array(x.graph().cast(resolve(x, type).id, type), x.labels);
}

Array convert(Array const& x, Type type) {
  if (x.plain && x.type() == Type::int64 && type == Type::int32 && !fits_int32(x)) {
    auto const value = x.constant();
    x.context->check((x < INT32_MIN) | (INT32_MAX < x),
                     fmt::format("{} does not fit int32: cast the array with int64()",
                                 value ? ops::to_string(*value) : "a computed integer"));
  }
  return cast(x, type);
}

Array plain_if_scalar(Array const& x) {
  if (x.rank() > 0) return x;
  constexpr Type widest[] = {Type::boolean, Type::int64, Type::float64};
  return x.context->plain(cast(x, widest[category_of(x.type())]).id);
}

void require_broadcast(Array const& x, Shape const& shape) {
  if (broadcast_shapes(x.shape(), shape) != shape) {
    refuse("shape {} does not broadcast to shape {}", to_string(x.shape()), to_string(shape));
  }
}

Array broadcast(Array const& x, Shape const& shape) {
  if (x.shape() == shape) return x;
  require_broadcast(x, shape);
  return x.context->array(x.graph().broadcast(resolve(x, x.type()).id, shape),
                          common_labels({&x, 1}, shape));
}

Array elementwise(Operation operation, std::vector<Array> operands) {
  Context& context = *operands[0].context;
  context.spend(0);
  Shape const shape = common_shape(operands);
  bool const plain = std::all_of(operands.begin(), operands.end(), [](auto& x) { return x.plain; });

  std::vector<NodeId> nodes;
  std::span<Array const> values = operands;
  if (operation == Operation::where) {
    nodes.push_back(cast(operands[0], Type::boolean).id);
    values = values.subspan(1);
  }
  Type type = common_type(values);
  if (plain && type == Type::boolean && counts_bools(operation)) type = Type::int64;
  if (type == Type::int32 && is_comparison(operation) &&
      !std::all_of(values.begin(), values.end(), fits_int32)) {
    type = Type::int64;
  }
  type = working_type(operation, type);
  for (Array const& value : values) nodes.push_back(convert(value, type).id);

  Array const result =
      context.array(context.graph.map(operation, std::move(nodes)), common_labels(operands, shape));
  for (Array const& own : operands) {
    for (int axis = 0; axis < std::ssize(own.labels); ++axis)
      compare_coordinates(context, result.label(result.rank() - own.rank() + axis),
                          own.labels[axis], result.id);
  }
  return plain ? plain_if_scalar(result) : result;
}

Array power(Array const& base, Array const& exponent) {
  auto const known = exponent.constant();
  if (!known) return apply(Operation::power, base, exponent);

  bool const plain = base.plain && exponent.plain;
  Type type = common_type(std::array{base, exponent});
  if (type == Type::boolean) type = Type::int64;
  if (known->as<double>() < 0 && !is_float(type)) {
    if (!plain) refuse("integers have no negative powers: cast the base with float64()");
    type = Type::float64;
  }
  Array x = convert(base, type);
  x.plain = plain;

  // NumPy takes these short cuts too, and they round differently from pow().
  if (exponent.is(2)) return x * x;
  if (exponent.is(1)) return x;
  if (exponent.is(0.5)) return sqrt(x);
  if (exponent.is(-1)) return 1 / x;
  if (exponent.is(0)) return where(base.context->number(true), 1, x);
  auto const number = known->as<double>();
  bool const is_small =
      type == Type::float32
          ? std::abs(number) <= ops::most_small_power && std::fmod(number, 0.5) == 0
          : type == Type::float64 && number > 0 && number <= ops::most_small_power &&
                std::fmod(number, 1) == 0;
  return apply(is_small && !x.shape().empty() ? Operation::small_power : Operation::power, x,
               exponent);
}

Array both(Array const& a, Array const& b) {
  if (a.constant()) return a.is(true) ? b : a;
  if (b.constant()) return b.is(true) ? a : b;
  return a & b;
}

Array either(Array const& a, Array const& b) {
  if (a.constant()) return a.is(true) ? a : b;
  if (b.constant()) return b.is(true) ? b : a;
  return a | b;
}

}  // namespace tally::graph::detail
