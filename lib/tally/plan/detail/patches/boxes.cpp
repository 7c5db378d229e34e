#include <tally/plan/detail/patches/boxes.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

using kernels::Interval;
using ops::Operation;

/// The axis whose coordinate a node is, or `none`.
int axis_of(Graph const& graph, NodeId id) {
  if (graph[id].is_map(Operation::to_int32)) id = graph[id].operands[0];
  Node const& source = graph[graph.source_of(id)];
  if (!source.is<graph::Position>() || source.shape.size() != 1) return none;
  auto const* view = graph[id].as<graph::View>();
  if (view == nullptr) return graph[id].is<graph::Position>() ? 0 : none;
  graph::Coordinate const& own = view->coordinates[0];
  return view->coordinates.size() == 1 && own.start == 0 && own.step == 1 ? own.axis : none;
}

/// Returns whether the intervals then say all that the mask does.
bool narrow(Graph const& graph, NodeId mask, bool holds, std::vector<Interval>& intervals) {
  Node const& node = graph[mask];
  if (node.is_map(Operation::bitwise_and) && holds) {
    bool const first = narrow(graph, node.operands[0], true, intervals);
    return narrow(graph, node.operands[1], true, intervals) && first;
  }
  bool const is_equal = node.is_map(Operation::equal) && holds;
  bool const is_strict = node.is_map(Operation::less);
  if (!is_equal && !is_strict && !node.is_map(Operation::less_equal)) return false;
  bool const is_left = !graph.value_of(node.operands[0]);
  int const axis = axis_of(graph, node.operands[is_left ? 0 : 1]);
  auto const number = graph.value_of(node.operands[is_left ? 1 : 0]);
  if (axis == none || !number) return false;
  auto& [first, end] = intervals[axis];
  Index const bound = std::clamp<Index>(number->as<Index>(), -1, node.shape[axis]);
  // The coordinates from here on lie on the other side of the number.
  Index const split = is_equal ? bound : bound + (is_left != is_strict ? 1 : 0);
  if (is_equal || is_left != holds) first = static_cast<int>(std::max<Index>(first, split));
  if (is_equal || is_left == holds)
    end = static_cast<int>(std::min<Index>(end, split + (is_equal ? 1 : 0)));
  return true;
}

Index length(Interval const& interval) { return std::max(interval.end - interval.first, 0); }

}  // namespace

Bounds bounds_of(Graph const& graph, NodeId mask, bool holds) {
  Bounds bounds;
  for (Index const extent : graph[mask].shape) {
    if (extent > ops::greatest<int>() / 2) return {{}, false};
    bounds.intervals.push_back({0, static_cast<int>(extent)});
  }
  bounds.is_exact = narrow(graph, mask, holds, bounds.intervals);
  return bounds;
}

void find_interior(Sweep& sweep) {
  Patches& patches = *sweep.patches;
  auto& interior = patches.interior;
  for (int axis = 0; axis < 3; ++axis) interior[axis] = {0, static_cast<int>(sweep.extents[axis])};
  for (Patches::Box& box : patches.boxes) {
    // The interior may lie inside the box, or on one side of it.
    auto within = interior;
    for (int axis = 0; axis < 3; ++axis) {
      if (auto const& side = box.sides[axis])
        within[axis] = {std::max(within[axis].first, side->first),
                        std::min(within[axis].end, side->end)};
    }
    std::vector<std::pair<std::array<Interval, 3>, bool>> choices{{within, true}};
    for (int axis = 0; axis < 3; ++axis) {
      if (!box.sides[axis]) continue;
      choices.resize(choices.size() + 2, {interior, false});
      choices.end()[-2].first[axis].end = std::min(interior[axis].end, box.sides[axis]->first);
      choices.end()[-1].first[axis].first = std::max(interior[axis].first, box.sides[axis]->end);
    }
    auto const volume = [](auto const& choice) {
      return length(choice.first[0]) * length(choice.first[1]) * length(choice.first[2]);
    };
    auto const best = std::ranges::max(choices, {}, volume);
    if (3 * volume(best) > 2 * volume(std::pair(interior, true)))
      std::tie(interior, box.usually) = best;
  }
}

}  // namespace tally::plan::detail
