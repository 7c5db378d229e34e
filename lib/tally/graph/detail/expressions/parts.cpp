#include <tally/graph/detail/expressions/parts.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/builtins/files.hpp>
#include <tally/graph/detail/coordinates.hpp>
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
#include <array>

namespace tally::graph::detail {
namespace {

std::vector<Value> index_items(Value const& index) {
  return index.is<Tuple>() && !is_list(index) ? *items_in(index) : std::vector{index};
}

bool is_real_array(Value const& item) { return item.is<Array>() || item.is<Ragged>(); }
bool is_bools(Value const& item) { return is_real_array(item) && dtype_of(item) == Dtype::boolean; }
int rank_of(Value const& item) { return is_real_array(item) ? to_ragged(item).data.rank() : 0; }

int axes_taken(Value const& item) {
  return is_bools(item) ? rank_of(item) : item.is<None>() || item.is<Ellipsis>() ? 0 : 1;
}

/// A Selection, with masks, and of arrays whose lengths only the run knows. One mask by itself
/// leaves the elements where they are. Beside other arrays, it stands for the indices of its
/// elements.
class MaskedSelection {
 public:
  MaskedSelection(Context& context, Value const& whole, Value const& index)
      : context_(context), whole_(to_ragged(whole)) {
    std::vector<Value> items = read_items(index);
    int spare = whole_.data.rank();
    for (Value const& item : items) spare -= axes_taken(item);
    if (spare < 0) refuse("too many indices for {}", describe(whole));

    bool const is_lone = has_lone_mask(items);
    Selection::Lengths lengths(whole_.data.rank());
    int axis = 0, made = 0;  // Of the whole, and of the part.
    for (Value const& item : items) {
      int const taken = item.is<Ellipsis>() ? spare : axes_taken(item);
      if (is_bools(item)) {
        add_mask(to_ragged(item), axis, made, is_lone);
      } else {
        if (taken == 1 && !item.is<Ellipsis>() && !identical(item, Slice{})) {
          whole_ = packed(whole_, axis);
          if (whole_.extents[axis]) lengths[axis] = length_along(whole_, axis);
          touched_.insert(axis);
        }
        plain_.push_back(item);
      }
      axis += taken;
      made += item.is<None>() ? 1 : is_real_array(item) ? 0 : taken;
    }
    settle_indices();
    selection_.emplace(whole_.data, Tuple(context, plain_), std::move(lengths), existing_indices_);
  }

  Reference reference() const { return selection_->reference(); }

  Ragged read() const {
    Ragged part{selection_->read(), selection_->lengths(), selection_->is_window()};
    for (int axis = 0; axis < whole_.data.rank(); ++axis) {
      if (!whole_.extents[axis] || touched_.contains(axis)) continue;
      part.extents[selection_->axis_for(axis)] = whole_.extents[axis];
      part.is_window = part.is_window && whole_.is_window;
    }
    for (std::size_t k = 0; k < indices_.extents.size(); ++k) {
      if (!indices_.extents[k]) continue;
      part.extents[selection_->first_index_axis() + k] = indices_.extents[k];
      part.is_window = part.is_window && indices_.is_window;
    }
    if (mask_) {
      Shape shape = part.data.shape();
      *replace_masked(shape) = mask_->size();
      part.data = reshape(part.data, shape);
      *replace_masked(part.extents) = reshape(*mask_, {mask_->size()});
      part.is_window = false;
    }
    part.data.narrow = whole_.data.narrow;
    return part;
  }

  /// `given` has the whole's type.
  Value replace(Ragged given) {
    Ragged const part = read();
    while (given.data.rank() > part.data.rank() && given.data.shape()[0] == 1) {
      given.data = reshape(given.data, {given.data.shape().begin() + 1, given.data.shape().end()});
      given.extents.erase(given.extents.begin());
    }
    Array values = placed_like(given, part);
    require_broadcast(values, part.data.shape());
    if (mask_) {
      Shape padded = mask_->shape();
      padded.resize(whole_.data.rank() - mask_axis_, 1);
      selection_->restrict_whole(reshape(*mask_, padded));
      if (values.size() != 1)
        values = unflatten(broadcast(values, part.data.shape()), selection_->shape());
    }
    if (!indices_.extents.empty()) selection_->restrict_indices(existing(indices_));
    return simplified({selection_->assign(values), whole_.extents, whole_.is_window});
  }

 private:
  /// With lists as arrays.
  std::vector<Value> read_items(Value const& index) const {
    std::vector<Value> items = index_items(index);
    for (Value& item : items) {
      if (item.is<Tuple>() || is_list(item) || item.is<Range>()) {
        item = to_numeric(context_, item, "an index");
        if (item.is<Array>() && item.as<Array>()->size() == 0)
          item = cast(*item.as<Array>(), Type::int64);
      }
      if (!is_real_array(item) && !item.is<Slice>() && !item.is<None>() && !item.is<Ellipsis>())
        refuse("{} cannot be an index", describe(item));
    }
    if (std::ranges::count_if(items, &Value::is<Ellipsis>) > 1)
      refuse("an index can have only one '...'");
    return items;
  }

  /// An integer that is apart from the mask would move its axis to the front.
  static bool has_lone_mask(std::vector<Value> const& items) {
    auto const first = std::ranges::find_if(items, is_real_array);
    auto const rest = std::find_if_not(first, items.end(), is_real_array);
    return std::ranges::count_if(
               items, [](Value const& x) { return is_bools(x) || rank_of(x) > 0; }) == 1 &&
           (std::none_of(rest, items.end(), is_real_array) ||
            (is_bools(*first) && first == items.begin()));
  }

  void add_mask(Ragged mask, int axis, int made, bool is_lone) {
    for (int k = 0; k < mask.data.rank(); ++k) {
      compare_coordinates(context_, whole_.data.label(axis + k), mask.data.label(k),
                          context_.number(true).id);
      align(whole_, axis + k, mask, k);
      touched_.insert(axis + k);
    }
    Shape const shape = mask.data.shape();
    if (!std::equal(shape.begin(), shape.end(), whole_.data.shape().begin() + axis)) {
      refuse("a mask of shape {} does not match shape {} from axis {}", to_string(shape),
             to_string(whole_.data.shape()), axis);
    }
    Array const chosen = both(mask.data, existing(mask));
    if (is_lone) {
      std::tie(mask_, mask_axis_, mask_place_) = std::tie(chosen, axis, made);
      plain_.insert(plain_.end(), shape.size(), Slice{});
      return;
    }
    if (shape.empty()) refuse("a single bool cannot be an index beside an array: use where()");
    Shape const flat{chosen.size()};
    for (int k = 0; k < std::ssize(shape); ++k)
      plain_.emplace_back(
          Ragged{reshape(context_.coordinate(shape, k), flat), {reshape(chosen, flat)}});
  }

  /// Leaves Arrays alone among the items. An index that does not exist is 0.
  void settle_indices() {
    if (std::ranges::none_of(plain_, &Value::is<Ragged>)) return;
    std::vector<Ragged> all;
    for (Value const& item : plain_) {
      if (is_real_array(item)) all.push_back(to_ragged(item));
    }
    indices_.extents = align(all);
    indices_.is_window = std::ranges::any_of(all, &Ragged::is_window);
    auto next = all.begin();
    std::vector<Array> data;
    for (Value& item : plain_) {
      if (!is_real_array(item)) continue;
      item = data.emplace_back(where(existing(*next), next->data, 0));
      ++next;
    }
    indices_.data = broadcast(context_.number(0), common_shape(data));
    existing_indices_ = existing(indices_);
  }

  /// Leaves one place for the lone mask's axes.
  template <class T>
  auto replace_masked(std::vector<T>& axes) const -> typename std::vector<T>::iterator {
    auto const first = axes.begin() + mask_place_;
    return axes.insert(axes.erase(first, first + mask_->rank()), T{});
  }

  Context& context_;
  Ragged whole_, indices_;
  std::vector<Value> plain_;  ///< The items that the Selection takes.
  std::set<int> touched_;     ///< The whole's axes that are not taken as they are.
  std::optional<Array> existing_indices_;
  std::optional<Array> mask_;
  int mask_axis_ = 0, mask_place_ = 0;  ///< In the whole, and in the part.
  std::optional<Selection> selection_;
};

/// Out of range, it is an error only if control gets here.
std::size_t place_in(Context& context, Value const& index, Index size) {
  Index const given = to_integer(index, "the index of a tuple or list");
  if (given >= -size && given < size) return given < 0 ? given + size : given;
  std::string const message =
      fmt::format("index {} is out of range for a length of {}", given, size);
  if (size == 0) refuse("{}", message);
  context.check(context.number(true), message, "IndexError");
  return 0;
}

Value subscript_tuple(Context& context, Tuple const& tuple, Value const& index) {
  std::vector<Value> const& items = tuple.items();
  if (auto const* slice = index.as<Slice>()) {
    bool const is_fixed = std::ranges::all_of(
        arrays_in(index), [](Array const& x) { return x.constant().has_value(); });
    if (auto const rows = is_fixed || !tuple.is_list() ? std::nullopt : as_rows(context, tuple))
      return subscript_rows(context, *rows, index);
    Span const span = resolve(*slice, std::ssize(items));
    std::vector<Value> chosen(span.count);
    for (Index k = 0; k < span.count; ++k) chosen[k] = items[span.start + k * span.step];
    return Tuple(context, std::move(chosen), tuple.is_list());
  }
  bool const is_table = !items.empty() && std::ranges::all_of(items, [&](Value const& item) {
    return item.is<Array>() ? item.as<Array>()->shape() == items[0].as<Array>()->shape()
                            : item.is<Tuple>() && !context.dialect->aliases;
  });
  bool const is_known = to_index(index, "the index of a tuple or list").constant().has_value();
  if (auto const rows = is_table || is_known ? std::nullopt : as_rows(context, tuple))
    return subscript_rows(context, *rows, index);
  if (!is_table || is_known) return items[place_in(context, index, std::ssize(items))];
  // A table of plain numbers, such as `rates[i]`, gives a plain number.
  Value const item = subscript(context, to_numeric(context, tuple, "an item"), index);
  if (std::ranges::all_of(items, is_plain)) return plain_if_scalar(*item.as<Array>());
  return made_from(context, item, std::array<Value, 1>{tuple});
}

Value subscript_text(Context& context, Text const& text, Value const& index) {
  auto const size = std::ssize(text.text);
  require_ascii(context, text);
  if (!context.is_deck && !index.is<Slice>() && !to_index(index, "an index").constant()) {
    std::set<std::string> letters;
    for (char const letter : text.text) letters.emplace(1, letter);
    std::vector<Value> places;
    places.reserve(size);
    for (char const letter : text.text)
      places.emplace_back(context.number(std::distance(letters.begin(), letters.find({letter}))));
    return make_pick(*subscript(context, Tuple(context, std::move(places)), index).as<Array>(),
                     letters);
  }
  Span const span = index.is<Slice>()
                        ? resolve(*index.as<Slice>(), size)
                        : Span{static_cast<Index>(place_in(context, index, size)), 1, 1};
  Text part;
  for (Index k = 0; k < span.count; ++k) part.text += text.text[span.start + k * span.step];
  return part;
}

Value subscript_array(Context& context, Value const& value, Value const& index) {
  MaskedSelection const selection(context, value, index);
  Value result = simplified(selection.read());
  auto* const part = std::get_if<Array>(&result.held);
  if (part == nullptr || !value.is<Array>()) return result;
  Array whole = *value.as<Array>();
  part->is_0d_array =
      part->rank() == 0 && std::ranges::any_of(index_items(index), &Value::is<Ellipsis>);
  warn_of_subscript(whole, index, *part);
  part->reference = whole.reference = selection.reference();
  if (is_basic(index) && part->has_memory()) return result;
  return made_from(context, result, std::array<Value, 2>{whole, index});
}

Value replaced_item(Context& context, Value const& list, Value const& index, Value const& given) {
  if (auto const* rows = list.as(Form::rows); rows != nullptr && !index.is<Slice>()) {
    Value const old = subscript_rows(context, *rows, index);
    if (!same_structure(old, given))
      refuse("{} cannot replace {} here", describe(given), describe(old));
    Array const place = to_index(index, "an index");
    Array const row = where(place < 0, place + list_length(context, list), place);
    std::vector<Array> const leaves = arrays_in(given);
    auto leaf = leaves.begin();
    Compound result = *rows;
    result.items[1] = map_arrays(context, rows->items[1], [&](Array const& all) {
      if (promote(dtype_of(all), dtype_of(*leaf)) != dtype_of(all))
        throw NotStatic("the items of a list that a loop has grown keep their type");
      return *replaced(context, all, row, *leaf++).as<Array>();
    });
    return result;
  }
  if (index.is<Slice>()) return context.call_library("_list_with_slice", {list, index, given});
  std::vector<Value> items = *items_in(list);
  if (!to_index(index, "an index").constant() && !has_alias(list) && !items.empty()) {
    Value const rows = fit_list(context, list, Tuple(context, {given}));
    if (rows.is(Form::rows)) return replaced_item(context, rows, index, given);
  }
  items[place_in(context, index, std::ssize(items))] = given;
  return Tuple(context, std::move(items), true);
}

}  // namespace

bool is_basic(Value const& index) {
  return std::ranges::none_of(index_items(index), [](Value const& item) {
    return is_bools(item) || (is_real_array(item) && has_memory(item)) ||
           items_in(item) != nullptr || item.is<Range>();
  });
}

Reference reference_to(Array const& whole, Value const& index) {
  return MaskedSelection(*whole.context, whole, index).reference();
}

Value subscript(Context& context, Value const& value, Value const& index) {
  if (auto const* tuple = value.as<Tuple>()) return subscript_tuple(context, *tuple, index);
  if (auto const items = as_named_tuple(context, value)) return subscript(context, *items, index);
  if (auto const* text = value.as<Text>()) return subscript_text(context, *text, index);
  if (auto const* rows = value.as(Form::rows)) return subscript_rows(context, *rows, index);
  if (auto const* dict = value.as(Form::dict)) {
    if (auto const place = find_key(*dict, index)) return dict->items[*place];
    refuse("the dict has no such key{}",
           index.is<Text>() ? ": '" + index.as<Text>()->text + "'" : "");
  }
  if (auto const* stream = value.as<Stream>()) return subscript_frames(context, *stream, index);
  if (value.is<Range>()) return context.call_library("_range_item", {value, index});
  if (value.is(Form::complex))
    return map_items(context, value,
                     [&](Value const& part) { return subscript(context, part, index); });
  return subscript_array(
      context, value.is<Ragged>() ? value : to_array(context, value, "what is indexed"), index);
}

Value replaced(Context& context, Value const& whole, Value const& index, Value const& given) {
  if (is_list(whole)) return replaced_item(context, whole, index, given);
  if (auto const* dict = whole.as(Form::dict)) return with_entry(context, *dict, index, given);
  if (!is_numeric(whole))
    refuse("only part of an array, a list or a dict can be assigned, not of {}", describe(whole));
  Value const values = to_numeric(context, given, "what is assigned");
  if (values.is(Form::complex) && !whole.is(Form::complex))
    refuse("a complex number cannot be assigned to a real array: take its .real");
  Value const converted = convert(context, values, dtype_of(whole));
  if (!whole.is(Form::complex))
    return MaskedSelection(context, whole, index).replace(to_ragged(converted));
  auto part = items_in(converted)->begin();
  return map_items(context, whole,
                   [&](Value const& own) { return replaced(context, own, index, *part++); });
}

}  // namespace tally::graph::detail
