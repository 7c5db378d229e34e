// Assignments to a Selection. Nothing is changed in place: each makes a new array, a `where` of the
// new part and the old whole, and the planner finds out whether that can have the old one's memory.

#include <tally/graph/detail/expressions/indexing.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <algorithm>
#include <bit>

namespace tally::graph::detail {
namespace {

/// Such a step, which is the usual kind, needs no division.
bool is_power_of_two(Index step) { return step > 0 && std::has_single_bit<std::uint64_t>(step); }

/// An assignment is worth making in place if it is to at most one in this many elements. A fixed
/// part must be smaller, since the planner can often give it a variable of its own.
constexpr Index moving_share = 2, fixed_share = 16;

}  // namespace

/// As `flat_indices`, with -1 for the elements that an assignment leaves out.
Array Selection::written_indices() const {
  Array exists = along_part(index_mask_);
  for (Choice const& own : choices_) {
    if (own.length) exists = both(exists, context_.coordinate(shape_, own.target) < *own.length);
  }
  return where(exists, flat_indices(), -1);
}

/// How far each element of the whole is from the start of a slice, in the slice's direction.
Array Selection::distance_along(int axis) const {
  Choice const& own = choices_[axis];
  Array const first = own.first.value_or(context_.extent(own.start));
  Array const coordinate = context_.coordinate(whole_.shape(), axis);
  return own.step > 0 ? coordinate - first : first - coordinate;
}

/// Whether each element of the whole is in the part, for an index without arrays.
Array Selection::covered() const {
  Array inside = mask_;
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    auto const& [index, start, step, count, target, first, length, is_window] = choices_[axis];
    if (first || length) {
      Array const distance = distance_along(axis), period = context_.extent(std::abs(step));
      inside =
          inside & (0 <= distance) & (distance < length.value_or(context_.extent(count)) * period);
      if (std::abs(step) > 1) inside = inside & equal(distance % period, 0);
      continue;
    }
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
  auto const skips = [](Choice const& choice) { return std::abs(choice.step) > 1 || choice.first; };
  if (std::none_of(choices_.begin(), choices_.end(), skips)) {
    std::vector<Coordinate> coordinates(shape_.size(), {-1, 0, 0});
    for (int axis = 0; axis < whole_.rank(); ++axis) {
      Choice const& own = choices_[axis];
      if (own.count > 1) coordinates[own.target] = {axis, -own.start * own.step, own.step};
    }
    return context_.array(context_.graph.view(part.id, whole_.shape(), coordinates));
  }
  std::vector<Index> const strides = strides_of(shape_);
  Array flat = context_.number(0);
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    Choice const& own = choices_[axis];
    if (own.count == 1) continue;
    Index const period = std::abs(own.step);
    Array const along =
        is_power_of_two(period)
            ? distance_along(axis) >> context_.extent(std::countr_zero<std::uint64_t>(period))
            : floor_divide(distance_along(axis), context_.extent(period));
    flat = flat +
           (own.target + 1 == part.rank() ? along : along * context_.extent(strides[own.target]));
  }
  return gather(part, flat);
}

/// Where indices repeat, the last value wins, as in NumPy, whatever order the device works in.
Array Selection::scatter(Array const& values) const {
  Array const turn = context_.position(shape_) + 1;
  NodeId const last =
      context_.graph.bins(Binning::greatest, {written_indices().id, turn.id}, whole_.size());
  Array const writer = reshape(context_.array(last), whole_.shape());
  Array const written =
      values.size() == 1 ? reshape(values, {}) : gather(broadcast(values, shape_), writer - 1);
  return where(0 < writer, written, whole_);
}

/// Of indices that repeat, it leaves out all but the last, by comparing each pair.
std::optional<Part> Selection::as_part(Array const& values) const {
  Index const indices = element_count(index_shape_);
  if (context_.nest.depth() == 0 || !mask_.is(true) || indices > whole_.size() / indices ||
      element_count(shape_) * (is_strided() ? fixed_share : moving_share) > whole_.size())
    return std::nullopt;
  Array places = written_indices();
  if (indices > 1) {
    Array key = context_.number(0);
    for (int axis = 0; axis < whole_.rank(); ++axis) {
      if (choices_[axis].index)
        key = key * context_.extent(whole_.shape()[axis]) + *choices_[axis].index;
    }
    key = reshape(broadcast(where(index_mask_, key, -1), index_shape_), {indices});
    Shape const pairs{indices, indices};
    Array const repeats = equal(reshape(key, {indices, 1}), key) &
                          (context_.coordinate(pairs, 0) < context_.coordinate(pairs, 1));
    places =
        where(along_part(reshape(reduce(Reducer::maximum, repeats, 2), index_shape_)), -1, places);
  }
  return Part{places.id, broadcast(values, shape_).id};
}

Array Selection::assign(Array const& values) const {
  if (is_empty()) return whole_;
  auto const part = as_part(values);
  Array result = is_view() ? where(covered(), spread(values), whole_) : scatter(values);
  if (Node const& node = context_.graph[result.id];
      part && node.is_map(ops::Operation::where) && node.operands[2] == whole_.id &&
      std::max(part->indices, part->values) < result.id)
    context_.program.parts.emplace(result.id, *part);
  result.labels = whole_.labels;
  result.labels.resize(whole_.rank());
  // An axis with no name takes that of the values which fill it.
  for (int axis = 0; axis < whole_.rank(); ++axis) {
    Choice const& own = choices_[axis];
    int const source = own.target - static_cast<int>(shape_.size()) + values.rank();
    if (!result.labels[axis] && own.target >= 0 && source >= 0 && own.step == 1 &&
        values.shape()[source] == whole_.shape()[axis])
      result.labels[axis] = values.label(source);
  }
  result.narrow = whole_.narrow;
  result.is_0d_array = whole_.is_0d_array;
  return result;
}

}  // namespace tally::graph::detail
