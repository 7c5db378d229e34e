#include <tally/graph/detail/iterables.hpp>

#include <tally/graph/detail/arithmetic.hpp>
#include <tally/graph/detail/files.hpp>
#include <tally/graph/detail/shapes.hpp>

namespace tally::graph::detail {
namespace {

using deck::Expression;

/// Integers, frames or, with `parts`, tuples of either.
struct Sequence {
  Index count = 0;
  Index start = 0, step = 1;
  std::optional<Stream> stream;
  std::vector<Sequence> parts;
};

/// The length of `steps()`: more than any run lasts.
constexpr Index endless = Index{1} << 50;

Sequence read_steps(Context const& context, Expression const& call) {
  if (context.externals == nullptr)
    refuse("steps() needs a host program that steps the deck: loop over range() or frames()");
  if (call.operands.size() > 1) refuse("steps() takes no arguments");
  return {endless};
}

Sequence read_sequence(Context& context, Evaluator& evaluator, Expression const& iterable);

Sequence read_range(Context& context, Evaluator& evaluator, Expression const& expression) {
  Call const call(context, "range", "start, stop=None, step=1",
                  evaluator.evaluate_arguments(expression));
  auto const bound = [&](char const* parameter) {
    return call.get(parameter, [](Value const& value, auto) {
      return to_integer(value, "an argument of range()");
    });
  };
  Index const start = call.has("stop") ? bound("start") : 0;
  Index const stop = bound(call.has("stop") ? "stop" : "start");
  Index const step = call.has("step") ? bound("step") : 1;
  if (step == 0) refuse("the step of range() must not be 0");
  return {range_length(start, stop, step), start, step};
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
  return {.count = items.count, .start = numbers.start, .parts = {numbers, items}};
}

Sequence read_zip(Context& context, Evaluator& evaluator, Expression const& call) {
  std::vector<Sequence> parts;
  for (Expression const& argument : std::span(call.operands).subspan(1)) {
    if (argument.kind == Expression::Kind::keyword && argument.text == "strict") continue;
    parts.push_back(read_sequence(context, evaluator, argument));
    if (parts.back().count != parts[0].count) {
      refuse("zip() needs equal lengths, not {} and {}", parts[0].count, parts.back().count);
    }
  }
  if (parts.empty()) refuse("zip() needs something to loop over");
  return {parts[0].count, parts[0].start, parts[0].step, std::nullopt, parts};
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
  Array index = context.counter();
  if (sequence.step != 1) index = index * context.extent(sequence.step);
  return sequence.start != 0 ? index + context.extent(sequence.start) : index;
}

}  // namespace

Value open_loop(Context& context, Evaluator& evaluator, Expression const& iterable, int line) {
  if (!context.program.loops.empty() && context.loop().stepped)
    refuse("no loop can follow the one over steps(), which has no end");
  Sequence const sequence = read_sequence(context, evaluator, iterable);
  context.program.loops.push_back({line, sequence.count, sequence.start, sequence.step});
  context.loop().stepped = context.externals != nullptr && sequence.count == endless;
  return current_item(context, sequence);
}

}  // namespace tally::graph::detail
