// A node belongs to the earliest block that has its operands, so what a loop does not change is
// outside it already. This decides which of those a later block reads from memory. The rest it
// computes again, which is free if that hides behind the traffic of a pass that it makes anyway.

#include <tally/plan/detail/patches/patches.hpp>
#include <tally/plan/detail/phases.hpp>

#include <algorithm>
#include <set>

namespace tally::plan::detail {
namespace {

constexpr int free_cost = 12;  ///< Work that hides behind the memory traffic of any pass.
constexpr int free_size = 64;

}  // namespace

bool hoist(Draft& draft) {
  graph::Program const& program = draft.plan.program;
  Graph const& graph = program.graph;
  std::set<NodeId> frontier;
  std::unordered_set<NodeId> whole;     // Those that a later block needs as a buffer.
  std::unordered_set<NodeId> repeated;  // And those that it broadcasts.
  auto const use = [&](NodeId id, graph::Block block, bool as_buffer = false) {
    if (graph[id].block >= block) return;
    if (as_buffer) whole.insert(id);
    NodeId const source = graph.source_of(id);
    if (element_count(graph[id].shape) >= 2 * element_count(graph[source].shape) &&
        !graph[source].is_scalar())
      repeated.insert(source);
    if (!as_buffer) id = source;
    if (!is_given(graph[id])) frontier.insert(id);
  };
  for (NodeId const id : live_nodes(program)) {
    Node const& node = graph[id];
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      use(node.operands[k], block_of_operands(node),
          is_call(node) || (node.is<graph::Gather>() && k == 0));
    }
  }
  for_each_root(program, use);

  std::vector<NodeId>& kept = draft.plan.hoisted;
  auto const is_kept = [&](NodeId id) { return std::binary_search(kept.begin(), kept.end(), id); };
  for (NodeId const id : frontier) {
    // A patch's cells compare their rows and columns once, and keep no mask from plane to plane.
    if (has_patches(draft.plan.options) && graph[id].type == Type::boolean && !whole.contains(id) &&
        follows_from_coordinates(graph, id))
      continue;
    Cone const cone = measure(graph, {&id, 1}, is_kept, {.size = free_size});
    bool const has_barrier = std::any_of(
        cone.leaves.begin(), cone.leaves.end(),
        [&](Leaf const& leaf) { return is_barrier(graph[leaf.node]) && !is_kept(leaf.node); });
    bool const reads_more = cone.loads > 1 && cone.leaf_bytes > bytes_of(graph[id]);
    // The host program will have changed an external array by then.
    bool const expires =
        program.is_stepped() &&
        std::any_of(cone.leaves.begin(), cone.leaves.end(), [&](Leaf const& leaf) {
          auto const* input = graph[leaf.node].as<graph::Input>();
          return input != nullptr && program.inputs[input->input].external != nullptr;
        });
    // Nothing is free to an interpreter, but of what small operands imply it stores only masks.
    bool const is_cheap = cone.cost <= repeat_cost || (graph[id].type != Type::boolean &&
                                                       2 * cone.leaf_bytes < bytes_of(graph[id]));
    if ((draft.plan.options.interpreted && !is_cheap) || whole.contains(id) || has_barrier ||
        expires || reads_more || cone.cost > (repeated.contains(id) ? repeat_cost : free_cost) ||
        cone.size() > free_size) {
      kept.push_back(id);
    }
  }
  return !kept.empty();
}

}  // namespace tally::plan::detail
