#include <tally/graph/queries.hpp>

#include <algorithm>
#include <unordered_set>

namespace tally::graph {

bool is_exchange(Node const& node) { return node.is<Merge>() || node.is<Join>(); }

bool is_given(Node const& node) {
  return node.is<Input>() || node.is<Carried>() || node.is<Final>();
}

Index bytes_of(Node const& node) { return element_count(node.shape) * size_of(node.type); }

std::vector<NodeId> reach(Graph const& graph, std::vector<NodeId> roots,
                          std::function<bool(NodeId)> const& known) {
  std::unordered_set<NodeId> seen;
  while (!roots.empty()) {
    NodeId const id = roots.back();
    roots.pop_back();
    if (id == no_node || !seen.insert(id).second || is_given(graph[id]) || known(id)) continue;
    roots.insert(roots.end(), graph[id].operands.begin(), graph[id].operands.end());
  }
  std::vector<NodeId> nodes(seen.begin(), seen.end());
  std::sort(nodes.begin(), nodes.end());
  return nodes;
}

std::vector<NodeId> live_nodes(Program const& program) {
  std::unordered_map<NodeId, Carry const*> carries;
  for (Loop const& loop : program.loops) {
    for (Carry const& carry : loop.carries) carries[carry.variable] = &carry;
  }
  std::vector<NodeId> pending;
  for_each_result(program, [&](NodeId root, Block) { pending.push_back(root); });
  std::vector<bool> live(program.graph.size());
  while (!pending.empty()) {
    NodeId const id = pending.back();
    pending.pop_back();
    if (live[id]) continue;
    live[id] = true;
    Node const& node = program.graph[id];
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    if (node.is<Carried>())
      pending.insert(pending.end(), {carries.at(id)->initial, carries.at(id)->next});
  }
  std::vector<NodeId> nodes;
  for (NodeId id = 0; id < program.graph.size(); ++id) {
    if (live[id]) nodes.push_back(id);
  }
  return nodes;
}

}  // namespace tally::graph
