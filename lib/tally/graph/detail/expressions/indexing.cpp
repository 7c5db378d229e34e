// Subscripts. What strides can say is a view, and computed indices are a gather.

#include <tally/graph/detail/expressions/indexing.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/coordinates.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/folding.hpp>

#include <algorithm>
#include <array>

namespace tally::graph::detail {
namespace {

Index step_of(Slice const& slice) {
  if (slice.step == 0) refuse("the step of a slice must not be 0");
  return slice.step.value_or(1);
}

}  // namespace

Span resolve(Slice const& slice, Index extent) {
  Index const step = step_of(slice);
  Index const before = step > 0 ? 0 : -1, after = step > 0 ? extent : extent - 1;
  auto const bound = [&](std::optional<Array> const& given, Index otherwise) {
    if (!given) return otherwise;
    Index const known = to_integer(*given, "a bound of this slice");
    return std::clamp(known < 0 ? known + extent : known, before, after);
  };
  Index const start = bound(slice.start, step > 0 ? before : after);
  Index const count = range_length(start, bound(slice.stop, step > 0 ? after : before), step);
  return {count > 0 ? start : 0, count > 1 ? step : 1, count};
}

Selection::Selection(Array const& whole, Value const& index, Lengths lengths,
                     std::optional<Array> const& existing)
    : context_(*whole.context),
      whole_(whole),
      whole_lengths_(std::move(lengths)),
      mask_(context_.number(true)),
      index_mask_(mask_) {
  whole_lengths_.resize(whole.rank());
  std::vector<Value> const items =
      index.is<Tuple>() ? index.as<Tuple>()->items() : std::vector{index};
  auto const spare = whole.rank() - std::ranges::count_if(items, [](Value const& item) {
                       return item.is<Array>() || item.is<Slice>();
                     });
  // The axes of index arrays stand where the indices do or, if those are apart, come first.
  bool has_index = false, follows_index = false;
  for (Value const& item : items) {
    if (auto const* array = item.as<Array>()) {
      if (!follows_index) index_place_ = has_index ? 0 : static_cast<int>(shape_.size());
      has_index = true;
      add_index(*array, array->rank() > 0 && existing ? *existing : context_.number(true));
    } else if (item.is<None>()) {
      shape_.push_back(1);
    } else if (item.is<Slice>()) {
      add_slice(*item.as<Slice>());
    } else {
      for (int k = 0; k < spare; ++k) add_slice({});
    }
    follows_index = item.is<Array>();
  }
  while (next_axis() < whole.rank()) add_slice({});
  insert_index_axes();
}

Array Selection::next_length() const {
  return whole_lengths_[next_axis()].value_or(context_.extent(whole_.shape()[next_axis()]));
}

void Selection::add_slice(Slice const& slice) {
  auto const moves = [](std::optional<Array> const& bound) { return bound && !bound->constant(); };
  if (moves(slice.start) || moves(slice.stop) || moves(whole_lengths_[next_axis()]))
    return add_moving_slice(slice);
  auto const [start, step, count, index] = resolve(slice, whole_.shape()[next_axis()]);
  choices_.push_back({std::nullopt, start, step, count, static_cast<int>(shape_.size())});
  shape_.push_back(count);
}

void Selection::add_moving_slice(Slice const& slice) {
  Index const step = step_of(slice), stride = ops::abs(step);
  Array const size = next_length(), before = context_.extent(step > 0 ? 0 : -1),
              after = size + before;
  auto const bound = [&](std::optional<Array> const& given, Array const& otherwise) {
    if (!given) return otherwise;
    Fact const fact = given->fact();
    Array own = fact.low >= 0   ? *given
                : fact.high < 0 ? *given + size
                                : where(*given < 0, *given + size, *given);
    if (own.fact().low < before.fact().low) own = maximum(own, before);
    return fact.high < 0 || own.fact().high <= after.fact().low ? own : minimum(own, after);
  };
  Array const first = bound(slice.start, step > 0 ? before : after);
  Array const last = bound(slice.stop, step > 0 ? after : before);
  Array const &low = step > 0 ? first : last, &high = step > 0 ? last : first;

  Choice choice{.step = step, .target = static_cast<int>(shape_.size())};
  if (first.constant())
    choice.start = first.fact().low;
  else
    choice.first = first;
  auto const is_fixed = [&](Array const& to, Array const& from) {
    return constant_of(difference(context_.graph, to.id, from.id)).has_value();
  };
  Index const most = std::min(whole_.shape()[next_axis()], (high - low).fact().high);
  Index width = greatest_difference(context_.graph, high.id, low.id).value_or(most);
  if (!is_fixed(high, low)) {
    choice.length = maximum(high - low, 0);
    choice.is_window = false;
    if (stride > 1)
      choice.length = floor_divide(*choice.length + (stride - 1), context_.extent(stride));
    auto const &from = step > 0 ? slice.start : slice.stop,
               &to = step > 0 ? slice.stop : slice.start;
    if (from && to) {
      // A bound that counts from the end can only shorten a slice that would have elements.
      Index const given = greatest_difference(context_.graph, to->id, from->id).value_or(most);
      if (to->fact().low >= 0 || (given > 0 && is_fixed(*to, *from)))
        width = std::min(width, given);
      choice.is_window = is_fixed(*to, *from) && width <= given;
    }
  }
  choice.count = range_length(0, std::min(width, most), stride);
  shape_.push_back(choice.count);
  choices_.push_back(choice);
}

void Selection::add_index(Array const& given, Array const& existing) {
  if (is_float(given.type())) {
    refuse("an index must be an integer, not {}: divide with '//', or cast with int64()",
           describe(given));
  }
  Index const extent = whole_.shape()[next_axis()];
  Array const length = next_length();
  auto const known = given.constant();
  if (known && length.constant()) {
    auto const index = known->as<Index>();
    bool const is_inside = index >= -extent && index < extent;
    context_.check(context_.number(!is_inside),
                   fmt::format("index {} is out of range for a length of {}", index, extent),
                   "IndexError");
    choices_.push_back({.start = !is_inside ? 0 : index < 0 ? index + extent : index});
    return;
  }
  if (extent == 0 && given.size() > 0)
    context_.check(existing, "every index is out of range for a length of 0", "IndexError");
  Array index = cast(given, Type::int64);
  if (!length.constant() || !index.fact().within(-extent, extent - 1)) {
    context_.check(both(existing, (index < 0 - length) | (length <= index)),
                   length.constant()
                       ? fmt::format("an index is out of range for a length of {}", extent)
                       : "an index is out of range",
                   "IndexError");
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

void Selection::insert_index_axes() {
  shape_.insert(shape_.begin() + index_place_, index_shape_.begin(), index_shape_.end());
  check_rank(shape_.size());
  for (Choice& choice : choices_) {
    if (choice.target >= index_place_) choice.target += static_cast<int>(index_shape_.size());
  }
}

Selection::Lengths Selection::lengths() const {
  Lengths lengths(shape_.size());
  for (Choice const& choice : choices_) {
    if (choice.length) lengths[choice.target] = choice.length;
  }
  return lengths;
}

bool Selection::is_window() const { return std::ranges::all_of(choices_, &Choice::is_window); }

std::vector<Index> Selection::strides(std::span<Index const> whole) const {
  std::vector<Index> strides(shape_.size());
  for (std::size_t axis = 0; axis < choices_.size(); ++axis) {
    if (choices_[axis].target >= 0)
      strides[choices_[axis].target] = whole[axis] * choices_[axis].step;
  }
  return strides;
}

/// An index into nothing fails the run, if it gets there.
bool Selection::is_empty() const { return element_count(shape_) == 0 || whole_.size() == 0; }

bool Selection::is_strided() const {
  return std::ranges::none_of(choices_, [](Choice const& own) { return own.index || own.first; });
}

Reference Selection::reference() const {
  Box box;
  for (Choice const& own : choices_) {
    Index const extent = whole_.shape()[box.size()];
    box.push_back(own.index   ? Span{0, 1, extent, own.index->id}
                  : own.first ? Span{0, 1, extent}
                              : Span{own.start, own.step, own.count});
  }
  return whole_.reference.part(box);
}

Labels Selection::labels() const {
  Labels labels(shape_.size());
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    Choice const& own = choices_[axis];
    if (own.target < 0 || own.first || own.length) continue;
    bool const is_whole = own.count == whole_.shape()[axis] && own.step == 1;
    labels[own.target] =
        is_whole ? whole_.label(axis)
                 : part_of(context_, whole_.label(axis), io::Picks(own.count, own.start, own.step));
  }
  return labels;
}

/// What broadcasts to the index arrays, as something that broadcasts to the part.
Array Selection::along_part(Array const& index) const {
  if (index.rank() == 0) return index;
  Shape padded = index.shape();
  padded.resize(padded.size() + shape_.size() - index_place_ - index_shape_.size(), 1);
  return reshape(index, padded);
}

/// Where each element of the part lies in the whole.
Array Selection::flat_indices() const {
  std::vector<Index> const strides = strides_of(whole_.shape());
  bool const is_contiguous = is_view() && this->strides(strides) == strides_of(shape_);
  Array flat = context_.number(0);
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    Choice const& own = choices_[axis];
    Array along =
        own.first.value_or(own.start == 0 ? context_.number(0) : context_.extent(own.start));
    if (own.index) {
      along = along_part(cast(*own.index, Type::int64));
    } else if (own.target >= 0 && !is_contiguous) {
      Array const coordinate = context_.coordinate(shape_, own.target);
      along = along + (own.step == 1 ? coordinate : coordinate * context_.extent(own.step));
    }
    flat = flat + (axis + 1 == whole_.rank() ? along : along * context_.extent(strides[axis]));
  }
  return is_contiguous ? flat + context_.position(shape_) : broadcast(flat, shape_);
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

}  // namespace tally::graph::detail
