// A value has one shape in every iteration, so `1.0 if i == 0 else v` is held as an array even when
// Python has a single number. Elementwise work cannot tell. Work that counts elements can, and is
// done a second time, on the part that Python has.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/statements/variables.hpp>

#include <algorithm>
#include <utility>

namespace tally::graph::detail {
namespace {

/// The functions whose results change when an element is repeated, unless it is zero.
std::set<std::string_view> const adders{"sum", "nansum", "norm", "count_nonzero", "cumsum"};
/// Likewise, whatever the element is.
std::set<std::string_view> const counters{"prod", "dot", "bincount", "histogram", "histogram2d"};

bool counts_elements(std::string_view name, std::span<Argument const> arguments) {
  return adders.contains(name) || counters.contains(name) ||
         std::any_of(arguments.begin(), arguments.end(),
                     [](Argument const& argument) { return argument.keyword == "ddof"; });
}

/// How an operand is stretched once it is broadcast to a shape.
std::optional<Stretch> stretch_in(Array const& x, Shape const& shape) {
  if (x.stretch || x.shape() == shape) return x.stretch;
  return Stretch{x.context->number(true).id, x.shape(), x.is(0)};
}

Array unstretched(Array x) {
  Shape const shape = x.stretch->shape;
  Shape padded = shape;
  padded.insert(padded.begin(), x.rank() - shape.size(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) x = window(x, axis, 0, padded[axis]);
  return reshape(x, shape);
}

Stretch const* stretch_of(Argument const& argument) {
  auto const* array = argument.value.as<Array>();
  return array != nullptr && array->stretch ? &*array->stretch : nullptr;
}

/// Nothing if NumPy would refuse the call, as it does an axis of a single number.
std::optional<Array> call_if(Array const& condition, std::vector<Argument> arguments,
                             std::function<Value(std::vector<Argument>)> const& call) {
  Context& context = *condition.context;
  deck::Location const here = context.here;
  Array const outer =
      std::exchange(context.flow.condition, both(context.flow.condition, condition));
  std::optional<Array> result;
  try {
    result = *call(std::move(arguments)).as<Array>();
  } catch (InputError const&) {
    context.here = here;
  }
  context.flow.condition = outer;
  return result;
}

}  // namespace

Array choose(Array const& condition, Array const& a, Array const& b) {
  Array result = join_traits(choose_number(condition, a, b), a, b);
  auto const first = stretch_in(a, result.shape()), second = stretch_in(b, result.shape());
  if (!first && !second) return result;
  auto const when = [&](std::optional<Stretch> const& stretch) {
    return stretch ? condition.context->plain(stretch->when) : condition.context->number(false);
  };
  Stretch const &one = first ? *first : *second, &other = second ? *second : *first;
  result.stretch = {where(condition, when(first), when(second)).id,
                    broadcast_shapes(one.shape, other.shape).value(), one.is_zero && other.is_zero,
                    one.is_promised || other.is_promised};
  return result;
}

Array follow_stretches(Array result, std::span<Array const> operands) {
  result.stretch.reset();
  auto const is_stretched = [](Array const& x) { return x.stretch.has_value(); };
  if (std::none_of(operands.begin(), operands.end(), is_stretched)) return result;
  Context& context = *result.context;
  Stretch joint{context.number(true).id};
  std::optional<Shape> whole = Shape{};
  for (Array const& operand : operands) {
    if (whole) whole = broadcast_shapes(*whole, operand.shape());
    if (!whole) return result;
    Shape const& own = operand.stretch ? operand.stretch->shape : operand.shape();
    joint.shape = broadcast_shapes(joint.shape, own).value();
    if (!operand.stretch) continue;
    joint.when = both(context.plain(joint.when), context.plain(operand.stretch->when)).id;
    joint.is_promised = joint.is_promised || operand.stretch->is_promised;
  }
  if (*whole != result.shape() || joint.shape == result.shape()) return result;
  Node const& node = context.graph[result.id];
  joint.is_zero = (node.is_map(ops::Operation::multiply) || node.is_map(ops::Operation::abs)) &&
                  std::any_of(operands.begin(), operands.end(),
                              [](Array const& x) { return x.stretch && x.stretch->is_zero; });
  result.stretch = joint;
  return result;
}

Value call_unstretched(Context& context, std::string_view name, std::vector<Argument> arguments,
                       std::function<Value(std::vector<Argument>)> const& call) {
  Value value = call(arguments);
  auto const* whole = value.as<Array>();
  if (whole == nullptr) return value;
  for (Argument const& argument : arguments) {
    if (!argument.value.is<Tuple>() || !has_memory(argument.value)) continue;
    std::vector<Array> const items = arrays_in(argument.value);
    if (std::all_of(items.begin(), items.end(),
                    [](Array const& x) { return x.stretch && !x.stretch->is_promised; })) {
      context.warn(whole->id,
                   "in NumPy these are sometimes single numbers, but {}() takes them at "
                   "the shape of their arrays: give each one shape throughout",
                   name);
    }
  }
  if (!counts_elements(name, arguments) || name.starts_with("running_"))
    return follow_stretches(*whole, arrays_among(arguments));

  Array when = context.number(true);
  bool matters = false;
  for (Argument& argument : arguments) {
    Stretch const* const stretch = stretch_of(argument);
    if (stretch == nullptr || (stretch->is_zero && adders.contains(name))) continue;
    if (stretch->is_promised) {
      context.warn(whole->id,
                   "Python starts the loop with a single number here, but a deck starts it with an "
                   "array of that number, and {}() counts each element: make the array before the "
                   "loop, with full()",
                   name);
    } else if (argument.value.as<Array>()->size() == 0) {
      refuse(
          "{}() of what is sometimes a number and sometimes an empty array is not supported: "
          "call it in each branch",
          name);
    } else if (whole->size() > 0) {
      matters = true;
      when = both(when, context.plain(stretch->when));
      argument.value = unstretched(*argument.value.as<Array>());
    }
  }
  auto const part = matters ? call_if(when, std::move(arguments), call) : std::nullopt;
  if (!part) return value;
  if (broadcast_shapes(part->shape(), whole->shape()) != whole->shape())
    refuse("the shape of this {}() depends on the branch taken: call it in each branch", name);
  Array result = choose(when, *part, *whole);
  result.labels = whole->labels;
  return result;
}

}  // namespace tally::graph::detail
