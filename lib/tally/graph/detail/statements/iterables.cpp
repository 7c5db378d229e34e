// What a `for` runs over: range(), frames(), and enumerate() and zip() of them.

#include <tally/graph/detail/statements/statements.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

namespace tally::graph::detail {
namespace {

using deck::Expression;

/// Integers, frames or, with `parts`, tuples of either.
struct Sequence {
  Index count = 0;
  Index start = 0, step = 1;
  std::optional<Stream> stream;
  std::vector<Sequence> parts;
  /// Of a range whose bounds are known only as the deck runs. `count` is then the most, and `first`
  /// takes the place of `start`.
  std::optional<Array> length, first;
  bool stepped = false;
};

Sequence read_steps(Context const& context, Expression const& call) {
  if (context.externals == nullptr)
    refuse("steps() needs a host program that steps the deck: loop over range() or frames()");
  if (call.operands.size() > 1) refuse("steps() takes no arguments");
  return {.count = endless, .stepped = true};
}

Sequence read_sequence(Context& context, Evaluator& evaluator, Expression const& iterable);

Sequence read_range(Context& context, Evaluator& evaluator, Expression const& expression) {
  Call const call(context, "range", "start, stop=None, step=1",
                  evaluator.evaluate_arguments(expression));
  auto const bound = [&](char const* parameter) {
    return call.get(parameter, [](Value const& value, auto) {
      Array const given = with_one_type(to_scalar(value, "an argument of range()"));
      if (given.constant()) to_integer(value, "an argument of range()");
      if (is_float(given.type()))
        refuse("an argument of range() must be an integer: divide with '//', or cast with int64()");
      return plain_if_scalar(cast(given, Type::int64));
    });
  };
  Array const start = call.has("stop") ? bound("start") : context.number(0);
  Array const stop = bound(call.has("stop") ? "stop" : "start");
  Index const step = !call.has("step") ? 1 : call.get("step", [](Value const& value, auto) {
    return to_integer(value, "the step of range()");
  });
  if (step == 0) refuse("the step of range() must not be 0");
  Fact const from = start.fact(), to = stop.fact();
  if (start.constant() && stop.constant())
    return {range_length(from.low, to.low, step), from.low, step};

  Fact const distance =
      bounds_of(ops::Operation::subtract, step > 0 ? to : from, step > 0 ? from : to);
  Array const stride = context.extent(step);
  Sequence range{std::clamp<Index>(distance.high, 0, endless)};
  range.length = floor_divide(stop - start + (stride - (step > 0 ? 1 : -1)), stride);
  range.step = step;
  if (start.constant())
    range.start = from.low;
  else
    range.first = start;
  return range;
}

Sequence read_enumerate(Context& context, Evaluator& evaluator, Expression const& call) {
  auto const arguments = std::span(call.operands).subspan(1);
  if (arguments.empty() || arguments.size() > 2 ||
      (arguments.back().kind == Expression::Kind::keyword && arguments.back().text != "start")) {
    refuse("enumerate() takes what to loop over, and optionally 'start'");
  }
  Sequence const items = read_sequence(context, evaluator, arguments[0]);
  Sequence numbers{items.count};
  if (arguments.size() == 2)
    numbers.start = to_integer(evaluator.evaluate(arguments[1]), "'start' of enumerate()");
  return {.count = items.count,
          .start = numbers.start,
          .parts = {numbers, items},
          .length = items.length,
          .stepped = items.stepped};
}

Sequence read_zip(Context& context, Evaluator& evaluator, Expression const& call) {
  std::vector<Sequence> parts;
  for (Expression const& argument : std::span(call.operands).subspan(1)) {
    if (argument.kind == Expression::Kind::keyword && argument.text == "strict") continue;
    parts.push_back(read_sequence(context, evaluator, argument));
    if (parts.back().length) refuse("zip() needs lengths that are known before the run");
    if (parts.back().count != parts[0].count) {
      refuse("zip() needs equal lengths, not {} and {}", parts[0].count, parts.back().count);
    }
  }
  if (parts.empty()) refuse("zip() needs something to loop over");
  return {parts[0].count,  parts[0].start, parts[0].step, std::nullopt, parts, {}, {},
          parts[0].stepped};
}

Sequence read_sequence(Context& context, Evaluator& evaluator, Expression const& iterable) {
  context.here = iterable.at;
  if (iterable.is_call_of("range")) return read_range(context, evaluator, iterable);
  if (iterable.is_call_of("steps")) return read_steps(context, iterable);
  if (iterable.is_call_of("enumerate")) return read_enumerate(context, evaluator, iterable);
  if (iterable.is_call_of("zip")) return read_zip(context, evaluator, iterable);
  Value const value = evaluator.evaluate(iterable);
  auto const* stream = value.as<Stream>();
  if (stream == nullptr) {
    refuse("a loop runs over range() or frames(), not {}: write 'for i in range(len(x))' and x[i]",
           describe(value));
  }
  return {.count = stream->frames->description().shape[0], .stream = *stream};
}

Value current_item(Context& context, Sequence const& sequence) {
  if (sequence.stream) return current_frame(context, *sequence.stream);
  if (!sequence.parts.empty()) {
    std::vector<Value> items;
    for (Sequence const& part : sequence.parts) items.push_back(current_item(context, part));
    return Tuple(context, std::move(items));
  }
  Array index = context.nest.counter();
  if (sequence.step != 1) index = index * context.extent(sequence.step);
  if (sequence.first) return index + *sequence.first;
  return sequence.start != 0 ? index + context.extent(sequence.start) : index;
}

}  // namespace

Head open_for(Context& context, Evaluator& evaluator, deck::Statement const& loop) {
  Sequence const sequence = read_sequence(context, evaluator, loop.value);
  Array const always = context.number(true);
  Array const has_iteration = sequence.length ? 0 < *sequence.length : always;
  // Rows are numbered from 0 where the host does not know the first index.
  context.nest.open({loop.at.line, sequence.count, sequence.start,
                     sequence.first ? 1 : sequence.step, sequence.stepped},
                    has_iteration);
  return {has_iteration, current_item(context, sequence),
          sequence.length ? context.nest.counter() + 1 < *sequence.length : always};
}

}  // namespace tally::graph::detail
