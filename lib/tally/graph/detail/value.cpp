#include <tally/graph/detail/value.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

std::string describe_numeric(Value const& value) {
  std::string const type = name_of(dtype_of(value));
  std::string const start = (type.starts_with('i') ? "an " : "a ") + type;
  Value const& real = value.is(Form::complex) ? items_in(value)->front() : value;
  if (real.is<Ragged>()) return start + " array of a length that only the run knows";
  Shape const& shape = real.as<Array>()->shape();
  return start + (shape.empty() ? " scalar" : " array of shape " + to_string(shape));
}

/// Whether nested tuples hold only what `to_array` takes, and gives NumPy's type.
bool is_simple(Value const& value) {
  if (value.is<Tuple>()) return std::ranges::all_of(*items_in(value), is_simple);
  return value.is<Array>() && is_type(dtype_of(value));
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
    int const input =
        context.add_input({fmt::format("the array of line {}", context.place().at.line),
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

void require_ascii(Context const& context, Text const& text) {
  if (context.here.source != deck::library_source &&
      std::ranges::any_of(text.text, [](unsigned char byte) { return byte > 127; }))
    refuse("a string that is not ASCII cannot be counted or indexed: write a tuple of its letters");
}

Tuple::Tuple(Context& context, std::vector<Value> items, bool is_list)
    : items_(std::make_shared<std::vector<Value>>(std::move(items))), is_list_(is_list) {
  for (Value const& item : *items_) count(item);
  // A list is made again at each change, and its items have been paid for.
  context.spend(total_items_ - (is_list ? std::ssize(*items_) : 0));
}

void Tuple::count(Value const& item) {
  auto const* inner = item.as<Tuple>();
  depth_ = std::max(depth_, inner != nullptr ? inner->depth_ + 1 : 1);
  total_items_ += inner != nullptr ? inner->total_items_ + 1 : 1;
  has_memory_ = has_memory_ || detail::has_memory(item);
  if (depth_ > deck::max_nesting) {
    refuse("this tuple is nested deeper than the limit of {} levels", deck::max_nesting);
  }
}

void Tuple::append(Value item) {
  if (items_.use_count() > 1) items_ = std::make_shared<std::vector<Value>>(*items_);
  count(items_->emplace_back(std::move(item)));
}

bool has_memory(Value const& value) {
  if (auto const* array = value.as<Array>()) return array->has_memory();
  if (auto const* parts = value.as(Form::complex)) return has_memory(parts->items[0]);
  if (auto const* dict = value.as(Form::dict)) return std::ranges::any_of(dict->items, has_memory);
  return value.is<Ragged>() || (value.is<Tuple>() && value.as<Tuple>()->has_memory());
}

bool is_numeric(Value const& value) {
  return value.is<Array>() || value.is<Ragged>() || value.is(Form::complex);
}

bool is_list(Value const& value) {
  return value.is(Form::rows) || (value.is<Tuple>() && value.as<Tuple>()->is_list());
}

bool is_plain(Value const& value) {
  if (auto const* parts = value.as(Form::complex)) return is_plain(parts->items[0]);
  return value.is<Array>() && value.as<Array>()->plain;
}

std::string describe(Value const& value) {
  if (is_numeric(value)) return describe_numeric(value);
  if (auto const* type = value.as<Dtype>()) return fmt::format("the type {}", name_of(*type));
  if (auto const* tuple = value.as<Tuple>()) {
    return fmt::format("a {} of {}", tuple->is_list() ? "list" : "tuple", tuple->items().size());
  }
  if (value.is(Form::rows)) return "a list of a length that only the run knows";
  if (value.is(Form::maybe))
    return describe(items_in(value)->front()) + " or " + describe(items_in(value)->back());
  if (value.is(Form::dict)) return fmt::format("a dict of {}", items_in(value)->size());
  if (value.is(Form::later)) return "a string that only the run knows";
  if (value.is<Compound>() || value.is<Alias>() || value.is<Unusable>()) return "an object";
  if (value.is<Callable>()) return "a function";
  if (value.is<Range>()) return "a range";
  if (value.is<Text>()) return "a string";
  if (value.is<Slice>()) return "a slice";
  if (value.is<Stream>()) return "frames";
  if (value.is<Sparse>()) return "a sparse matrix";
  return value.is<Ellipsis>() ? "'...'" : "None";
}

Array to_array(Context& context, Value const& value, std::string_view what) {
  if (auto const* array = value.as<Array>()) return *array;
  if (auto const* ragged = value.as<Ragged>()) return to_dense(*ragged, what);
  if (value.is(Form::rows) || value.is<Range>())
    return to_array(context, to_numeric(context, value, what), what);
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

Value to_numeric(Context& context, Value const& value, std::string_view what) {
  if (is_numeric(value)) return value;
  if (auto const* rows = value.as(Form::rows)) return stack_rows(context, *rows);
  if (auto const array = call_special(context, value, "__array__"))
    return context.memory->use(*array);
  if (auto const* range = value.as<Range>())
    return context.call_library("numpy.arange",
                                {range->start, range->stop, context.extent(range->step)});
  if (value.is<Tuple>() && !is_simple(value)) return context.call_library("_array_of", {value});
  return to_array(context, value, what);
}

Array to_scalar(Value const& value, std::string_view what) {
  auto const* array = value.as<Array>();
  if (array == nullptr || array->rank() > 0)
    refuse("{} must be a number, not {}", what, describe(value));
  return *array;
}

Array to_truth(Context& context, Value const& value, std::string_view what) {
  if (value.is<Dtype>()) return context.number(true);
  if (auto const* maybe = value.as(Form::maybe)) {
    return where(*maybe->items[1].as<Array>(), to_truth(context, maybe->items[0], what),
                 to_truth(context, maybe->items[2], what));
  }
  if (value.is(Form::truth)) return *items_in(value)->front().as<Array>();
  if (value.is<Tuple>() || is_list(value)) return 0 < list_length(context, value);
  if (value.is(Form::dict)) return context.number(!items_in(value)->empty());
  if (value.is<Text>()) return context.number(!value.as<Text>()->text.empty());
  if (value.is<None>() || value.is<Callable>()) return context.number(!value.is<None>());
  if (value.is(Form::complex))
    return to_truth(context, astype(context, value, Dtype::boolean), what);
  auto const* const array = value.as<Array>();
  if (array == nullptr || array->size() != 1) {
    refuse(
        "{} must be a scalar, not {}: reduce it with any() or all(), or work on its elements "
        "with '&', '|', '~' and where()",
        what, describe(value));
  }
  return plain_if_scalar(reshape(cast(*array, Type::boolean), {}));
}

Array to_index(Value const& value, std::string_view what) {
  Array const given = with_one_type(to_scalar(value, what));
  if (given.constant()) to_integer(given, what);
  if (is_float(given.type()))
    refuse("{} must be an integer: divide with '//', or cast with int()", what);
  return given.context->settle(plain_if_scalar(cast(given, Type::int64)));
}

ops::Scalar to_constant(Value const& value, std::string_view what) {
  Array const scalar = to_scalar(value, what);
  Array const own = cast(scalar, scalar.type());
  if (auto const constant = scalar.context->settle(own).constant()) return *constant;
  if (auto const elements = scalar.context->foresee(own)) return elements->front();
  throw NotStatic(fmt::format(
      "{} must be known before the run: it may depend only on numbers, parameters and shapes",
      what));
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

Dtype to_dtype(Value const& value, std::string_view what) {
  if (auto const* dtype = value.as<Dtype>()) return *dtype;
  if (value.is(Form::later)) return to_dtype(settled(value), what);
  std::string_view name;
  if (auto const* text = value.as<Text>()) name = text->text;
  if (auto const* type = value.as<Callable>(); type != nullptr && type->name.starts_with("python."))
    name = std::string_view(type->name).substr(type->name.find('.') + 1);
  if (auto const dtype = find_dtype(name)) return *dtype;
  if (is_list(value))
    refuse("structured types are not supported: keep an array for each field, in a dict");
  refuse("{} must be a type of numbers, such as float64, not {}", what, describe(value));
}

int normalize_axis(Index axis, int rank) {
  if (axis < -rank || axis >= rank) {
    refuse("axis {} is out of range for an array with {} {}", axis, rank,
           rank == 1 ? "axis" : "axes");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace tally::graph::detail
