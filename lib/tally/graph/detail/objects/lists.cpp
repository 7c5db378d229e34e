#include <tally/graph/detail/objects/lists.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/expressions/parts.hpp>
#include <tally/graph/detail/expressions/ufuncs.hpp>
#include <tally/graph/detail/objects/later.hpp>
#include <tally/graph/detail/objects/memory.hpp>
#include <tally/graph/detail/objects/ragged.hpp>
#include <tally/graph/detail/objects/structure.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

Array const& count_of(Compound const& rows) { return *rows.items[0].as<Array>(); }

Value row_at(Context& context, Compound const& rows, Array const& index) {
  auto plain = rows.plain.begin();
  return map_arrays(context, rows.items[1], [&](Array const& all) {
    Array row = Selection(all, index).read();
    row.narrow = all.narrow;
    return *plain++ ? plain_if_scalar(row) : row;
  });
}

/// An item that is like the list's, if it has any or room for any.
std::optional<Value> model_of(Context& context, Value const& list) {
  if (auto const* rows = list.as(Form::rows)) return row_at(context, *rows, context.number(0));
  return items_in(list)->empty() ? std::nullopt : std::optional(items_in(list)->back());
}

/// A form that holds both, with each leaf in the type that np.array() would give them.
std::optional<Value> join_items(Context& context, Value const& a, Value const& b) {
  Value const own = fit(context, a, b), other = fit(context, b, a);
  if (!same_structure(own, other)) return std::nullopt;
  std::vector<Array> const leaves = arrays_in(other);
  auto next = leaves.begin();
  bool fits = true;
  Value joint = map_arrays(context, own, [&](Array const& x) {
    Array const& y = *next++;
    fits = fits && x.shape() == y.shape() && (x.rank() == 0 || dtype_of(x) == dtype_of(y));
    Array const wide = astype(blank(context, x).as<Array>()[0], promote(dtype_of(x), dtype_of(y)));
    return x.plain && y.plain ? plain_if_scalar(wide) : wide;
  });
  return fits ? std::optional(std::move(joint)) : std::nullopt;
}

/// Stacked items, with their strings picked from those of a model.
Value with_texts_of(Context& context, Value const& all, Value const& model) {
  if (auto const text =
          is_text(all) && !all.is<Text>() ? fit_text(context, all, model) : std::nullopt)
    return *text;
  if (!same_container(all, model)) return all;
  auto like = items_in(model)->begin();
  return map_items(context, all,
                   [&](Value const& item) { return with_texts_of(context, item, *like++); });
}

/// A list as rows of items like `model`.
Compound to_rows(Context& context, Value const& list, Value const& model) {
  auto const* const old = list.as(Form::rows);
  Compound rows{Form::rows, {list_length(context, list)}, {}, most_items(list)};
  std::vector<std::vector<Array>> items;
  if (old != nullptr) {
    rows.items[0] = old->items[0];
    std::tie(rows.is_guess, rows.has_shrunk) = std::tie(old->is_guess, old->has_shrunk);
    items.push_back(arrays_in(with_texts_of(context, old->items[1], model)));
  } else {
    for (Value const& item : *items_in(list)) items.push_back(arrays_in(fit(context, item, model)));
    if (items.empty()) items.push_back(arrays_in(model));
  }
  rows.items.push_back(map_arrays(context, model, [&](Array const& leaf) {
    std::vector<Array> parts;
    parts.reserve(items.size());
    for (auto const& item : items) parts.push_back(astype(item[rows.plain.size()], dtype_of(leaf)));
    rows.plain.push_back(leaf.plain);
    Array all = old != nullptr ? parts[0] : stack(parts, 0);
    all.narrow = leaf.narrow;
    return all;
  }));
  return rows;
}

/// Null unless all their items fit one form, which that of any rows must be already.
std::optional<Value> common_model(Context& context, std::span<Value const> lists) {
  std::optional<Value> model;
  for (Value const& list : lists) {
    for (Value const& item :
         list.is<Tuple>() ? *items_in(list) : std::vector{*model_of(context, list)}) {
      if (model = join_items(context, model.value_or(item), item); !model) return std::nullopt;
    }
  }
  if (model && model->is<Text>() && !context.is_deck)
    model = make_pick(context.number(0), {model->as<Text>()->text});
  if (!model || arrays_in(*model).empty()) return std::nullopt;
  for (Value const& list : lists) {
    if (!list.is(Form::rows)) continue;
    if (!same_structure(*model, with_texts_of(context, items_in(list)->back(), *model))) {
      if (!context.may_list_ragged) return std::nullopt;
      context.has_listed_ragged = true;
    }
    Value const own = with_texts_of(context, *model_of(context, list), *model);
    if (!same_structure(*model, own) ||
        !std::ranges::equal(arrays_in(*model), arrays_in(own), {}, &Array::shape, &Array::shape))
      return std::nullopt;
  }
  return model;
}

Value slice_rows(Context& context, Compound rows, Value const& slice) {
  Array const count = list_length(context, rows);
  Index most = 0;
  rows.items[1] = map_arrays(context, rows.items[1], [&](Array const& all) {
    Ragged whole = to_ragged(all);
    whole.extents[0] = count;
    Ragged const part = to_ragged(subscript(context, whole, slice));
    rows.items[0] = length_along(part, 0);
    most = part.data.shape()[0];
    return resized(part.data, 0, all.shape()[0]);
  });
  rows.most = std::min(rows.most, most);
  rows.has_shrunk = true;
  return rows;
}

}  // namespace

Index most_items(Value const& list) {
  return list.is<Tuple>() ? std::ssize(*items_in(list)) : list.as<Compound>()->most;
}

Index room_of(Compound const& rows) { return arrays_in(rows.items[1])[0].shape()[0]; }

Array list_length(Context& context, Value const& list) {
  auto const* const rows = list.as(Form::rows);
  if (rows == nullptr) return context.extent(most_items(list));
  return minimum(maximum(count_of(*rows), 0), context.extent(room_of(*rows)));
}

std::optional<Compound> as_rows(Context& context, Value const& list) {
  if (list.is<Tuple>() && (has_alias(list) || items_in(list)->empty())) return std::nullopt;
  Value const rows = fit_list(context, list, list);
  return rows.is(Form::rows) ? std::optional(*rows.as<Compound>()) : std::nullopt;
}

Value appended(Context& context, Value const& list, Value const& item) {
  if (list.is<Tuple>()) {
    Tuple longer = *list.as<Tuple>();
    longer.append(item);
    return longer;
  }
  auto const model = common_model(context, std::vector{list, Value(Tuple(context, {item}))});
  if (!model) {
    throw NotStatic(fmt::format(
        "a list that grows as the program runs needs items of one shape and type, not {} and {}",
        describe(*model_of(context, list)), describe(item)));
  }
  Compound rows = to_rows(context, list, *model);
  rows = with_room(context, rows, ++rows.most);
  Array const count = count_of(rows), last = context.extent(room_of(rows) - 1);
  if (rows.is_guess) {
    context.check(
        last < count,
        fmt::format("this list has outgrown its room of {} items: write record()", room_of(rows)),
        rows.has_shrunk ? needs_short_room : needs_room);
  }
  std::vector<Array> const leaves = arrays_in(fit(context, item, *model));
  auto leaf = leaves.begin();
  rows.items[1] = map_arrays(context, rows.items[1], [&](Array const& all) {
    return Selection(all, minimum(maximum(count, 0), last)).assign(astype(*leaf++, dtype_of(all)));
  });
  rows.items[0] = count + 1;
  return rows;
}

Value with_moved_item(Context& context, Value const& list, Array const& from, Array const& to) {
  if (list.is<Tuple>() && from.constant() && to.constant()) {
    std::vector<Value> items = *items_in(list);
    Value const item = items.at(from.constant()->as<Index>());
    items.erase(items.begin() + from.constant()->as<Index>());
    items.insert(items.begin() + to.constant()->as<Index>(), item);
    return Tuple(context, std::move(items), true);
  }
  auto const stacked = as_rows(context, list);
  if (!stacked)
    throw NotStatic(
        "an index into a list of arrays, or of unlike items, must be known before the run");
  Compound rows = *stacked;
  Array const own = context.position({room_of(rows)}), without = where(own < to, own, own + -1);
  Array const other = where(without < from, without, without + 1);
  Array const source =
      minimum(maximum(where(equal(own, to), from, other), 0), context.extent(room_of(rows) - 1));
  rows.items[1] = map_arrays(context, rows.items[1], [&](Array const& all) {
    Array moved = Selection(all, source).read();
    moved.narrow = all.narrow;
    return moved;
  });
  return rows;
}

Value subscript_rows(Context& context, Compound const& rows, Value const& index) {
  if (index.is<Slice>()) return slice_rows(context, rows, index);
  Array const given = to_index(index, "the index of a list"), count = list_length(context, rows);
  context.check((given < 0 - count) | (count <= given), "the index of a list is out of range",
                "IndexError");
  Array const place = where(given < 0, given + count, given);
  return row_at(context, rows, minimum(maximum(place, 0), context.extent(room_of(rows) - 1)));
}

Value stack_rows(Context& context, Compound const& rows) {
  // The items' own tuples become axes after the first.
  std::function<Value(Value const&)> const stacked = [&](Value const& part) -> Value {
    if (part.is<Tuple>()) {
      return context.call_library("numpy.stack",
                                  {map_items(context, part, stacked), context.number(1)});
    }
    if (part.is(Form::complex)) return map_items(context, part, stacked);
    if (auto const* maybe = part.as(Form::maybe)) {
      Array const is_there = *maybe->items[1].as<Array>();
      context.check(~is_there & (context.position(is_there.shape()) < list_length(context, rows)),
                    "this list holds None, or numbers among arrays, so it cannot be an array");
      return stacked(maybe->items[0]);
    }
    if (part.is<Ragged>())
      throw NotStatic("the items of this list may differ in length: join them with concatenate()");
    if (!part.is<Array>()) refuse("a list of {} cannot be an array", describe(part));
    Ragged all = to_ragged(part);
    all.extents[0] = list_length(context, rows);
    return simplified(all);
  };
  return stacked(rows.items[1]);
}

Value joined_rows(Context& context, Value const& list) {
  auto const* const rows = list.as(Form::rows);
  auto const* const all = rows != nullptr ? rows->items[1].as<Ragged>() : nullptr;
  if (all == nullptr || !all->extents[0] ||
      std::ranges::count_if(all->extents, &std::optional<Array>::has_value) > 1)
    return None{};
  Shape shape = all->data.shape();
  Shape const places{shape[0], shape[1]};
  Array const &extent = *all->extents[0],
              is_there = extent.rank() > 1
                             ? extent
                             : context.coordinate(places, 1) < reshape(extent, {shape[0], 1});
  shape[1] *= shape[0];
  shape.erase(shape.begin());
  Ragged joined = to_ragged(reshape(all->data, shape));
  joined.data.narrow = all->data.narrow;
  joined.extents[0] =
      reshape(is_there & (context.coordinate(places, 0) < list_length(context, list)), {shape[0]});
  return joined;
}

Value fit_list(Context& context, Value const& list, Value const& other) {
  auto const model = common_model(context, std::vector{list, other});
  if (!model) return list;
  Compound rows = to_rows(context, list, *model);
  auto const* const others = other.as(Form::rows);
  rows.is_guess = rows.is_guess || (others != nullptr && others->is_guess);
  rows.has_shrunk = rows.has_shrunk || (others != nullptr && others->has_shrunk);
  return with_room(context, rows, others != nullptr ? room_of(*others) : most_items(other));
}

Compound with_room(Context& context, Compound rows, Index room) {
  if (room <= room_of(rows)) return rows;
  rows.items[1] =
      map_arrays(context, rows.items[1], [&](Array const& all) { return resized(all, 0, room); });
  return rows;
}

Index guess_room(Context& context, Compound const& rows) {
  Index bytes = 1;
  for (Array const& all : arrays_in(rows.items[1]))
    bytes += all.size() / all.shape()[0] * size_of(all.type());
  Index const usual = std::clamp<Index>((Index{16} << 20) / bytes, 1, 1 << 16);
  if (!rows.has_shrunk || context.is_deck) return context.room * usual;
  return context.short_room * std::min<Index>(usual, 16);
}

std::optional<std::size_t> find_key(Compound const& dict, Value const& given) {
  Value const key = settled(given);
  for (Array const& number : arrays_in(key)) to_constant(number, "the key of a dict");
  std::function<bool(Value const&, Value const&)> const equals = [&](auto& a, auto& b) {
    if (a.template is<Array>() && b.template is<Array>())
      return to_constant(a, "").template as<double>() == to_constant(b, "").template as<double>();
    return same_container(a, b) ? std::ranges::equal(*items_in(a), *items_in(b), equals)
                                : same_structure(a, b);
  };
  auto const found =
      std::ranges::find_if(dict.keys, [&](Value const& own) { return equals(own, key); });
  return found == dict.keys.end() ? std::nullopt : std::optional(found - dict.keys.begin());
}

Compound with_entry(Context& context, Compound dict, Value const& key, Value const& value) {
  context.spend();
  if (auto const place = find_key(dict, key)) {
    dict.items[*place] = value;
  } else {
    dict.keys.push_back(settled(key));
    dict.items.push_back(value);
  }
  return dict;
}

}  // namespace tally::graph::detail
