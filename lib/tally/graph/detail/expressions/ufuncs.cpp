#include <tally/graph/detail/expressions/ufuncs.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

using ops::Operation;

bool is_whole_number(Dtype dtype) { return kind_of(dtype) == 'i' || kind_of(dtype) == 'u'; }

/// The values of an integer type, as far as an int64 has them.
Fact range_of(Dtype dtype) {
  int const bits = 8 * size_of(dtype) - (kind_of(dtype) == 'i' ? 1 : 0);
  Index const high = bits >= 63 ? INT64_MAX : (Index{1} << bits) - 1;
  return {kind_of(dtype) == 'i' ? -high - 1 : 0, high};
}

Array rounded_to_half(Array const& given) {
  Array const x = cast(given, Type::float64);
  Array const place = cast(maximum(apply(Operation::binary_exponent, x), -13) - 11, Type::float64);
  Array const near =
      apply(Operation::scale_binary,
            apply(Operation::rint, apply(Operation::scale_binary, x, 0 - place)), place);
  return cast(where(65504 < abs(near), near * HUGE_VAL, near), Type::float32);
}

Array wrapped_to(Array const& x, Dtype dtype) {
  if (dtype == Dtype::uint64) {
    return cast(is_float(x.type()) ? where(x < 0x1p63, x, x - 0x1p64) : x, Type::int64);
  }
  Array wide = cast(x, type_of(dtype));
  auto const [low, high, first] = range_of(dtype);
  if (wide.fact().within(low, high)) return wide;
  return ((wide - low) & (high - low)) + low;
}

/// The type in which NumPy does an operation on operands that promote to `common`.
Dtype working_dtype(Operation operation, Dtype common) {
  ops::Accepts const accepts = ops::signature(operation).accepts;
  if (accepts == ops::Accepts::floats && kind_of(common) != 'f')
    return operation == Operation::divide ? Dtype::float64 : promote(common, Dtype::float16);
  bool const counts = common == Dtype::boolean && !contains(accepts, Type::boolean) &&
                      operation != Operation::subtract && ops::signature(operation).arity == 2;
  return counts ? Dtype::int8 : common;
}

/// The operations that do not give the same bits for an int64 and a uint64.
std::optional<Array> apply_unsigned(Operation operation, Array const& a, Array const& b) {
  auto const signed_order = [](Array const& x) { return x ^ INT64_MIN; };
  switch (operation) {
    case Operation::less:
    case Operation::less_equal: return apply(operation, signed_order(a), signed_order(b));
    case Operation::minimum:
    case Operation::maximum:
      return signed_order(apply(operation, signed_order(a), signed_order(b)));
    case Operation::right_shift: return where(equal(b, 0), a, ((a >> 1) & INT64_MAX) >> (b - 1));
    case Operation::abs: return a;
    case Operation::sign: return cast(not_equal(a, 0), Type::int64);
    case Operation::floor_divide:
    case Operation::remainder: {
      Array const rough = where(b < 0, 0, floor_divide((a >> 1) & INT64_MAX, b) << 1);
      Array const exact = rough + (signed_order(b) <= signed_order(a - rough * b));
      return where(equal(b, 0), 0, operation == Operation::remainder ? a - exact * b : exact);
    }
    default: return std::nullopt;
  }
}

/// Python's integers do not wrap, and its bools count, unlike NumPy's.
void require_one_meaning(Operation operation, std::span<Array const> values) {
  using enum Operation;
  bool const are_bools = std::ranges::all_of(values, may_be_python_bool);
  auto const has_narrow =
      std::ranges::any_of(values, [](Array const& x) { return is_ambiguous(x) && x.narrow; });
  bool const differs =
      operation == add || operation == subtract || operation == negative || operation == invert ||
      (has_narrow && (operation == multiply || operation == power || operation == left_shift));
  if (differs && (are_bools || has_narrow) && std::ranges::all_of(values, [](Array const& x) {
        return x.is_mixed || is_python_integer(x);
      })) {
    throw NotStatic(
        "whether this number is Python's or NumPy's depends on the data, and here they differ: "
        "convert it with int() or bool() first");
  }
}

Array apply_in_numpy(Operation operation, std::vector<Array> operands, Kernel const& real) {
  Context& context = *operands[0].context;
  auto const values = std::span(operands).subspan(operation == Operation::where ? 1 : 0);
  if (std::ranges::all_of(values, &Array::plain)) return real(operands);
  require_one_meaning(operation, values);
  Dtype const dtype =
      working_dtype(operation, result_dtype(std::vector<Value>(values.begin(), values.end())));
  if (is_type(dtype) &&
      std::ranges::none_of(values, [](Array const& x) { return x.narrow.has_value(); }))
    return real(operands);

  // Any plain integer can be compared, and is exact as an int64.
  bool const compares = is_comparison(operation) && is_whole_number(dtype);
  bool has_negative = false;
  for (Array& x : values) {
    bool const stays =
        x.plain && (compares || (operation == Operation::power && &x != values.data()));
    has_negative = has_negative || (stays && x.fact().high < 0);
    if (!stays) x = *convert(context, x, dtype).as<Array>();
    x.narrow.reset();
  }
  auto const special = dtype == Dtype::uint64 && !has_negative
                           ? apply_unsigned(operation, values.front(), values.back())
                           : std::nullopt;
  Array result = special ? *special : real(operands);
  if (result.type() == Type::boolean) return result;
  if (operation == Operation::where && !is_type(dtype)) result.narrow = dtype;
  return astype(result, dtype);
}

}  // namespace

Dtype dtype_of(Value const& value) {
  if (auto const* parts = value.as(Form::complex))
    return promote(dtype_of(parts->items[0]), Dtype::complex64);
  Array const& x = value.is<Ragged>() ? value.as<Ragged>()->data : *value.as<Array>();
  return x.narrow && x.context->dialect->numpy_types ? *x.narrow : dtype_of(x.type());
}

Dtype result_dtype(std::span<Value const> values) {
  Dtype strong = Dtype::boolean, weak = Dtype::boolean;
  for (Value const& value : values) {
    Dtype& own = is_plain(value) ? weak : strong;
    own = promote(own, value.is<Dtype>() ? *value.as<Dtype>() : dtype_of(value));
  }
  auto const level = [](Dtype dtype) {
    return kind_of(dtype) == 'c' ? 3 : category_of(type_of(dtype));
  };
  if (level(weak) <= level(strong)) return strong;
  return level(strong) == 2 ? promote(strong, Dtype::complex64) : weak;
}

Array astype(Array const& x, Dtype dtype) {
  Dtype const own = dtype_of(x);
  Array result = x;
  if (own == Dtype::uint64 && kind_of(dtype) == 'f')
    result = cast(x >> 32 & 0xffffffff, Type::float64) * 0x1p32 + (x & 0xffffffff);
  if (dtype == Dtype::uint64 && x.beyond != no_node) result = x.context->plain(x.id);
  result = is_type(dtype) || promote(own, dtype) == dtype ? cast(result, type_of(dtype))
           : dtype == Dtype::float16                      ? rounded_to_half(result)
                                     : wrapped_to(cast(result, result.type()), dtype);
  if (!is_type(dtype)) result.narrow = dtype;
  return result;
}

Value astype(Context& context, Value const& x, Dtype dtype) {
  auto const* const parts = x.as(Form::complex);
  if (kind_of(dtype) == 'c') {
    Dtype const part = dtype_of(type_of(dtype));
    Value const real = astype(context, parts != nullptr ? parts->items[0] : x, part);
    if (parts != nullptr) return make_complex(real, astype(context, parts->items[1], part));
    Ragged zeros = to_ragged(real);
    zeros.data = *blank(context, zeros.data).as<Array>();
    return make_complex(real, simplified(zeros));
  }
  if (parts != nullptr && dtype == Dtype::boolean)
    return apply_ufunc(context, Operation::not_equal, {x, context.number(0)});
  Ragged result = to_ragged(parts != nullptr ? parts->items[0] : x);
  result.data = astype(result.data, dtype);
  return simplified(result);
}

Value convert(Context& context, Value const& x, Dtype dtype) {
  auto const* const number = x.as<Array>();
  if (number == nullptr || !number->plain || !is_integer(number->type()) || !is_whole_number(dtype))
    return astype(context, x, dtype);
  if (is_type(dtype)) return convert(*number, type_of(dtype));
  auto const [low, high, first] = range_of(dtype);
  if (!number->fact().within(low, high)) {
    context.check(
        (*number < low) | (dtype == Dtype::uint64 ? context.number(false) : high < *number),
        fmt::format("this integer does not fit {}", name_of(dtype)), "OverflowError");
  }
  return astype(*number, dtype);
}

Value apply_ufunc(Context& context, Operation operation, std::vector<Value> const& operands,
                  Kernel const& real) {
  if (std::ranges::any_of(operands, [](Value const& x) { return x.is(Form::complex); }))
    return context.call_library(std::string("complex.") + ops::signature(operation).name, operands);
  std::vector<Ragged> arrays;
  std::ranges::transform(operands, std::back_inserter(arrays), to_ragged);
  auto extents = align(arrays);
  std::vector<Array> data;
  std::ranges::transform(arrays, std::back_inserter(data), &Ragged::data);
  // A negative exponent fails the run, but not one that does not exist.
  if (operation == Operation::power && operands[1].is<Ragged>() && is_integer(data[1].type())) {
    data[1].id = where(existing(arrays[1]), data[1], 0).id;
  }
  return simplified(
      {context.dialect->numpy_types ? apply_in_numpy(operation, data, real) : real(data),
       std::move(extents), std::ranges::any_of(arrays, &Ragged::is_window)});
}

Value apply_ufunc(Context& context, Operation operation, std::vector<Value> const& operands) {
  return apply_ufunc(context, operation, operands,
                     [&](std::vector<Array> const& data) { return elementwise(operation, data); });
}

}  // namespace tally::graph::detail
