#include <tally/graph/detail/statements/sequences.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/builtins/files.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

void set_length(Sequence& sequence, Array const& length) {
  sequence.count = std::clamp<Index>(length.fact().high, 0, endless);
  if (!length.constant()) sequence.length = length;
}

Sequence read_range(Context& context, Range const& range) {
  Array const start = range.start, stop = range.stop;
  Index const step = range.step;
  Fact const from = start.fact(), to = stop.fact();
  Sequence sequence{.item = [&context, start, step](Array index) -> Value {
    if (step != 1) index = index * context.extent(step);
    return start.is(0) ? index
                       : index + (start.constant() ? context.extent(start.fact().low) : start);
  }};
  // Rows are numbered from 0 where the host does not know the first index.
  if (start.constant()) std::tie(sequence.start, sequence.step) = std::pair(from.low, step);
  if (start.constant() && stop.constant()) {
    sequence.count = range_length(from.low, to.low, step);
    return sequence;
  }
  Fact const distance =
      bounds_of(ops::Operation::subtract, step > 0 ? to : from, step > 0 ? from : to);
  Array const stride = context.extent(step);
  sequence.count = std::clamp<Index>(distance.high, 0, endless);
  sequence.length = floor_divide(stop - start + (stride - (step > 0 ? 1 : -1)), stride);
  return sequence;
}

/// A stream has no way to end early, and a shorter partner is more likely a slip than a wish.
void require_lengths_of_frames(Context& context, std::vector<Sequence>& parts) {
  auto const frames =
      std::ranges::find_if(parts, [](Sequence const& own) { return own.streams && !own.stepped; });
  if (frames == parts.end()) return;
  for (Sequence& part : parts) {
    if (auto const length = std::exchange(part.length, std::nullopt)) {
      if (auto const known = context.foresee(*length)) {
        part.count = known->front().as<Index>();
      } else if (part.count >= frames->count) {
        part.count = frames->count;
        context.check(not_equal(*length, context.extent(part.count)),
                      fmt::format("zip() of {} frames needs equal lengths", part.count));
      }
    }
    if (part.count != frames->count && part.count != endless)
      refuse("zip() of frames needs equal lengths, not {} and {}", frames->count, part.count);
  }
}

Sequence read_zip(Context& context, std::vector<Value> const& items) {
  std::vector<Sequence> parts;
  for (auto item = items.begin(); item != items.end(); ++item) {
    parts.push_back(item->is<None>()
                        ? read_range(context, {to_index(*++item, "'start' of enumerate()"),
                                               context.extent(INT64_MAX / 2), 1})
                        : read_sequence(context, *item));
    if (item == items.begin() + 1 && items[0].is<None>())
      parts.back().count = endless, parts.back().length.reset();
  }
  require_lengths_of_frames(context, parts);
  Sequence all{.count = parts.empty() ? 0 : endless, .item = [&context, parts](Array const& index) {
                 std::vector<Value> each;
                 each.reserve(parts.size());
                 for (Sequence const& part : parts) each.push_back(part.item(index));
                 return Value(Tuple(context, std::move(each)));
               }};
  for (Sequence const& part : parts) {
    if (&part == parts.data()) std::tie(all.start, all.step) = std::pair(part.start, part.step);
    all.count = std::min(all.count, part.count);
    if (part.length) all.length = all.length ? minimum(*all.length, *part.length) : *part.length;
    all.is_tuple |= part.is_tuple, all.streams |= part.streams, all.stepped |= part.stepped;
  }
  for (Sequence const& part : parts) {
    if (all.length && part.count > all.count)
      all.length = minimum(*all.length, context.extent(all.count));
    if (all.streams && part.count != all.count && part.count != endless)
      refuse("zip() of frames needs equal lengths, not {} and {}", all.count, part.count);
  }
  return all;
}

}  // namespace

std::vector<Value> Sequence::all(Context& context) const {
  if (streams) refuse("frames can only be looped over: read a whole array with load()");
  Index const known = std::max<Index>(to_integer(size(context), "the number of these items"), 0);
  if (known > deck::max_unrolled && !is_tuple) {
    refuse("this takes {} items one by one, and the limit is {}: work on the whole array", known,
           deck::max_unrolled);
  }
  std::vector<Value> items;
  for (Index k = 0; k < known; ++k) items.push_back(item(context.extent(k)));
  return items;
}

Value start_steps(Context const& context, deck::Expression const& call) {
  if (context.externals == nullptr) {
    refuse(
        "steps() needs a host program that steps the deck: loop over range() or frames(), or to "
        "check a Monitor's deck, give its arrays' shapes with --external");
  }
  if (call.operands.size() > 1) refuse("steps() takes no arguments");
  return Callable{"steps"};
}

Sequence read_sequence(Context& context, Value const& iterable) {
  if (auto const items = call_special(context, iterable, "__iter__"))
    return read_sequence(context, context.memory->own(*items));
  Value const value = settled(context.memory->open(iterable));
  if (auto const items = as_named_tuple(context, value)) return read_sequence(context, *items);
  if (auto const* range = value.as<Range>()) return read_range(context, *range);
  if (auto const* zip = value.as(Form::zip)) return read_zip(context, zip->items);
  if (auto const* dict = value.as(Form::dict))
    return read_sequence(context, Tuple(context, dict->keys));
  if (value.is<Callable>() && value.as<Callable>()->name == "steps" &&
      !value.as<Callable>()->closure) {
    return {.count = endless,
            .item = [](Array const& index) { return index; },
            .streams = true,
            .stepped = true};
  }
  if (auto const* stream = value.as<Stream>()) {
    // The loop has one feed, however often its body is lowered.
    auto const frame = std::make_shared<std::optional<Array>>();
    return {.count = stream->frames->description().shape[0],
            .item = [&context, frame, own = *stream](Array const&) -> Value {
              if (!*frame) *frame = current_frame(context, own);
              return **frame;
            },
            .streams = true};
  }

  Sequence sequence{.item = [&context, iterable](Array const& index) {
    return subscript_object(context, iterable, index);
  }};
  Value const& real = value.is(Form::complex) ? items_in(value)->front() : value;
  if (value.is<Tuple>() || is_list(value)) {
    set_length(sequence, list_length(context, value));
    sequence.is_tuple =
        value.is<Tuple>() && !std::ranges::all_of(*items_in(value), [&](Value const& item) {
          return item.is<Array>() && is_plain(item) &&
                 item.as<Array>()->type() == items_in(value)->front().as<Array>()->type();
        });
  } else if (auto const* text = value.as<Text>()) {
    require_ascii(context, *text);
    sequence.count = std::ssize(text->text);
    sequence.is_tuple = sequence.count <= deck::max_unrolled || context.is_deck;
  } else if (is_numeric(real) && to_ragged(real).data.rank() > 0) {
    set_length(sequence, length_along(to_ragged(real), 0));
  } else {
    refuse("{} has no length, and no items to loop over or unpack", describe(value));
  }
  return sequence;
}

}  // namespace tally::graph::detail
