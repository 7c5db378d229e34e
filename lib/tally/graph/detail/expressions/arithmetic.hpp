#pragma once

// Elementwise work under NumPy's rules of promotion and broadcasting. The operators let the rest of
// the lowering be written as a deck would be: C++ numbers in them are plain literals.

#include <tally/graph/detail/context.hpp>

namespace tally::graph::detail {

/// 0 for bools, 1 for integers and 2 for floats.
int category_of(Type type);
bool is_comparison(ops::Operation operation);
/// Whether this is one of `+ - * ** <<`, whose result can be far larger than its operands.
bool can_grow(ops::Operation operation);

/// The type that NumPy 2 promotes these to.
Type promote(Type a, Type b);
Type common_type(std::span<Array const> arrays);
Shape common_shape(std::span<Array const> arrays);
void require_broadcast(Array const& x, Shape const& shape);

/// As `astype` does it: the result is never plain.
Array cast(Array const& x, Type type);
/// As promotion does it: a plain integer must fit.
Array convert(Array const& x, Type type);
/// A scalar as a plain number; any other array as it is.
Array plain_if_scalar(Array const& x);
Array broadcast(Array const& x, Shape const& shape);

Array elementwise(ops::Operation operation, std::vector<Array> operands);
Array power(Array const& base, Array const& exponent);

/// `and` and `or` of bool scalars, decided now if either one decides it.
Array both(Array const& a, Array const& b);
Array either(Array const& a, Array const& b);

template <class T>
concept Operand = std::is_same_v<T, Array> || std::is_arithmetic_v<T>;
template <class... T>
concept Operands = (Operand<T> && ...) && (std::is_same_v<T, Array> || ...);

template <class... T>
requires Operands<T...> Array apply(ops::Operation operation, T const&... operands) {
  Context* context = nullptr;
  auto const find_context = [&]<class U>(U const& operand) {
    if constexpr (std::is_same_v<U, Array>) context = operand.context;
  };
  auto const lift = [&]<class U>(U const& operand) {
    if constexpr (std::is_same_v<U, Array>) {
      return operand;
    } else {
      return context->number(operand);
    }
  };
  (find_context(operands), ...);
  return elementwise(operation, {lift(operands)...});
}

#define TALLY_ON_ARRAYS(name, operation)                       \
  template <class A, class B>                                  \
  requires Operands<A, B> Array name(A const& a, B const& b) { \
    return detail::apply(ops::Operation::operation, a, b);     \
  }
TALLY_ON_ARRAYS(operator+, add)
TALLY_ON_ARRAYS(operator-, subtract)
TALLY_ON_ARRAYS(operator*, multiply)
TALLY_ON_ARRAYS(operator/, divide)
TALLY_ON_ARRAYS(operator%, remainder)
TALLY_ON_ARRAYS(operator&, bitwise_and)
TALLY_ON_ARRAYS(operator|, bitwise_or)
TALLY_ON_ARRAYS(operator^, bitwise_xor)
TALLY_ON_ARRAYS(operator<<, left_shift)
TALLY_ON_ARRAYS(operator>>, right_shift)
TALLY_ON_ARRAYS(operator<, less)
TALLY_ON_ARRAYS(operator<=, less_equal)
TALLY_ON_ARRAYS(equal, equal)
TALLY_ON_ARRAYS(not_equal, not_equal)
TALLY_ON_ARRAYS(floor_divide, floor_divide)
TALLY_ON_ARRAYS(minimum, minimum)
TALLY_ON_ARRAYS(maximum, maximum)
#undef TALLY_ON_ARRAYS

inline Array operator~(Array const& x) { return apply(ops::Operation::invert, x); }
inline Array abs(Array const& x) { return apply(ops::Operation::abs, x); }
inline Array sqrt(Array const& x) { return apply(ops::Operation::sqrt, x); }
inline Array isnan(Array const& x) { return apply(ops::Operation::isnan, x); }

template <Operand A, Operand B>
Array where(Array const& condition, A const& a, B const& b) {
  return apply(ops::Operation::where, condition, a, b);
}

/// Whether `sum`, which wraps, has left int64 in adding `term`.
inline Array overflowed(Array const& sum, Array const& term) {
  return (((sum - term) ^ sum) & (term ^ sum)) < 0;
}

}  // namespace tally::graph::detail
