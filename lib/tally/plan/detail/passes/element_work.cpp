#include <tally/plan/detail/passes/element_work.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// Whether a view only adds or drops axes of extent one.
bool keeps_order(Graph const& graph, Node const& view) {
  Shape const& source = graph[view.operands[0]].shape;
  if (squeeze(source) != squeeze(view.shape)) return false;
  int last = -1;
  auto extent = source.begin();
  for (auto const& [axis, start, step] : view.as<graph::View>()->coordinates) {
    if (start != 0 || (*extent++ != 1 && (axis <= last || step != 1))) return false;
    last = std::max(last, axis);
  }
  return true;
}

std::uint64_t mix(std::uint64_t chain, NodeId id) {
  chain = (chain ^ (static_cast<std::uint64_t>(id) + 1)) * 0x9e3779b97f4a7c15U;
  return (chain ^ chain >> 29) * 0xbf58476d1ce4e5b9U;
}

int cost_of(Node const& node) {
  if (node.is_scalar()) return 0;
  if (auto const* map = node.as<graph::Map>()) return ops::signature(map->operation).cost;
  if (auto const* random = node.as<graph::Random>()) return random_cost(random->normal);
  return node.is<graph::Gather>() ? 12 : 0;
}

}  // namespace

bool is_call(Node const& node) {
  return node.is<graph::Product>() || node.is<graph::Scan>() || node.is<graph::Library>() ||
         is_exchange(node);
}

bool is_strided(Node const& node) {
  if (auto const* random = node.as<graph::Random>())
    return random->split && strides_of(random->split->whole) != strides_of(node.shape);
  return node.is<graph::Input>() && node.as<graph::Input>()->strided;
}

bool is_barrier(Node const& node) {
  return node.is<graph::Reduce>() || node.is<graph::Bins>() || node.is<graph::Scatter>() ||
         is_call(node);
}

bool is_copy(Graph const& graph, Node const& node) {
  return node.is_map(ops::cast_to(node.type)) && graph[node.operands[0]].type == node.type;
}

bool follows_from_coordinates(Graph const& graph, NodeId id) {
  constexpr int most_nodes = 64, most_cost = 40;
  Cone const cone =
      measure(graph, {&id, 1},
              [&](NodeId other) {
                return graph[other].is<graph::Random>() || graph[other].is<graph::Counter>();
              },
              {.size = most_nodes});
  return cone.leaves.empty() && cone.size() <= most_nodes && cone.cost <= most_cost;
}

Shape distinct_shape(Node const& node) {
  auto const* view = node.as<graph::View>();
  if (view == nullptr) return node.shape;
  Shape shape(node.shape.size(), 1);
  for (graph::Coordinate const& coordinate : view->coordinates) {
    if (coordinate.axis >= 0) shape[coordinate.axis] = node.shape[coordinate.axis];
  }
  return shape;
}

std::vector<Index> strides_in_memory(graph::Program const& program, Node const& node) {
  auto const* const input = node.as<graph::Input>();
  return input != nullptr && input->strided ? program.inputs[input->input].external->strides
                                            : strides_of(node.shape);
}

Cone measure(Graph const& graph, std::span<NodeId const> roots,
             std::function<bool(NodeId)> const& stored, ConeLimits const& limits) {
  Cone cone;
  std::vector<std::pair<NodeId, std::uint64_t>> pending;
  for (NodeId const root : roots) pending.emplace_back(root, 0);
  while (!pending.empty() && cone.size() <= limits.size) {
    auto [id, chain] = pending.back();
    pending.pop_back();
    Node const& node = graph[id];
    if (node.is_scalar()) chain = 0;
    std::uint64_t const sighting = mix(chain, id);
    if (limits.known != nullptr && limits.known->contains(sighting)) continue;
    if (!cone.sightings.insert(sighting).second) continue;

    if (is_barrier(node) || is_given(node) || stored(id)) {
      cone.leaves.push_back({id, chain == 0});
      cone.loads += node.is_scalar() ? 0 : 1;
      cone.leaf_bytes += bytes_of(node);
      cone.has_view = cone.has_view || (is_given(node) && is_strided(node));
      continue;
    }
    cone.cost += cost_of(node);
    if (cost_of(node) > 0) cone.lines.push_back(node.line);
    bool const is_view = node.is<graph::View>();
    if (is_view) cone.views.push_back(id);
    cone.has_view =
        cone.has_view || is_strided(node) || (is_view && !graph[node.operands[0]].is_scalar());
    bool moves = node.is<graph::Reshape>() || node.is<graph::Gather>() ||
                 (is_view && !keeps_order(graph, node));
    for (NodeId const operand : node.operands) {
      pending.emplace_back(operand, moves ? sighting : chain);
      if (!node.is_scalar() && graph[operand].is_scalar() && graph[operand].is<graph::Map>() &&
          (limits.known == nullptr || !limits.known->contains(mix(0, operand)))) {
        ++cone.scalars;
      }
      moves = false;
    }
  }
  return cone;
}

}  // namespace tally::plan::detail
