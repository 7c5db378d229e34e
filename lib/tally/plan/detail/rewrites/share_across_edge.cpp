#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

/// A function of the carried variables, at a loop's start and after an iteration.
struct Ends {
  NodeId initial, next;
};

/// The nodes that the next value of some carried array waits for.
std::unordered_set<NodeId> awaited_nodes(graph::Program const& program) {
  std::vector<NodeId> arrays;
  for (graph::Loop const& loop : program.loops) {
    for (graph::Carry const& carry : loop.carries) {
      if (!program.graph[carry.next].is_scalar()) arrays.push_back(carry.next);
    }
  }
  auto const nodes = reach(program.graph, arrays, [](NodeId) { return false; });
  return {nodes.begin(), nodes.end()};
}

std::optional<Ends> ends_of(Graph& graph, NodeId id, std::unordered_map<NodeId, Ends> const& ends) {
  std::vector<NodeId> initial;
  std::vector<NodeId> next;
  for (NodeId const operand : graph[id].operands) {
    auto const found = ends.find(operand);
    if (found == ends.end() && graph[operand].block == graph[id].block) return std::nullopt;
    initial.push_back(found == ends.end() ? operand : found->second.initial);
    next.push_back(found == ends.end() ? operand : found->second.next);
  }
  return Ends{graph.with_operands(id, initial), graph.with_operands(id, next)};
}

}  // namespace

// In `x = f(x, mean(x))` the mean costs a pass of its own. Carried as a variable, it is a
// by-product of the pass that wrote x. It is done for innermost loops.
bool share_across_edge(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Graph& graph = program.graph;
  std::unordered_map<NodeId, Ends> ends;
  for (graph::Loop const& loop : program.loops) {
    if (!loop.body.loops.empty()) continue;
    for (graph::Carry const& carry : loop.carries)
      ends[carry.variable] = {carry.initial, carry.next};
  }
  auto const awaited = awaited_nodes(program);
  std::unordered_map<NodeId, NodeId> variables;
  for (NodeId const id : live_nodes(program)) {
    Node const& node = graph[id];
    bool const reduces = node.is<graph::Reduce>();
    int const loop = program.owners[node.block];
    if (loop == graph::no_loop || !program.loops[loop].body.loops.empty() ||
        !awaited.contains(id) || !(reduces || node.is<graph::Map>()))
      continue;
    auto const found = ends_of(graph, id, ends);
    if (!found) continue;
    if (!reduces) {
      ends[id] = *found;
      continue;
    }
    // Negative numbers keep these apart from the deck's own variables.
    variables[id] = graph.add(graph::Carried{node.block, -1 - id}, node.type, node.shape);
    program.loops[loop].carries.push_back(
        {"reduction", variables[id], found->initial, found->next});
  }
  if (variables.empty()) return false;

  // The rewrite reaches only live nodes, so the new variables pose as outputs while it runs.
  auto const substitute = [&](NodeId old, NodeId rebuilt) {
    auto const found = variables.find(old);
    return found == variables.end() ? rebuilt : found->second;
  };
  for (auto const& entry : variables) program.saves.push_back({"", entry.second});
  rewrite(program, substitute);
  program.saves.resize(program.saves.size() - variables.size());
  return true;
}

}  // namespace tally::plan::detail
