#include <tally/plan/detail/ranks/splits.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

Split::Part nothing_of(Shape const& shape) {
  std::vector<Index> const zeros(shape.size());
  return {zeros, {zeros, zeros}};
}

Split::Part all_of(Shape const& shape) {
  return {std::vector<Index>(shape.size()), Box::all_of(shape)};
}

/// A split whose parts start as all of `whole`, and are changed by `f(part, old)`. A rank that had
/// nothing, or is left with nothing, has the one empty part.
template <class F>
Split map_parts(Split const& old, Shape const& whole, Shape block, F const& f) {
  Split split{whole, std::move(block)};
  for (Split::Part const& given : old.parts) {
    Split::Part part = all_of(whole);
    f(part, given);
    bool const is_empty = given.box.is_empty() || part.box.is_empty();
    split.parts.push_back(is_empty ? nothing_of(whole) : std::move(part));
  }
  return split;
}

Index divide_up(Index a, Index b) { return a / b + (a % b > 0 ? 1 : 0); }

/// Restricts a part to the elements along `axis` whose places in the operand, `start + step * k`,
/// lie in `old`'s box. Those beyond an end of the operand go with that end.
void restrict_to(Split::Part& part, graph::Coordinate const& coordinate, Split::Part const& old,
                 std::size_t source, Index source_extent) {
  auto const [axis, start, step] = coordinate;
  Index const first = old.box.first[source], end = old.box.end[source];
  Index &low = part.box.first[axis], &high = part.box.end[axis];
  if (step > 0) {
    if (first > 0) low = std::max(low, divide_up(first - start, step));
    if (end < source_extent) high = std::min(high, divide_up(end - start, step));
  } else {
    if (end < source_extent) low = std::max(low, divide_up(start - end + 1, -step));
    if (first > 0) high = std::min(high, divide_up(start - first + 1, -step));
  }
  part.origin[axis] = step == 1 ? old.origin[source] - start : low;
}

Index centred_start(Index from, Index to) { return (from - to) / 2; }

}  // namespace

bool meet(Box const& a, Box const& b) {
  for (std::size_t axis = 0; axis < a.first.size(); ++axis) {
    if (std::max(a.first[axis], b.first[axis]) >= std::min(a.end[axis], b.end[axis])) return false;
  }
  return true;
}

bool divides_any(Split const& split, unsigned axes) {
  for (int axis = 0; axis < std::ssize(split.whole); ++axis) {
    if ((axes >> axis & 1) != 0 && split.divides(axis)) return true;
  }
  return false;
}

bool has_any(Split const& split) {
  return std::ranges::any_of(split.parts, [](auto const& part) { return !part.box.is_empty(); });
}

bool lies_within(Split const& split, Split const& held) {
  return std::ranges::equal(split.parts, held.parts, [](auto const& part, auto const& other) {
    return part.box.is_empty() || intersect(part.box, other.box) == part.box;
  });
}

bool are_near(Index a, Index b) {
  constexpr Index most_difference = 16;
  return std::abs(a - b) <= std::min(most_difference, std::min(a, b) / 2);
}

int first_long_axis(Shape const& shape) {
  return static_cast<int>(std::ranges::find_if(shape, [](Index n) { return n > 1; }) -
                          shape.begin());
}

std::vector<int> axes_outside(unsigned axes, std::size_t rank) {
  std::vector<int> others;
  for (int axis = 0; axis < static_cast<int>(rank); ++axis) {
    if ((axes >> axis & 1) == 0) others.push_back(axis);
  }
  return others;
}

std::vector<int> places_of(std::vector<int> const& axes, std::size_t rank) {
  std::vector<int> sources(rank, -1);
  for (int k = 0; k < std::ssize(axes); ++k) sources[axes[k]] = k;
  return sources;
}

Split fitted(Split split) {
  std::vector<Split::Part*> parts;
  for (Split::Part& part : split.parts) {
    if (part.box.is_empty())
      part = nothing_of(split.whole);
    else
      parts.push_back(&part);
  }
  for (std::size_t axis = 0; axis < split.whole.size(); ++axis) {
    Index margin = ops::greatest<Index>();
    for (auto const* part : parts)
      margin = std::min(margin, part->box.first[axis] - part->origin[axis]);
    split.block[axis] = 1;
    for (auto* const part : parts) {
      part->origin[axis] += margin;
      split.block[axis] = std::max(split.block[axis], part->box.end[axis] - part->origin[axis]);
    }
  }
  return split;
}

Split narrowed(Split split, Box const& box) {
  for (Split::Part& part : split.parts) {
    part.box = intersect(part.box, box);
    if (part.box.is_empty()) part = nothing_of(split.whole);
  }
  return split;
}

Split resized(Split const& split, Shape const& whole) {
  return fitted(map_parts(split, whole, whole, [&](Split::Part& part, Split::Part const& old) {
    for (int axis = 0; axis < std::ssize(whole); ++axis) {
      Index const extent = split.whole[axis];
      restrict_to(part, {axis, centred_start(extent, whole[axis]), 1}, old, axis, extent);
    }
  }));
}

Split on_axes(Split const& split, Shape const& whole, std::vector<int> const& sources) {
  Shape block = whole;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    if (sources[axis] >= 0) block[axis] = split.block[sources[axis]];
  }
  return map_parts(split, whole, block, [&](Split::Part& part, Split::Part const& old) {
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
      if (sources[axis] < 0) continue;
      part.origin[axis] = old.origin[sources[axis]];
      part.box.first[axis] = old.box.first[sources[axis]];
      part.box.end[axis] = old.box.end[sources[axis]];
    }
  });
}

// A divided axis must begin where one of the new axes does, and its cuts fall between that one's
// rows.
std::optional<Split> reshaped(Split const& split, Shape const& whole) {
  std::vector<Index> const old_strides = strides_of(split.whole), strides = strides_of(whole);
  std::vector<int> sources(whole.size(), -1);
  for (int old = 0; old < std::ssize(split.whole); ++old) {
    if (!split.divides(old)) continue;
    std::size_t axis = 0;
    Index const span = old_strides[old] * split.whole[old];
    while (axis < whole.size() && (whole[axis] == 1 || strides[axis] * whole[axis] != span)) ++axis;
    if (axis == whole.size() || split.whole[old] == 1) return std::nullopt;
    sources[axis] = old;
  }
  Split result = on_axes(split, whole, sources);
  bool is_exact = true;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    if (sources[axis] < 0) continue;
    auto const convert = [&](Index& rows) {
      is_exact = is_exact && rows * old_strides[sources[axis]] % strides[axis] == 0;
      rows = rows * old_strides[sources[axis]] / strides[axis];
    };
    convert(result.block[axis]);
    for (auto& [origin, box] : result.parts)
      convert(origin[axis]), convert(box.first[axis]), convert(box.end[axis]);
  }
  return is_exact ? std::optional(result) : std::nullopt;
}

Split split_of_view(graph::Node const& view, Split const& operand) {
  std::vector<graph::Coordinate> coordinates = view.as<graph::View>()->coordinates;
  for (auto extent = operand.whole.begin(); auto& [axis, start, step] : coordinates) {
    if (axis < 0)
      start = std::clamp<Index>(start, 0, *extent - 1);
    else if (step == 1 && are_near(*extent, view.shape[axis]))
      start = centred_start(*extent, view.shape[axis]);
    ++extent;
  }
  return preimage_of(view.shape, coordinates, operand);
}

Split preimage_of(Shape const& shape, std::vector<graph::Coordinate> const& coordinates,
                  Split const& operand) {
  std::vector<int> divided;
  for (int source = 0; source < std::ssize(coordinates); ++source) {
    if (operand.divides(source)) divided.push_back(source);
  }
  return fitted(map_parts(operand, shape, shape, [&](Split::Part& part, Split::Part const& old) {
    for (int const source : divided) {
      graph::Coordinate const& own = coordinates[source];
      if (own.axis >= 0)
        restrict_to(part, own, old, source, operand.whole[source]);
      else if (own.start < old.box.first[source] || own.start >= old.box.end[source])
        part.box.end[0] = 0;
    }
  }));
}

Image image_of(graph::Node const& view, Split const& split, Shape const& operand,
               unsigned may_widen) {
  std::vector<graph::Coordinate> const& given = view.as<graph::View>()->coordinates;
  Image image{.coordinates = given};
  Shape block = operand;
  std::vector<std::size_t> cut;
  for (std::size_t source = 0; source < operand.size(); ++source) {
    auto const [axis, start, step] = given[source];
    Index const length = axis < 0 ? 1 : std::abs(step) * (split.block[axis] - 1) + 1;
    bool const is_same_everywhere = axis < 0 || !split.divides(axis);
    if (is_same_everywhere && (may_widen >> source & 1) != 0 && 2 * length >= operand[source])
      continue;
    cut.push_back(source);
    block[source] = length;
    image.coordinates[source].start = step < 0 ? length - 1 : 0;
  }
  image.split = map_parts(split, operand, block, [&](Split::Part& part, Split::Part const& own) {
    for (std::size_t const source : cut) {
      auto const [axis, start, step] = given[source];
      Index const a = axis < 0 ? start : start + step * own.box.first[axis];
      Index const b = axis < 0 ? start : start + step * (own.box.end[axis] - 1);
      part.origin[source] =
          axis < 0 ? start : start + step * own.origin[axis] - image.coordinates[source].start;
      part.box.first[source] = std::max<Index>(std::min(a, b), 0);
      part.box.end[source] = std::min(std::max(a, b) + 1, operand[source]);
    }
  });
  return image;
}

}  // namespace tally::plan::detail
