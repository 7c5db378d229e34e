// Tells Aliases what happens to the arrays of a value, inside tuples too.

#include <tally/graph/detail/python/python.hpp>
#include <tally/graph/detail/statements/variables.hpp>

namespace tally::graph::detail {
namespace {

/// Gives each array the slot `slot_of(array, item)`. NumPy's scalars cannot be changed.
template <class SlotOf>
Value place_arrays(Context& context, Value const& value, SlotOf const& slot_of) {
  if (context.dialect->aliases || !has_memory(value)) return value;
  int item = 0;
  return map_arrays(context, value, [&](Array array) {
    if (array.has_memory()) array.reference = {slot_of(array, item)};
    ++item;
    return array;
  });
}

}  // namespace

Value refer_to(Context& context, Name const& name, Value const& value) {
  return place_arrays(context, value, [&](Array const&, int item) {
    return context.aliases.slot_of(name.frame, name.text, item);
  });
}

void bind_to(Context& context, Name const& name, Value const& value) {
  if (context.dialect->aliases || !has_memory(value)) return;
  int item = 0;
  for (Array const& array : arrays_in(value))
    context.aliases.bind(context.aliases.slot_of(name.frame, name.text, item++), array.reference);
}

Value hold(Context& context, Value const& value) {
  return place_arrays(context, value, [&](Array const& array, int) {
    int const slot = context.aliases.temporary();
    context.aliases.bind(slot, array.reference);
    return slot;
  });
}

Value refer_to_either(Context& context, Value const& result, Value const& a, Value const& b) {
  std::vector<Array> const firsts = arrays_in(a), seconds = arrays_in(b);
  if (!same_structure(a, result) || !same_structure(b, result)) return result;
  return place_arrays(context, result, [&](Array const&, int item) {
    int const slot = context.aliases.temporary();
    context.aliases.bind(slot, firsts[item].reference);
    std::size_t const otherwise = context.aliases.open(0, 1);
    context.aliases.bind(slot, seconds[item].reference);
    context.aliases.close(otherwise);
    return slot;
  });
}

Value made_from(Context& context, Value result, std::span<Value const> operands) {
  auto* const made = std::get_if<Array>(&result.held);
  if (made == nullptr || context.dialect->aliases) return result;
  for (Value const& operand : operands) {
    if (!has_memory(operand)) continue;
    for (Array const& array : arrays_in(operand))
      context.aliases.read(array.reference, context.place().at.line, made->id);
  }
  made->reference = {};
  return result;
}

}  // namespace tally::graph::detail
