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

}  // namespace tally::graph
