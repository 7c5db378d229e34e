#include <tally/graph/split.hpp>

#include <algorithm>

namespace tally::graph {

Shape Box::shape() const {
  Shape extents(first.size());
  for (std::size_t axis = 0; axis < first.size(); ++axis)
    extents[axis] = std::max<Index>(end[axis] - first[axis], 0);
  return extents;
}

Index Box::size() const { return element_count(shape()); }

Box intersect(Box a, Box const& b) {
  for (std::size_t axis = 0; axis < a.first.size(); ++axis) {
    a.first[axis] = std::max(a.first[axis], b.first[axis]);
    a.end[axis] = std::min(a.end[axis], b.end[axis]);
  }
  return a;
}

Box enclose(Box a, Box const& b) {
  if (a.is_empty() || b.is_empty()) return a.is_empty() ? b : a;
  for (std::size_t axis = 0; axis < a.first.size(); ++axis) {
    a.first[axis] = std::min(a.first[axis], b.first[axis]);
    a.end[axis] = std::max(a.end[axis], b.end[axis]);
  }
  return a;
}

Split Split::of_boxes(Shape whole, std::vector<Box> boxes) {
  Shape const nothing(whole.size());
  Split split{std::move(whole), Shape(nothing.size(), 1)};
  for (Box& box : boxes) {
    if (box.is_empty()) box = Box::all_of(nothing);
    std::ranges::transform(split.block, box.shape(), split.block.begin(), std::ranges::max);
    split.parts.push_back({box.first, box});
  }
  std::ranges::transform(split.block, split.whole, split.block.begin(), std::ranges::min);
  return split;
}

Split Split::evenly(Shape const& whole, int axis, int ranks) {
  Index const each = (whole[axis] + ranks - 1) / ranks;
  std::vector boxes(ranks, Box::all_of(whole));
  for (int rank = 0; rank < ranks; ++rank) {
    boxes[rank].first[axis] = rank * each;
    boxes[rank].end[axis] = std::min((rank + 1) * each, whole[axis]);
  }
  return of_boxes(whole, std::move(boxes));
}

Split Split::everywhere(Shape const& whole, int ranks) {
  return of_boxes(whole, std::vector(ranks, Box::all_of(whole)));
}

bool Split::divides(int axis) const {
  return block[axis] != whole[axis] || std::ranges::any_of(parts, [&](Part const& part) {
           return !part.box.is_empty() && (part.origin[axis] != 0 || part.box.first[axis] != 0 ||
                                           part.box.end[axis] != whole[axis]);
         });
}

bool Split::is_repeated() const { return std::ranges::count(parts, parts[0]) == ranks(); }

io::Rows Split::rows(int rank) const {
  return {parts[rank].box.first[0], parts[rank].box.shape()[0]};
}

Index Split::offset_of(int rank, std::vector<Index> const& coordinates) const {
  Index offset = 0;
  for (std::size_t axis = 0; axis < block.size(); ++axis)
    offset = offset * block[axis] + coordinates[axis] - parts[rank].origin[axis];
  return offset;
}

void Split::for_each_run(int rank, Index first, Index end,
                         std::function<void(Index, Index, Index)> const& f) const {
  Part const& part = parts[rank];
  if (part.box.is_empty()) return;
  int last = static_cast<int>(whole.size()) - 1;  // A run spans the axes after this one.
  while (last > 0 && !divides(last)) --last;
  std::vector<Index> const strides = strides_of(whole), own = strides_of(block);
  auto const walk = [&](auto const& again, int axis, Index in_whole, Index in_block) -> void {
    Index const stride = strides[axis];
    in_block -= part.origin[axis] * own[axis];
    if (axis == last) {
      Index const from = std::max(in_whole + part.box.first[axis] * stride, first);
      Index const to = std::min(in_whole + part.box.end[axis] * stride, end);
      if (from < to) f(from, in_block + from - in_whole, to - from);
      return;
    }
    for (Index k = std::max(part.box.first[axis], (first - in_whole) / stride);
         k < part.box.end[axis] && in_whole + k * stride < end; ++k)
      again(again, axis + 1, in_whole + k * stride, in_block + k * own[axis]);
  };
  walk(walk, 0, 0, 0);
}

}  // namespace tally::graph
