#include <tally/monitor/tiling.hpp>

#include <tally/error.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::monitor {
namespace {

std::string as_slices(graph::Box const& box) {
  std::string text;
  for (std::size_t axis = 0; axis < box.first.size(); ++axis)
    text += fmt::format("{}{}:{}", axis > 0 ? ", " : "", box.first[axis], box.end[axis]);
  return '[' + text + ']';
}

/// The boxes must not overlap.
Index covered_in(graph::Box const& region, std::vector<graph::Box> const& boxes) {
  Index cells = 0;
  for (graph::Box const& box : boxes) cells += intersect(box, region).size();
  return cells;
}

/// Cuts a region with a gap at the faces of the boxes in it, until only a gap is left.
graph::Box find_gap(graph::Box region, std::vector<graph::Box> const& boxes) {
  for (graph::Box const& box : boxes) {
    for (std::size_t axis = 0; axis < region.first.size(); ++axis) {
      for (Index const face : {box.first[axis], box.end[axis]}) {
        if (intersect(box, region).is_empty() || face <= region.first[axis] ||
            face >= region.end[axis])
          continue;
        graph::Box lower = region;
        lower.end[axis] = face;
        (covered_in(lower, boxes) < lower.size() ? region.end : region.first)[axis] = face;
      }
    }
  }
  return region;
}

}  // namespace

Shape tiled_shape(std::string const& name, std::vector<graph::Box> const& boxes,
                  ranks::Communicator const& communicator) {
  auto const refuse = [&](std::string const& reason) {
    throw InputError(printable(fmt::format(
        "the boxes of '{}', without their ghost cells, must tile a grid, but {}", name, reason)));
  };
  communicator.together([&] {
    int const rank = communicator.rank();
    for (int other = 0; other < rank; ++other) {
      if (graph::Box const both = intersect(boxes[rank], boxes[other]); !both.is_empty())
        refuse(fmt::format("ranks {} and {} both have {}", other, rank, as_slices(both)));
    }
  });
  bool const are_empty = std::ranges::all_of(boxes, &graph::Box::is_empty);
  Shape whole(boxes[0].end.size());
  for (graph::Box const& box : boxes) {
    if (are_empty || !box.is_empty())
      std::ranges::transform(whole, box.end, whole.begin(), std::ranges::max);
  }
  communicator.together([&] {
    graph::Box const grid = graph::Box::all_of(whole);
    if (covered_in(grid, boxes) < element_count(whole))
      refuse(
          fmt::format("no rank has {} of {}", as_slices(find_gap(grid, boxes)), to_string(whole)));
  });
  return whole;
}

}  // namespace tally::monitor
