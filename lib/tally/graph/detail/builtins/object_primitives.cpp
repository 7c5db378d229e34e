// Views, containers, and what a function can learn of its arguments before the run.

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/builtins/primitives.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/evaluator.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/instances.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

using Objects = std::vector<Value>;

std::string text_of(Value const& given) {
  Value const value = settled(given);
  if (!value.is<Text>()) refuse("this must be a string, not {}", describe(value));
  return value.as<Text>()->text;
}

/// Python's name for the type, or nearly.
Value lower_kind(Context& context, Objects const& arguments) {
  Value const x = context.memory->open(arguments[0]);
  if (is_numeric(x)) {
    constexpr std::string_view letters = "bifc";
    constexpr char const* numbers[] = {"bool", "int", "float", "complex"};
    return Text{is_plain(x)     ? numbers[letters.find(kind_of(dtype_of(x)))]
                : has_memory(x) ? "ndarray"
                                : "scalar"};
  }
  if (std::string kind = class_of_instance(x); is_module(kind)) return Text{std::move(kind)};
  return Text{is_list(x)         ? "list"
              : x.is<Tuple>()    ? "tuple"
              : x.is(Form::dict) ? "dict"
              : is_text(x)       ? "str"
              : x.is<Range>()    ? "range"
              : x.is<Slice>()    ? "slice"
              : x.is<Dtype>()    ? "dtype"
                                 : "object"};
}

/// Of a list's items, or "rows" if they are stacked and are not plain numbers.
Value lower_item_kind(Context& context, Objects const& arguments) {
  Value const list = context.memory->open(arguments[0]);
  auto const* const rows = list.as(Form::rows);
  if (rows == nullptr)
    return items_in(list)->empty() ? Text{} : lower_kind(context, *items_in(list));
  return Text{is_numeric(rows->items[1]) && rows->plain[0] ? "plain rows" : "rows"};
}

Value lower_view(Context& context, Objects const& arguments) {
  Memory& memory = *context.memory;
  Value const whole = memory.own(present(context, arguments[0]));
  ViewStep step{text_of(arguments[1])};
  for (Value const& x : std::span(arguments).subspan(2)) step.arguments.push_back(memory.use(x));
  memory.has_transposed = memory.has_transposed || step.name == "transpose";
  Alias view = whole.is<Alias>() ? *whole.as<Alias>() : memory.make_cell(whole);
  view.steps.push_back(std::move(step));
  return view;
}

/// Those that NumPy gives an array, in elements, if they are certain.
std::optional<std::vector<Index>> strides_in_numpy(Memory& memory, Alias const& alias) {
  auto strides = memory[alias].strides;
  Alias before{alias.cell};
  for (auto step = alias.steps.begin(); strides && step != alias.steps.end();
       before.steps.push_back(*step++)) {
    Array const whole = arrays_in(memory.use(before))[0];
    Value const argument = step->arguments.empty() ? Value() : step->arguments[0];
    if (step->name.empty()) {
      strides = Selection(whole, argument).strides(*strides);
    } else if (step->name == "transpose") {
      std::vector<Index> order = to_integers(argument, "axes");
      for (Index& axis : order) axis = (*strides)[axis];
      strides = order;
    } else if (step->name == "reshape" && *strides == strides_of(whole.shape())) {
      strides = strides_of(to_integers(argument, "a shape"));
    } else {
      strides.reset();
    }
  }
  return strides;
}

/// What NumPy makes of an array in a shape: "contiguous" or "view" if it has the same memory,
/// "copy", or "unknown".
Value lower_layout(Context& context, Objects const& arguments) {
  Memory& memory = *context.memory;
  auto const* const alias = arguments[0].as<Alias>();
  if (alias == nullptr) return Text{"copy"};
  auto const strides = strides_in_numpy(memory, *alias);
  if (!strides) return Text{"unknown"};
  Shape const shape = arrays_in(memory.use(*alias))[0].shape();
  std::vector<Index> const cuts = strides_of(to_integers(memory.use(arguments[1]), "a shape"));
  Index inner = 1,
        next = 1;  // The elements of the later axes, and the stride that would go on from them.
  bool is_contiguous = true;
  for (auto axis = shape.size(); axis-- > 0; inner *= shape[axis]) {
    if (shape[axis] == 1) continue;
    if ((*strides)[axis] != next) {
      if (inner > 1 && std::ranges::count(cuts, inner) == 0) return Text{"copy"};
      is_contiguous = false;
    }
    next = (*strides)[axis] * shape[axis];
  }
  return Text{is_contiguous ? "contiguous" : "view"};
}

/// A copy, where NumPy may or may not have a view of the second argument.
Value lower_overlapping(Context& context, Objects const& arguments) {
  Memory& memory = *context.memory;
  Alias copy = memory.make_cell(memory.use(arguments[0]));
  Origin const origin{*arguments[1].as<Alias>()->cell, false};
  for (auto const& entry : memory.related({&origin, 1})) memory.link(*copy.cell, entry.first, {});
  return copy;
}

/// A new array in C's order, even if it has no axes.
Value lower_fresh(Context& context, Objects const& arguments) {
  Value const content = map_arrays(context, arguments[0], [](Array x) {
    x.is_0d_array = x.rank() == 0 && !x.plain;
    return x;
  });
  Alias alias = context.memory->make_cell(content);
  (*context.memory)[alias].strides = strides_of(arrays_in(content)[0].shape());
  return alias;
}

/// Gives a container other items. They may be objects.
Value lower_replace(Context& context, Objects const& arguments) {
  Memory& memory = *context.memory;
  memory.write(*present(context, arguments[0]).as<Alias>(), memory.open(arguments[1]));
  return None{};
}

Value lower_append(Context& context, Objects const& arguments) {
  context.memory->append(*present(context, arguments[0]).as<Alias>(), arguments[1]);
  return None{};
}

Value lower_move(Context& context, Objects const& arguments) {
  Memory& memory = *context.memory;
  Alias const list = *present(context, arguments[0]).as<Alias>();
  memory.write(list, with_moved_item(context, memory.open(list), to_index(arguments[1], "an index"),
                                     to_index(arguments[2], "an index")));
  return None{};
}

/// A new list of the same objects.
Value lower_list(Context& context, Objects const& arguments) {
  Memory& memory = *context.memory;
  Value const x = memory.open(arguments[0]);
  if (x.is<Tuple>()) return Tuple(context, *items_in(x), true);
  return subscript_object(context, arguments[0], Slice{});
}

/// The rows of an array, as a list of plain numbers.
Value lower_rows(Context& context, Objects const& arguments) {
  Ragged const all = packed(to_ragged(arguments[0]), 0);
  if (all.data.size() == 0) return Tuple(context, {}, true);
  return Compound{Form::rows,
                  {length_along(all, 0),
                   cast(all.data, plain_if_scalar(reshape(resized(all.data, 0, 1), {})).type())},
                  {},
                  all.data.size(),
                  false,
                  {true}};
}

Value lower_range(Context& context, Objects const& arguments) {
  if (arguments.empty() || arguments.size() > 3) refuse("range() takes one to three arguments");
  auto const bound = [&](std::size_t k) {
    return to_index(arguments[k], "an argument of range()");
  };
  Index const step = arguments.size() < 3 ? 1 : to_integer(arguments[2], "the step of range()");
  if (step == 0) refuse("the step of range() must not be 0");
  return arguments.size() == 1 ? Range{context.number(0), bound(0), 1}
                               : Range{bound(0), bound(1), step};
}

Value lower_length(Context& context, Objects const& arguments) {
  if (arguments.size() != 1) refuse("len() takes one argument");
  if (auto length = call_special(context, arguments[0], "__len__")) return *length;
  return read_sequence(context, arguments[0]).size(context);
}

Value lower_check(Context& context, Objects const& arguments) {
  context.check(cast(to_array(context, arguments[0], "a condition"), Type::boolean),
                text_of(arguments[1]), arguments.size() > 2 ? text_of(arguments[2]) : "");
  return None{};
}

Value known(Context& context, bool truth) { return context.number(truth); }

}  // namespace

void add_object_primitives(Primitives& table) {
  table["core.kind"] = {lower_kind, true};
  table["core.item_kind"] = {lower_item_kind, true};
  table["core.present"] = {
      [](Context& context, Objects const& x) { return present(context, x[0]); }, true};
  table["core.view"] = {lower_view, true};
  table["core.layout"] = {lower_layout, true};
  table["core.overlapping"] = {lower_overlapping, true};
  table["core.fresh"] = {lower_fresh};
  table["core.replace"] = {lower_replace, true};
  table["core.append"] = {lower_append, true};
  table["core.move"] = {lower_move, true};
  table["core.list"] = {lower_list, true};
  table["core.rows"] = {lower_rows};
  table["core.joined"] = {
      [](Context& context, Objects const& x) { return joined_rows(context, x[0]); }};
  table["core.check"] = {lower_check};
  table["python.range"] = {lower_range};
  table["python.len"] = {lower_length, true};
  table["python.slice"] = {[](Context&, Objects const& x) -> Value {
    if (x.empty() || x.size() > 3) refuse("slice() takes one to three arguments");
    return x.size() == 1 ? make_slice({}, x[0], {})
                         : make_slice(x[0], x[1], x.size() > 2 ? x[2] : None{});
  }};
  table["core.zip"] = {[](Context&, Objects const& x) -> Value {
                         return Compound{Form::zip, x};
                       },
                       true};
  table["core.keys"] = {[](Context& context, Objects const& x) -> Value {
                          return Tuple(context, context.memory->open(x[0]).as<Compound>()->keys,
                                       true);
                        },
                        true};
  table["core.fields"] = {[](Context& context, Objects const& x) -> Value {
                            Compound fields = *context.memory->open(x[0]).as<Compound>();
                            fields.form = Form::fields;
                            return fields;
                          },
                          true};
  // The reverse, for an instance. Otherwise None.
  table["core.vars"] = {[](Context& context, Objects const& x) -> Value {
                          Value const own = context.memory->open(x[0]);
                          if (class_of_instance(own).empty()) return None{};
                          return Compound{Form::dict, *items_in(own), own.as<Compound>()->keys};
                        },
                        true};
  table["core.is_object"] = {
      [](Context& context, Objects const& x) { return known(context, x[0].is<Alias>()); }, true};
  table["core.define_class"] = {[](Context& context, Objects const& x) -> Value {
    context.memory->classes[text_of(x[0])] = *x[1].as<Compound>();
    return None{};
  }};
  table["core.bound"] = {[](Context& context, Objects const& x) -> Value {
                           Callable method = *context.memory->open(x[0]).as<Callable>();
                           method.bound.push_back(x[1]);
                           return method;
                         },
                         true};
  table["core.listed"] = {[](Context& context, Objects const& x) -> Value {
                            Alias const array = *context.memory->own(x[0]).as<Alias>();
                            (*context.memory)[array].if_empty = to_dtype(x[1], "the type");
                            return array;
                          },
                          true};
  table["core.refuse"] = {[](Context&, Objects const& x) -> Value { refuse("{}", text_of(x[0])); }};
  table["core.lacking"] = {[](Context& context, Objects const& x) -> Value {
    return Unusable{text_of(x[0]), context.here};
  }};
  table["core.module"] = {[](Context& context, Objects const& x) -> Value {
    auto const found = find_member(context, text_of(x[0]));
    return found.value_or(Unusable{explain_lack(text_of(x[0])), context.here});
  }};
  // A number that is fixed, but that no kernel is compiled for.
  table["core.given"] = {[](Context& context, Objects const& x) -> Value {
    return context.plain(context.graph.constant(to_constant(x[0], "a number"), false));
  }};
  // With a second argument, the floats of this call do not count as known.
  table["core.is_known"] = {[](Context& context, Objects const& x) {
    return known(context, context.settle(to_scalar(x[0], "a length or a condition"), x.size() == 1)
                              .constant()
                              .has_value());
  }};
  table["core.fixed"] = {[](Context& context, Objects const& x) -> Value {
    return context.plain(context.graph.constant(
        to_constant(plain_if_scalar(to_scalar(x[0], "this argument")), "this argument"), false));
  }};
  table["core.has_more_room"] = {[](Context& context, Objects const&) {
    return known(context, context.room > 1 && !context.is_deck);
  }};
  table["core.is_in_try"] = {
      [](Context& context, Objects const&) { return known(context, context.is_in_try); }};
  table["core.is_deck"] = {
      [](Context& context, Objects const&) { return known(context, context.is_deck); }};
}

Primitives const& primitives() {
  static Primitives const table = [] {
    Primitives all;
    add_array_primitives(all);
    add_later_primitives(all);
    add_object_primitives(all);
    return all;
  }();
  return table;
}

}  // namespace tally::graph::detail
