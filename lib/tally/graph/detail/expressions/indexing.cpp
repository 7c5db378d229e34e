// Subscripts. What strides can say is a view, and computed indices are a gather. Nothing is changed
// in place: an assignment makes a new array, a `where` of the new part and the old whole, and the
// planner finds out whether that can have the old one's memory.

#include <tally/graph/detail/expressions/indexing.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/python/python.hpp>

#include <algorithm>
#include <array>
#include <bit>

namespace tally::graph::detail {
namespace {

/// Such a step, which is the usual kind, needs no division.
bool is_power_of_two(Index step) { return step > 0 && std::has_single_bit<std::uint64_t>(step); }

Span resolve(Slice const& slice, Index extent) {
  Index const step = slice.step.value_or(1);
  if (step == 0) refuse("the step of a slice must not be 0");
  Index const before = step > 0 ? 0 : -1, after = step > 0 ? extent : extent - 1;
  auto const bound = [&](std::optional<Index> given, Index otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, before, after) : otherwise;
  };
  Index const start = bound(slice.start, step > 0 ? before : after);
  Index const count = range_length(start, bound(slice.stop, step > 0 ? after : before), step);
  return {count > 0 ? start : 0, count > 1 ? step : 1, count};
}

Index wrap_constant(Index index, Index extent) {
  if (index < -extent || index >= extent) {
    refuse("index {} is out of range for a length of {}", index, extent);
  }
  return index < 0 ? index + extent : index;
}

/// The items of an index, with lists as arrays.
std::vector<Value> items_of(Context& context, Value const& index) {
  auto const* tuple = index.as<Tuple>();
  std::vector<Value> items =
      tuple != nullptr && !tuple->is_list() ? tuple->items() : std::vector{index};
  for (Value& item : items) {
    if (item.is<Tuple>()) {
      Array const array = to_array(context, item, "an index");
      item = array.size() == 0 ? cast(array, Type::int64) : array;
    }
    if (!item.is<Array>() && !item.is<Slice>() && !item.is<None>() && !item.is<Ellipsis>()) {
      refuse("{} cannot be an index", describe(item));
    }
  }
  return items;
}

/// How many axes `...` stands for, or are left over at the end.
int spare_axes(Array const& whole, std::vector<Value> const& items) {
  Index used = 0, ellipses = 0;
  for (Value const& item : items) {
    auto const* array = item.as<Array>();
    if (array != nullptr) used += array->type() == Type::boolean ? array->rank() : 1;
    if (item.is<Slice>()) ++used;
    if (item.is<Ellipsis>()) ++ellipses;
  }
  if (ellipses > 1) refuse("an index can have only one '...'");
  if (used > whole.rank()) refuse("too many indices for {}", describe(whole));
  return whole.rank() - static_cast<int>(used);
}

io::Array take_rows(io::Array const& array, Span const& rows) {
  Index const row_bytes = std::ssize(array.bytes) / std::max<Index>(array.shape[0], 1);
  io::Array result{array.storage, array.shape};
  result.shape[0] = rows.count;
  for (Index k = 0; k < rows.count; ++k) {
    auto const row = array.bytes.begin() + (rows.start + k * rows.step) * row_bytes;
    result.bytes.insert(result.bytes.end(), row, row + row_bytes);
  }
  return result;
}

/// Equal slices of one axis share a label, and so a dimension of the output.
Label slice_label(Context& context, Label const& label, Span const& span) {
  if (!label) return nullptr;
  Label& sliced = context.slice_labels[{label, {span.start, span.step, span.count}}];
  if (sliced) return sliced;
  context.spend(span.count / 1000);
  io::Axis axis{.name = label->name, .attributes = label->attributes};
  if (label->coordinate) axis.coordinate = take_rows(*label->coordinate, span);
  if (label->bounds) axis.bounds = take_rows(*label->bounds, span);
  sliced = std::make_shared<io::Axis const>(std::move(axis));
  return sliced;
}

Value subscript_tuple(Context& context, Tuple const& tuple, Value const& index) {
  std::vector<Value> const& items = tuple.items();
  if (auto const* slice = index.as<Slice>()) {
    Span const span = resolve(*slice, std::ssize(items));
    std::vector<Value> chosen(span.count);
    for (Index k = 0; k < span.count; ++k) chosen[k] = items[span.start + k * span.step];
    return Tuple(context, std::move(chosen), tuple.is_list());
  }
  if (to_scalar(index, "the index of a tuple or list").constant()) {
    return items[wrap_constant(to_integer(index, "an index"), std::ssize(items))];
  }
  // A table of plain numbers, such as `rates[i]`, gives a plain number.
  Array const item = Selection(to_array(context, tuple, "an item"), index).read();
  auto const is_plain = [](Value const& x) { return x.is<Array>() && x.as<Array>()->plain; };
  if (std::all_of(items.begin(), items.end(), is_plain)) return plain_if_scalar(item);
  return made_from(context, item, std::array<Value, 1>{tuple});
}

}  // namespace

Selection::Selection(Array const& whole, Value const& index)
    : context_(*whole.context), whole_(whole) {
  std::vector<Value> const items = items_of(context_, index);
  int const spare = spare_axes(whole, items);
  // The axes of index arrays stand where the indices do or, if those are apart, come first.
  std::optional<int> place;
  bool follows_index = false;
  for (Value const& item : items) {
    auto const* array = item.as<Array>();
    bool const is_index = array != nullptr && array->type() != Type::boolean;
    if (is_index) {
      if (!follows_index) place = place ? 0 : static_cast<int>(shape_.size());
      add_index(*array);
    } else if (array != nullptr) {
      add_mask(*array);
    } else if (item.is<None>()) {
      shape_.push_back(1);
    } else if (item.is<Slice>()) {
      add_slice(*item.as<Slice>());
    } else {
      has_ellipsis_ = true;
      for (int k = 0; k < spare; ++k) add_slice({});
    }
    follows_index = is_index;
  }
  while (next_axis() < whole.rank()) add_slice({});
  insert_index_axes(place.value_or(0));
}

void Selection::add_slice(Slice const& slice) {
  auto const [start, step, count, index] = resolve(slice, whole_.shape()[next_axis()]);
  choices_.push_back({std::nullopt, start, step, count, static_cast<int>(shape_.size())});
  shape_.push_back(count);
}

void Selection::add_index(Array const& given) {
  if (is_float(given.type())) {
    refuse("an index must be an integer, not {}: divide with '//', or cast with int64()",
           describe(given));
  }
  Index const extent = whole_.shape()[next_axis()];
  if (auto const known = given.constant()) {
    choices_.push_back({.start = wrap_constant(known->as<Index>(), extent)});
    return;
  }
  if (extent == 0 && given.size() > 0)
    context_.check(context_.number(true), "every index is out of range for a length of 0");
  Array index = cast(given, Type::int64);
  Array const length = context_.extent(extent);
  if (!index.fact().within(-extent, extent - 1)) {
    context_.check((index < 0 - length) | (length <= index),
                   fmt::format("an index is out of range for a length of {}", extent));
  }
  if (index.fact().low < 0) index = where(index < 0, index + length, index);
  auto const joint = broadcast_shapes(index_shape_, index.shape());
  if (!joint) {
    refuse("indices of shapes {} and {} do not broadcast", to_string(index_shape_),
           to_string(index.shape()));
  }
  index_shape_ = *joint;
  choices_.push_back({index});
}

void Selection::add_mask(Array const& mask) {
  auto const first = whole_.shape().begin() + next_axis();
  if (!std::equal(mask.shape().begin(), mask.shape().end(), first)) {
    refuse("a mask of shape {} does not match shape {} from axis {}", to_string(mask.shape()),
           to_string(whole_.shape()), next_axis());
  }
  Shape padded = mask.shape();
  padded.resize(whole_.rank() - next_axis(), 1);
  masks_.push_back(reshape(mask, padded));
  for (int k = 0; k < mask.rank(); ++k) add_slice({});
}

void Selection::insert_index_axes(int place) {
  if (masks_.size() + (index_shape_.empty() ? 0 : 1) > 1) {
    refuse("a mask cannot be combined with another mask or an array of indices: use where()");
  }
  axes_after_indices_ = static_cast<int>(shape_.size()) - place;
  shape_.insert(shape_.begin() + place, index_shape_.begin(), index_shape_.end());
  check_rank(shape_.size());
  for (Choice& choice : choices_) {
    if (choice.target >= place) choice.target += static_cast<int>(index_shape_.size());
  }
}

/// An index into nothing fails the run, if it gets there.
bool Selection::is_empty() const { return element_count(shape_) == 0 || whole_.size() == 0; }

bool Selection::is_strided() const {
  return std::none_of(choices_.begin(), choices_.end(),
                      [](auto& choice) { return choice.index.has_value(); });
}

Reference Selection::reference() const {
  Box box;
  for (auto const& [index, start, step, count, target] : choices_)
    box.push_back(index ? Span{0, 1, whole_.shape()[box.size()], index->id}
                        : Span{start, step, count});
  return whole_.reference.part(box);
}

Labels Selection::labels() const {
  Labels labels(shape_.size());
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    auto const& [index, start, step, count, target] = choices_[axis];
    if (target < 0) continue;
    bool const is_whole = count == whole_.shape()[axis] && step == 1;
    labels[target] = is_whole ? whole_.label(axis)
                              : slice_label(context_, whole_.label(axis), {start, step, count});
  }
  return labels;
}

/// Where each element of the part lies in the whole.
Array Selection::flat_indices() const {
  std::vector<Index> const strides = strides_of(whole_.shape());
  Array flat = context_.number(0);
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    auto const& [index, start, step, count, target] = choices_[axis];
    Array along = start == 0 ? context_.number(0) : context_.extent(start);
    if (index) {
      Shape padded = index->shape();
      if (!padded.empty()) padded.resize(padded.size() + axes_after_indices_, 1);
      along = reshape(*index, padded);
    } else if (target >= 0) {
      Array const coordinate = context_.coordinate(shape_, target);
      along = along + (step == 1 ? coordinate : coordinate * context_.extent(step));
    }
    flat = flat + (axis + 1 == whole_.rank() ? along : along * context_.extent(strides[axis]));
  }
  return broadcast(flat, shape_);
}

Array Selection::read() const {
  if (is_empty()) return broadcast(cast(context_.number(0), whole_.type()), shape_);
  if (!is_strided()) {
    Array const part = gather(whole_, flat_indices());
    Labels merged = labels();
    for (int axis = 0; axis < part.rank(); ++axis) {
      if (!merged[axis]) merged[axis] = part.label(axis);
    }
    return context_.array(part.id, merged);
  }
  std::vector<Coordinate> coordinates;
  for (Choice const& choice : choices_)
    coordinates.push_back({choice.target, choice.start, choice.step});
  return context_.array(context_.graph.view(whole_.id, shape_, coordinates), labels());
}

/// Whether each element of the whole is in the part, for an index without arrays.
Array Selection::covered() const {
  Array inside = is_masked() ? masks_[0] : context_.number(true);
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    auto const& [index, start, step, count, target] = choices_[axis];
    Index const extent = whole_.shape()[axis];
    if (count == extent) continue;
    Array const coordinate = context_.coordinate(whole_.shape(), axis);
    if (count == 1) {
      inside = inside & equal(coordinate, index.value_or(context_.extent(start)));
      continue;
    }
    auto const [low, high] = std::minmax({start, start + step * (count - 1)});
    if (low > 0) inside = inside & (context_.extent(low) <= coordinate);
    if (high < extent - 1) inside = inside & (coordinate <= context_.extent(high));
    if (Index const period = std::abs(step); period > 1) {
      Array const phase = is_power_of_two(period) ? coordinate & context_.extent(period - 1)
                                                  : coordinate % context_.extent(period);
      inside = inside & equal(phase, context_.extent(low % period));
    }
  }
  return inside;
}

/// The part's values at their places in the whole. Elsewhere the result is unspecified.
Array Selection::spread(Array const& values) const {
  if (values.size() == 1) return reshape(values, {});
  Array const part = broadcast(values, shape_);
  auto const skips = [](Choice const& choice) { return std::abs(choice.step) > 1; };
  if (std::none_of(choices_.begin(), choices_.end(), skips)) {
    std::vector<Coordinate> coordinates(shape_.size(), {-1, 0, 0});
    for (int axis = 0; axis < whole_.rank(); ++axis) {
      auto const& [index, start, step, count, target] = choices_[axis];
      if (count > 1) coordinates[target] = {axis, -start * step, step};
    }
    return context_.array(context_.graph.view(part.id, whole_.shape(), coordinates));
  }
  std::vector<Index> const strides = strides_of(shape_);
  Array flat = context_.number(0);
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    auto const& [index, start, step, count, target] = choices_[axis];
    if (count == 1) continue;
    Array const offset = context_.coordinate(whole_.shape(), axis) - context_.extent(start);
    Array const along = is_power_of_two(step)
                            ? offset >> context_.extent(std::countr_zero<std::uint64_t>(step))
                            : floor_divide(offset, context_.extent(step));
    flat = flat + (target + 1 == part.rank() ? along : along * context_.extent(strides[target]));
  }
  return gather(part, flat);
}

/// Where indices repeat, the last value wins, as in NumPy, whatever order the device works in.
Array Selection::scatter(Array const& values) const {
  Array const turn = context_.position(shape_) + 1;
  NodeId const last =
      context_.graph.bins(Binning::greatest, {flat_indices().id, turn.id}, whole_.size());
  Array const writer = reshape(context_.array(last), whole_.shape());
  Array const written =
      values.size() == 1 ? reshape(values, {}) : gather(broadcast(values, shape_), writer - 1);
  return where(0 < writer, written, whole_);
}

Array Selection::replace(Array const& given) const {
  if (is_masked() && given.size() != 1) {
    refuse("only a scalar can be assigned through a mask: write a = where(mask, values, a)");
  }
  Array values = convert(given, whole_.type());
  while (values.rank() > std::ssize(shape_) && values.shape()[0] == 1) {
    values = reshape(values, {values.shape().begin() + 1, values.shape().end()});
  }
  require_broadcast(values, shape_);
  return assign(values);
}

Array Selection::assign(Array const& values) const {
  if (is_empty()) return whole_;
  Array result = index_shape_.empty() ? where(covered(), spread(values), whole_) : scatter(values);
  result.labels = whole_.labels;
  result.narrow = whole_.narrow;
  result.is_0d_array = whole_.is_0d_array;
  return result;
}

Value subscript(Context& context, Value const& value, Value const& index) {
  if (auto const* tuple = value.as<Tuple>()) return subscript_tuple(context, *tuple, index);
  Array whole = to_array(context, value, "what is indexed");
  Selection const selection(whole, index);
  if (selection.is_masked()) {
    refuse("x[mask] has no fixed shape: give a reduction 'where=mask', or write where(mask, x, 0)");
  }
  Array part = selection.read();
  part.narrow = whole.narrow;
  part.is_0d_array = selection.has_ellipsis() && part.rank() == 0;
  warn_of_subscript(whole, index, part);
  part.reference = whole.reference = selection.reference();
  if (selection.is_view() && part.has_memory()) return part;
  return made_from(context, part, std::array<Value, 2>{whole, index});
}

}  // namespace tally::graph::detail
