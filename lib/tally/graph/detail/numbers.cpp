#include <tally/graph/detail/numbers.hpp>

#include <tally/graph/detail/arithmetic.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace tally::graph::detail {
namespace {

using ops::Operation;

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

Array wrapped(Array const& x) { return x.context->plain(x.id); }

Array beyond(Array const& x) {
  return x.beyond == no_node ? x.context->number(0.0) : x.context->plain(x.beyond);
}

Array is_beyond(Array const& x) { return not_equal(beyond(x), 0); }
Array is_fraction(Array const& x) { return both(is_beyond(x), abs(beyond(x)) < 0x1p63); }

Array as_real(Array const& x) {
  return where(is_beyond(x), beyond(x), plain_if_scalar(cast(wrapped(x), Type::float64)));
}

Array with_beyond(Array x, Array const& value) {
  x.beyond = value.is(0) ? no_node : value.id;
  return x;
}

/// A step this small cannot take a count out of int64 in the time that any run lasts.
bool only_counts(Array const& count, Array const& step) {
  return !count.fact().is_bounded() && step.fact().within(INT32_MIN, INT32_MAX);
}

bool stays_integer(Operation operation, Array const& a, Array const& b) {
  if (a.beyond != no_node || b.beyond != no_node) return false;
  bool const adds = operation == Operation::add || operation == Operation::subtract;
  return (adds && (only_counts(a, b) || only_counts(b, a))) ||
         bounds_of(operation, a.fact(), b.fact()).is_bounded();
}

/// Does the operation in both types. The integer is right but for a multiple of 2^64, and the float
/// tells which.
Array grow(Operation operation, Array const& a, Array const& b) {
  bool const raises = operation == Operation::power, shifts = operation == Operation::left_shift;
  Array const right = raises || shifts ? resolve(b, Type::int64) : b;
  Array const low =
      raises ? power(wrapped(a), right) : apply(operation, wrapped(a), wrapped(right));
  if (stays_integer(operation, a, right)) return low;

  Array const x = as_real(a), y = as_real(right);
  Array real = raises ? power(x, y) : apply(shifts ? Operation::scale_binary : operation, x, y);
  if (operation == Operation::add || operation == Operation::subtract) {
    // What is left of two huge numbers that nearly cancel may be all rounding.
    Array const is_huge = 0x1p110 < abs(beyond(a));
    real = where(both(is_huge, abs(real) < abs(x) * 0x1p-10), unknown, real);
  }
  Array const laps = apply(Operation::rint, (real - low) * 0x1p-64);
  Array const whole = where(equal(laps, 0), 0.0, laps * 0x1p64 + low);
  Array fractional = either(is_fraction(a), is_fraction(right));
  if (raises && right.fact().low < 0) fractional = either(fractional, right < 0);
  return with_beyond(where(fractional, plain_if_scalar(cast(real, Type::int64)), low),
                     where(fractional, real, whole));
}

Array compare(Operation operation, Array const& a, Array const& b) {
  Array const gap = resolve(a, Type::float64) - resolve(b, Type::float64);
  return where(equal(gap, 0), apply(operation, wrapped(a) - wrapped(b), 0),
               apply(operation, gap, 0));
}

/// Whether `x % y` or `x & y` takes only bits that the int64 has right, however large `x` is.
bool takes_low_bits(Operation operation, Array const& y) {
  if (y.beyond != no_node || y.fact().low < 0) return false;
  return operation == Operation::bitwise_and ||
         (operation == Operation::remainder && y.constant() &&
          std::has_single_bit(static_cast<std::uint64_t>(y.fact().low)));
}

Array combine_bits(Operation operation, Array const& a, Array const& b) {
  bool const is_masked = takes_low_bits(operation, b) ||
                         (operation == Operation::bitwise_and && takes_low_bits(operation, a));
  if (operation == Operation::remainder && !is_masked) return a % b;
  a.context->check(either(is_fraction(a), is_fraction(b)),
                   "a negative power of an integer is a float: give its base a decimal point");
  Array const bits = apply(operation, wrapped(a), wrapped(b));
  if (is_masked) return bits;
  return with_beyond(bits, where(either(is_beyond(a), is_beyond(b)), unknown, 0.0));
}

/// Whether a power must be a float throughout, for the sake of some iterations.
bool is_sometimes_negative(Array const& exponent) {
  if (exponent.fact().low >= 0) return false;
  auto const values = samples_of(exponent.context->program, exponent.id);
  if (!values) return exponent.graph()[exponent.id].is_map(Operation::negative);
  return std::any_of(values->begin(), values->end(),
                     [](ops::Scalar value) { return value.as<Index>() < 0; });
}

Array apply_to_python_integers(Operation operation, Array const& a, Array const& b) {
  bool const is_wide = a.beyond != no_node || b.beyond != no_node;
  switch (operation) {
    case Operation::power:
      if (b.constant() && b.fact().low < 0) return power(a, b);
      if (a.is(1) || a.is(-1)) return power(a, b);
      if (is_sometimes_negative(b)) return power(plain_if_scalar(cast(a, Type::float64)), b);
      [[fallthrough]];
    case Operation::add:
    case Operation::subtract:
    case Operation::multiply:
    case Operation::left_shift: return grow(operation, a, b);
    case Operation::remainder:
    case Operation::bitwise_and:
    case Operation::bitwise_or:
    case Operation::bitwise_xor:
      return is_wide ? combine_bits(operation, a, b) : apply(operation, a, b);
    default:
      return is_wide && is_comparison(operation) ? compare(operation, a, b)
                                                 : apply(operation, a, b);
  }
}

Array apply_to_numpy(Operation operation, Array const& a, Array const& b) {
  bool const are_bools = a.type() == Type::boolean && b.type() == Type::boolean;
  if (are_bools && a.plain && b.plain && operation == Operation::add) return a | b;
  if (are_bools && a.plain && b.plain && operation == Operation::multiply) return a & b;
  if (operation != Operation::power) return apply(operation, a, b);
  Array result = power(a, b);
  if (!is_float(result.type()) && b.fact().low < 0 && !a.is(1) && !a.is(-1)) {
    a.context->check((b < 0) & not_equal(abs(a), 1),
                     "integers have no negative powers: cast the base with float64()");
  }
  return result;
}

}  // namespace

bool is_python_integer(Array const& x) { return x.plain && !x.numpy_type && !is_float(x.type()); }

Array apply_operator(Operation operation, Array const& a, Array const& b) {
  if (is_python_integer(a) && is_python_integer(b))
    return apply_to_python_integers(operation, a, b);
  Array result = apply_to_numpy(operation, a, b);
  result.numpy_type = numpy_type_of(result, std::array{a, b});
  return result;
}

Array apply_operator(Operation operation, Array const& x) {
  if (is_python_integer(x) && x.type() == Type::int64 && (x.beyond != no_node || x.constant())) {
    return grow(Operation::subtract, x.context->number(operation == Operation::invert ? -1 : 0), x);
  }
  Array result = apply(operation, x);
  result.numpy_type = numpy_type_of(result, {&x, 1});
  return result;
}

Array resolve(Array const& x, Type type) {
  if (x.beyond == no_node) return x;
  if (type == Type::boolean) return is_beyond(x) | not_equal(wrapped(x), 0);
  if (is_float(type)) {
    x.context->check(~apply(Operation::isfinite, beyond(x)),
                     "an integer here is too large to follow: compute with floats, as in 2.0 ** n");
    return as_real(x);
  }
  x.context->check(is_beyond(x),
                   "an integer here does not fit int64, or is a negative power: compute with "
                   "floats, as in 2.0 ** n, or start from int64(n), which wraps");
  return wrapped(x);
}

Array choose_number(Array const& condition, Array const& a, Array const& b) {
  bool const are_integers = a.plain && b.plain && !is_float(a.type()) && !is_float(b.type());
  Array result = !are_integers ? where(condition, a, b)
                               : with_beyond(where(condition, wrapped(a), wrapped(b)),
                                             where(condition, beyond(a), beyond(b)));
  result.numpy_type = numpy_type_of(result, std::array{a, b});
  return result;
}

std::optional<Type> numpy_type_of(Array const& result, std::span<Array const> operands) {
  std::optional<Type> joint;
  for (Array const& operand : operands) {
    if (!result.plain || (operand.plain && !operand.numpy_type)) continue;
    joint = promote(joint.value_or(Type::boolean), operand.numpy_type.value_or(operand.type()));
  }
  return joint && category_of(*joint) != category_of(result.type()) ? result.type() : joint;
}

}  // namespace tally::graph::detail
