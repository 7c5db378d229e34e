// The attributes of values and of modules. A method is a function of graph/numpy, with its first
// argument bound.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/builtins/files.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>

#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <numbers>

namespace tally::graph::detail {
namespace {

std::optional<Value> extent_attribute(Context& context, Value const& value, std::string_view name) {
  Value const& real = value.is(Form::complex) ? items_in(value)->front() : value;
  std::vector<Value> extents;
  if (auto const* ragged = real.as<Ragged>()) {
    for (int axis = 0; axis < ragged->data.rank(); ++axis)
      extents.emplace_back(length_along(*ragged, axis));
  } else if (auto const shape = shape_of(real)) {
    for (Index const extent : *shape) extents.emplace_back(context.extent(extent));
  } else {
    return std::nullopt;
  }
  if (name == "ndim") return context.extent(std::ssize(extents));
  if (name == "shape") return Tuple(context, std::move(extents));
  Array size = context.extent(1);
  for (Value const& extent : extents) size = size * *extent.as<Array>();
  if (auto const* array = real.as<Array>();
      array != nullptr && array->stretch && !array->stretch->is_promised) {
    context.warn(size.id,
                 "this is the size of the array even when NumPy has something smaller: give the "
                 "value one shape throughout");
  }
  return size;
}

std::optional<Value> fixed_attribute(Context& context, Value const& value,
                                     std::string const& name) {
  if (name == "shape" || name == "ndim" || name == "size") {
    if (auto extents = extent_attribute(context, value, name)) return extents;
  }
  if (name == "dtype" && is_numeric(value)) return dtype_of(value);
  if (auto const* array = value.as<Array>();
      array != nullptr && name == "T" && !context.dialect->aliases) {
    Array turned = transpose(*array);
    turned.reference = array->reference.rearranged();
    turned.narrow = array->narrow;
    return turned;
  }
  if (auto const* dtype = value.as<Dtype>()) {
    if (name == "kind") return Text{{kind_of(*dtype)}};
    if (name == "itemsize") return context.number(size_of(*dtype));
    if (name == "name") return Text{name_of(*dtype)};
    if (name == "type") return value;
  }
  if (auto const* range = value.as<Range>(); range != nullptr && name == "step")
    return context.extent(range->step);
  if (auto const* slice = value.as<Slice>(); slice != nullptr && name == "step")
    return slice->step ? Value(context.extent(*slice->step)) : None{};
  if ((name == "start" || name == "stop") && (value.is<Range>() || value.is<Slice>())) {
    Slice const ends = value.is<Slice>() ? *value.as<Slice>()
                                         : Slice{value.as<Range>()->start, value.as<Range>()->stop};
    auto const& end = name == "start" ? ends.start : ends.stop;
    return end ? Value(*end) : None{};
  }
  if (auto const* fields = value.as(Form::fields)) {
    if (auto const place = find_key(*fields, Text{name})) return fields->items[*place];
  }
  return std::nullopt;
}

/// The module of graph/numpy that has a value's methods.
std::string class_of(Value const& value) {
  if (auto const* function = value.as<Callable>()) return function->closure ? "" : "ufuncs";
  return is_numeric(value)      ? "ndarray"
         : is_list(value)       ? "list"
         : value.is<Tuple>()    ? "tuple"
         : value.is(Form::dict) ? "dict"
         : is_text(value)       ? "str"
                                : "";
}

}  // namespace

std::optional<Value> find_member(Context& context, std::string const& name) {
  static std::map<std::string_view, double> const numbers = {
      {"pi", std::numbers::pi},
      {"tau", 2 * std::numbers::pi},
      {"e", std::numbers::e},
      {"euler_gamma", std::numbers::egamma},
      {"inf", std::numeric_limits<double>::infinity()},
      {"nan", std::numeric_limits<double>::quiet_NaN()}};
  if (is_function(name) || is_module(name)) return Callable{name};
  auto const dot = name.rfind('.');
  std::string const module = name.substr(0, dot), own = name.substr(dot + 1);
  if (module != "numpy" && module != "math") return std::nullopt;
  if (numbers.contains(own)) return context.number(numbers.at(own));
  if (own == "newaxis") return None{};
  if (auto const dtype = find_dtype(own); dtype && own.size() > 2) return *dtype;
  return std::nullopt;
}

Value attribute_of(Context& context, Value const& object, std::string const& name) {
  Value const value = context.memory->open(object);
  if (auto const* module = value.as<Callable>(); module != nullptr && is_module(module->name)) {
    if (auto member = find_member(context, module->name + '.' + name)) return *member;
    throw Lacking(explain_lack(module->name + '.' + name));
  }
  if (auto fixed = fixed_attribute(context, value, name)) {
    auto const* const unusable = fixed->as<Unusable>();
    if (unusable != nullptr) refuse_unusable(context, *unusable);
    return *fixed;
  }
  if (auto const* stream = value.as<Stream>()) return frames_attribute(context, *stream, name);
  if (auto member = find_class_member(context, present(context, object), name)) return *member;
  std::string const kind = class_of(value);
  if (library().contains("_" + kind + "_" + name))
    return context.call_function("_" + kind + "_" + name, {object});
  if (library().contains(kind + '.' + name)) return Callable{kind + '.' + name, nullptr, {object}};
  constexpr std::string_view known[] = {"shape", "size", "ndim", "dtype"};
  bool const is_date = name == "time" || name == "year" || name == "month" || name == "day";
  std::string const advice =
      !is_numeric(value) ? ""
      : is_date ? fmt::format(": frames have, as in 'for frame, {0} in zip(x, x.{0}):'", name)
                : suggest(name, known);
  throw Lacking(fmt::format("{} has no attribute '{}' in tally{}", describe(value), name, advice));
}

}  // namespace tally::graph::detail
