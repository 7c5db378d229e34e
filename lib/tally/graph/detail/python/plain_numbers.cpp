// Plain numbers as Python has them.
//
// Python's integers have no bounds, and a negative power of one is a float. So beside its int64,
// which wraps, such a number may have a float64 node, Array::beyond: 0 while the int64 is its
// value, and otherwise that value. Work on floats takes whichever is right, and work on integers
// fails if it is not the int64. Most integers provably stay in range, and have no such node.

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace tally::graph::detail {
namespace {

using ops::Operation;

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
/// Past this, a float's rounding may hide a multiple of 2^64.
constexpr double huge = 0x1p110;

constexpr std::string_view too_large =
    "an integer here is too large to follow: compute with floats, as in 2.0 ** n";
constexpr std::string_view too_wide =
    "an integer here does not fit int64, or is a negative power: compute with floats, as in "
    "2.0 ** n, or start from int64(n), which wraps";

Array wrapped(Array const& x) { return x.context->plain(x.id); }

Array beyond(Array const& x) {
  return x.beyond == no_node ? x.context->number(0.0) : x.context->plain(x.beyond);
}

Array is_beyond(Array const& x) { return not_equal(beyond(x), 0); }
Array is_huge(Array const& x) { return huge < abs(beyond(x)); }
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

/// How many times 2^64 must be added to `low` to reach about `real`.
Array laps_between(Array const& low, Array const& real) {
  return apply(Operation::rint, (real - low) * 0x1p-64);
}

/// The number that is about `real`: a float if it is `fractional`, and otherwise the integer that
/// differs from `low` by a multiple of 2^64.
Array number_from(Array const& low, Array const& real, Array const& fractional) {
  Array const laps = laps_between(low, real);
  Array const whole = where(equal(laps, 0), 0.0, laps * 0x1p64 + low);
  return with_beyond(where(fractional, plain_if_scalar(cast(real, Type::int64)), low),
                     where(fractional, real, whole));
}

/// Does the operation in both types.
Array grow(Operation operation, Array const& a, Array const& b) {
  bool const raises = operation == Operation::power, shifts = operation == Operation::left_shift;
  Array const right = raises || shifts ? resolve(b, Type::int64) : b;
  Array low = raises ? power(wrapped(a), right) : apply(operation, wrapped(a), wrapped(right));
  if (stays_integer(operation, a, right)) return low;

  Array const x = as_real(a), y = as_real(right);
  Array real = raises ? power(x, y) : apply(shifts ? Operation::scale_binary : operation, x, y);
  if (operation == Operation::add || operation == Operation::subtract)
    real = where(both(is_huge(a), abs(real) < abs(x) * 0x1p-10), unknown, real);
  Array fractional = either(is_fraction(a), is_fraction(right));
  if (raises && right.fact().low < 0) fractional = either(fractional, right < 0);
  return number_from(low, real, fractional);
}

Array shift_right(Array const& a, Array const& b) {
  Array const count = resolve(b, Type::int64), real = as_real(a), low = wrapped(a);
  a.context->check(either(is_fraction(a), ~(abs(beyond(a)) <= huge)), too_large);
  Array const laps = plain_if_scalar(cast(laps_between(low, real), Type::int64));
  Array const bits = where(count < 64, (low >> count) + (laps << (64 - count)),
                           (laps + (low >> 63)) >> (count - 64));
  return number_from(bits, apply(Operation::scale_binary, real, 0 - count),
                     a.context->number(false));
}

/// `//` and `%`, of integers that fit or of fractions.
Array divide(Operation operation, Array const& a, Array const& b) {
  Array const fractional = either(is_fraction(a), is_fraction(b));
  a.context->check(both(~fractional, either(is_beyond(a), is_beyond(b))), too_wide);
  Array const low = apply(operation, wrapped(a), wrapped(b));
  return number_from(low, where(fractional, apply(operation, as_real(a), as_real(b)), low),
                     fractional);
}

Array compare(Operation operation, Array const& a, Array const& b) {
  Array const gap = resolve(a, Type::float64) - resolve(b, Type::float64);
  a.context->check(both(is_huge(a), equal(gap, 0)), too_large);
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

/// Whether `x % y` or `x & y` takes just the 64 bits of the int64, as an unsigned number.
bool takes_all_bits(Operation operation, Array const& y) {
  return beyond(y).is(0x1p64) && (operation == Operation::remainder
                                      ? wrapped(y).is(0)
                                      : operation == Operation::bitwise_and && wrapped(y).is(-1));
}

Array combine_bits(Operation operation, Array const& a, Array const& b) {
  bool const is_masked = takes_low_bits(operation, b) ||
                         (operation == Operation::bitwise_and && takes_low_bits(operation, a));
  bool const is_unsigned = takes_all_bits(operation, b);
  if (operation == Operation::remainder && (a.is_fractional || !(is_masked || is_unsigned)))
    return divide(operation, a, b);
  a.context->check(either(is_fraction(a), is_fraction(b)), too_wide);
  if (is_unsigned) return with_beyond(wrapped(a), where(wrapped(a) < 0, wrapped(a) + 0x1p64, 0.0));
  Array bits = apply(operation, wrapped(a), wrapped(b));
  if (is_masked) return bits;
  return with_beyond(bits, where(either(is_beyond(a), is_beyond(b)), unknown, 0.0));
}

/// Whether the deck means an exponent to be negative in some of the iterations that get here.
bool is_sometimes_negative(Array const& exponent) {
  if (exponent.fact().low >= 0) return false;
  Context& context = *exponent.context;
  Array const negative = wrapped(exponent) < 0, here = both(context.flow.chosen(), negative);
  for (Array const& condition : {both(context.flow.unbroken, here), here, negative}) {
    if (auto const values = samples_of(context.program, condition.id))
      return std::count(values->begin(), values->end(), ops::Scalar::of(true)) > 0;
  }
  return context.graph[exponent.id].is_map(Operation::negative);
}

Array apply_to_python_integers(Operation operation, Array const& a, Array const& b) {
  if (operation == Operation::power && ((b.constant() && b.fact().low < 0) || a.is(1) || a.is(-1)))
    return power(a, b);
  if (can_grow(operation)) return grow(operation, a, b);
  if ((a.beyond == no_node && b.beyond == no_node) || operation == Operation::divide)
    return apply(operation, a, b);
  if (is_comparison(operation)) return compare(operation, a, b);
  if (operation == Operation::right_shift) return shift_right(a, b);
  return operation == Operation::floor_divide ? divide(operation, a, b)
                                              : combine_bits(operation, a, b);
}

/// NumPy rounds a Python float to float32 to compare it with a reduction of such, which is held
/// wider. That shows only if they then are equal.
Array as_compared_with(Array const& x, Array const& other) {
  if (other.numpy_type != Type::float32 || !x.plain || x.numpy_type || !is_float(x.type()))
    return x;
  return where(equal(plain_if_scalar(cast(x, Type::float32)), other), other, x);
}

Array apply_to_numpy(Operation operation, Array const& a, Array const& b) {
  bool const are_bools = a.type() == Type::boolean && b.type() == Type::boolean;
  if (are_bools && a.plain && b.plain && operation == Operation::add) return a | b;
  if (are_bools && a.plain && b.plain && operation == Operation::multiply) return a & b;
  if (is_comparison(operation))
    return apply(operation, as_compared_with(a, b), as_compared_with(b, a));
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

bool may_be_python_bool(Array const& x) {
  return x.type() == Type::boolean && x.rank() == 0 && (x.is_mixed || is_python_integer(x));
}

bool is_ambiguous(Array const& x) {
  return x.is_mixed && (x.type() == Type::boolean || (x.narrow && size_of(*x.narrow) < 4));
}

Array join_traits(Array result, Array const& a, Array const& b) {
  result.is_0d_array = result.rank() == 0 && (a.is_0d_array || b.is_0d_array);
  auto const may_be_python = [](Array const& x) { return x.is_mixed || is_python_integer(x); };
  result.is_mixed = !is_python_integer(result) && result.rank() == 0 && !is_float(result.type()) &&
                    (may_be_python(a) || may_be_python(b));
  for (Array const* x : {&a, &b}) {
    if (!result.narrow && category_of(x->type()) == category_of(result.type()))
      result.narrow = x->narrow;
  }
  return result;
}

Array apply_operator(Operation operation, Array const& a, Array const& b) {
  if (is_python_integer(a) && is_python_integer(b)) {
    Array result = apply_to_python_integers(operation, a, b);
    result.is_fractional =
        result.beyond != no_node && (a.is_fractional || b.is_fractional ||
                                     (operation == Operation::power && is_sometimes_negative(b)));
    return result;
  }
  Array result = apply_to_numpy(operation, with_one_type(a), with_one_type(b));
  result.numpy_type = numpy_type_of(result, std::array{a, b});
  return result;
}

Array apply_operator(Operation operation, Array const& x) {
  if (is_python_integer(x) && x.type() == Type::int64 && (x.beyond != no_node || x.constant()))
    return apply_operator(Operation::subtract,
                          x.context->number(operation == Operation::invert ? -1 : 0), x);
  Array result = apply(operation, x);
  result.numpy_type = numpy_type_of(result, {&x, 1});
  return result;
}

Array resolve(Array const& x, Type type) {
  if (x.beyond == no_node) return x;
  if (type == Type::boolean) return is_beyond(x) | not_equal(wrapped(x), 0);
  if (is_float(type)) {
    x.context->check(~apply(Operation::isfinite, beyond(x)), too_large);
    return as_real(x);
  }
  x.context->check(is_beyond(x), too_wide);
  return wrapped(x);
}

Array with_one_type(Array const& x) { return x.is_fractional ? resolve(x, Type::float64) : x; }

Array choose_number(Array const& condition, Array const& a, Array const& b) {
  bool const are_integers = a.plain && b.plain && !is_float(a.type()) && !is_float(b.type());
  // An integer must fit the other's type only if it is chosen.
  auto const operand = [&](Array const& chosen, Array const& x, Array const& other) {
    bool const may_not_fit = x.plain && x.type() == Type::int64 && !x.constant() &&
                             (x.beyond != no_node || other.type() == Type::int32);
    return with_one_type(may_not_fit ? choose_number(chosen, x, x.context->number(0)) : x);
  };
  Array result = !are_integers
                     ? where(condition, operand(condition, a, b), operand(~condition, b, a))
                     : with_beyond(where(condition, wrapped(a), wrapped(b)),
                                   where(condition, beyond(a), beyond(b)));
  result.is_fractional = result.beyond != no_node && (a.is_fractional || b.is_fractional);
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
