#include <tally/graph/detail/value.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

std::string describe_array(Array const& array) {
  char const* const article = is_integer(array.type()) ? "an" : "a";
  if (array.rank() > 0) {
    return fmt::format("{} {} array of shape {}", article, name_of(array.type()),
                       to_string(array.shape()));
  }
  return fmt::format("{} {} scalar", article, name_of(array.type()));
}

/// Appends the arrays in nested tuples to `leaves`, and returns the shape of the whole.
Shape flatten(Value const& value, std::string_view what, std::vector<Array>& leaves) {
  if (auto const* array = value.as<Array>()) {
    Array const leaf = with_one_type(*array);
    leaves.push_back(cast(leaf, leaf.type()));
    return array->shape();
  }
  auto const* tuple = value.as<Tuple>();
  if (tuple == nullptr) {
    refuse("{} must be a number or an array, not {}{}", what, describe(value),
           value.is<Stream>() ? ": loop over them with 'for frame in ...', or use load()" : "");
  }
  Shape shape;
  for (Value const& item : tuple->items()) {
    Shape const next = flatten(item, what, leaves);
    if (&item != tuple->items().data() && next != shape) {
      refuse("the items of an array must have one shape, not {} and {}", to_string(shape),
             to_string(next));
    }
    shape = next;
  }
  shape.insert(shape.begin(), std::ssize(tuple->items()));
  check_rank(shape.size());
  return shape;
}

Array upload(Context& context, std::span<Array const> constants, Shape const& shape) {
  Type const type = common_type(constants);
  io::Array array{storage_of(type), shape};
  for (Array const& constant : constants) {
    tally::visit(type, [&]<class T>(T) {
      T const element = to_constant(constant, "an item").as<T>();
      auto const bytes = std::as_bytes(std::span(&element, 1));
      array.bytes.insert(array.bytes.end(), bytes.begin(), bytes.end());
    });
  }
  std::string key = fmt::format("array {} {}", name_of(type), to_string(shape));
  key.append(reinterpret_cast<char const*>(array.bytes.data()), array.bytes.size());
  auto const [entry, is_new] = context.inputs.try_emplace(std::move(key));
  if (is_new) {
    int const input = context.add_input({fmt::format("the array of line {}", context.here.line),
                                         io::make_source(std::move(array))});
    entry->second = context.array(context.graph.add(Input{input}, type, shape));
  }
  return entry->second;
}

}  // namespace

Text make_text(std::string text, bool from_command_line) {
  if (std::ssize(text) > deck::max_string_bytes) {
    refuse("this string is longer than the limit of {} bytes", deck::max_string_bytes);
  }
  return {std::move(text), from_command_line};
}

Tuple::Tuple(Context& context, std::vector<Value> items, bool is_list)
    : items_(std::make_shared<std::vector<Value> const>(std::move(items))), is_list_(is_list) {
  for (Value const& item : *items_) {
    auto const* inner = item.as<Tuple>();
    depth_ = std::max(depth_, inner != nullptr ? inner->depth_ + 1 : 1);
    total_items_ += inner != nullptr ? inner->total_items_ + 1 : 1;
    has_memory_ = has_memory_ || detail::has_memory(item);
  }
  if (depth_ > deck::max_nesting) {
    refuse("this tuple is nested deeper than the limit of {} levels", deck::max_nesting);
  }
  context.spend(total_items_);
}

bool has_memory(Value const& value) {
  if (auto const* array = value.as<Array>()) return array->has_memory();
  return value.is<Tuple>() && value.as<Tuple>()->has_memory();
}

std::string describe(Value const& value) {
  if (auto const* array = value.as<Array>()) return describe_array(*array);
  if (auto const* type = value.as<Type>()) return fmt::format("the type {}", name_of(*type));
  if (auto const* tuple = value.as<Tuple>()) {
    return fmt::format("a {} of {}", tuple->is_list() ? "list" : "tuple", tuple->items().size());
  }
  if (value.is<Text>()) return "a string";
  if (value.is<Slice>()) return "a slice";
  if (value.is<Stream>()) return "frames";
  if (value.is<Sparse>()) return "a sparse matrix";
  return value.is<Ellipsis>() ? "'...'" : "None";
}

Array to_array(Context& context, Value const& value, std::string_view what) {
  if (auto const* array = value.as<Array>()) return *array;
  std::vector<Array> leaves;
  Shape const shape = flatten(value, what, leaves);
  context.spend(std::ssize(leaves));
  if (leaves.empty()) return broadcast(context.number(0.0), shape);
  auto const is_constant = [](Array const& leaf) { return leaf.constant().has_value(); };
  if (std::all_of(leaves.begin(), leaves.end(), is_constant)) return upload(context, leaves, shape);

  std::vector<Array> rows;
  for (Value const& item : value.as<Tuple>()->items())
    rows.push_back(with_one_type(to_array(context, item, what)));
  return stack(rows, 0);
}

Array to_scalar(Value const& value, std::string_view what) {
  auto const* array = value.as<Array>();
  if (array == nullptr || array->rank() > 0)
    refuse("{} must be a number, not {}", what, describe(value));
  return *array;
}

Array to_truth(Value const& value, std::string_view what) {
  if (auto const* array = value.as<Array>(); array != nullptr && array->rank() > 0) {
    refuse(
        "{} must be a scalar, not {}: reduce it with any() or all(), or work on its elements "
        "with '&', '|', '~' and where()",
        what, describe(value));
  }
  return plain_if_scalar(cast(to_scalar(value, what), Type::boolean));
}

ops::Scalar to_constant(Value const& value, std::string_view what) {
  Array const scalar = to_scalar(value, what);
  auto const constant = cast(scalar, scalar.type()).constant();
  if (!constant) {
    refuse("{} must be known before the run: it may depend only on numbers, parameters and shapes",
           what);
  }
  return *constant;
}

Index to_integer(Value const& value, std::string_view what) {
  ops::Scalar const constant = to_constant(value, what);
  if (is_float(constant.type)) {
    refuse("{} must be an integer, not the float {}: divide with '//', or cast with int64()", what,
           ops::to_string(constant));
  }
  return constant.as<Index>();
}

std::vector<Index> to_integers(Value const& value, std::string_view what) {
  auto const* tuple = value.as<Tuple>();
  if (tuple == nullptr) return {to_integer(value, what)};
  check_rank(tuple->items().size());
  std::vector<Index> integers;
  for (Value const& item : tuple->items()) integers.push_back(to_integer(item, what));
  return integers;
}

Shape to_shape(Value const& value, std::string_view what) {
  Shape shape = to_integers(value, what);
  element_count(shape);
  return shape;
}

int normalize_axis(Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    refuse("axis {} is out of range for an array with {} {}", axis, rank,
           rank == 1 ? "axis" : "axes");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace tally::graph::detail
