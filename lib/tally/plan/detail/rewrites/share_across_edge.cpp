#include <tally/plan/detail/rewrites/rewrite.hpp>
#include <tally/plan/detail/rewrites/short_reductions.hpp>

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

/// Carries all reductions that can be, but for those `left`, and returns the variable of each.
std::unordered_map<NodeId, NodeId> share(graph::Program& program, std::set<NodeId> const& left) {
  Graph& graph = program.graph;
  std::unordered_map<NodeId, Ends> ends;
  for (graph::Loop const& loop : program.loops) {
    if (!loop.body.loops.empty()) continue;
    for (graph::Carry const& carry : loop.carries)
      ends[carry.variable] = {carry.initial, carry.next};
  }
  auto const awaited = awaited_nodes(program);
  std::unordered_map<NodeId, NodeId> variables;
  std::unordered_map<NodeId, Ends> shared;
  std::vector<NodeId> reductions;
  for (NodeId const id : live_nodes(program)) {
    Node const& node = graph[id];
    bool const reduces = node.is<graph::Reduce>();
    int const loop = program.owners[node.block];
    if (loop == graph::no_loop || !program.loops[loop].body.loops.empty() ||
        !awaited.contains(id) || left.contains(id) || !(reduces || node.is<graph::Map>()))
      continue;
    auto const found = ends_of(graph, id, ends);
    if (!found) continue;
    if (!reduces) {
      ends[id] = *found;
      continue;
    }
    reductions.push_back(id);
    shared[id] = *found;
  }
  sort_for_checkpoints(program, reductions);
  for (NodeId const id : reductions) {
    Node const& node = graph[id];
    // Negative numbers keep these apart from the deck's own variables.
    variables[id] = graph.add(graph::Carried{node.block, -1 - id}, node.type, node.shape);
    program.loops[program.owners[node.block]].carries.push_back(
        {"reduction", variables[id], shared[id].initial, shared[id].next});
  }
  if (variables.empty()) return variables;

  // The rewrite reaches only live nodes, so the new variables pose as outputs while it runs.
  auto const substitute = [&](NodeId old, NodeId rebuilt) {
    auto const found = variables.find(old);
    return found == variables.end() ? rebuilt : found->second;
  };
  for (auto const& entry : variables) program.saves.push_back({"", entry.second});
  rewrite(program, substitute);
  program.saves.resize(program.saves.size() - variables.size());
  return variables;
}

/// The short reductions, which are cheaper to compute than to carry. Checkpoints list what a loop
/// would carry if it shared those too, so one that takes the place of a variable must stay.
std::set<NodeId> leave_short_ones(graph::Program& program) {
  graph::Program shared = program;
  std::unordered_map<NodeId, NodeId> reductions;
  for (auto const& [reduction, variable] : share(shared, {})) reductions[variable] = reduction;
  drop_unused_carries(shared);

  Graph const& graph = program.graph;
  std::set<NodeId> left;
  for (std::size_t loop = 0; loop < shared.loops.size(); ++loop) {
    std::vector<graph::Carry> const& carries = shared.loops[loop].carries;
    auto const is_dropped = [&](NodeId id) {
      return graph[id].is<graph::Carried>() &&
             std::ranges::count(carries, id, &graph::Carry::variable) == 0;
    };
    int place = -1;
    for (graph::Carry const& carry : carries) {
      place += carry.is_side ? 0 : 1;
      if (!reductions.contains(carry.variable)) continue;
      NodeId const id = reductions[carry.variable];
      if (graph[id].is_scalar() || !is_short(graph, graph[id]) ||
          std::ranges::any_of(reach_within(graph, {id}, graph[id].block), is_dropped))
        continue;
      left.insert(id);
      program.loops[loop].vacancies.insert(place);
    }
  }
  return left;
}

}  // namespace

// In `x = f(x, mean(x))` the mean costs a pass of its own. Carried as a variable, it is a
// by-product of the pass that wrote x. It is done for innermost loops.
bool share_across_edge(Draft& draft) {
  graph::Program& program = draft.plan.program;
  return !share(program, leave_short_ones(program)).empty();
}

}  // namespace tally::plan::detail
