#include <tally/graph/program.hpp>

#include <tally/deck/source.hpp>
#include <tally/graph/queries.hpp>

#include <algorithm>
#include <unordered_set>

namespace tally::graph {

Index Program::most_iterations(int loop) const {
  if (loop == no_loop) return 1;
  Index const count = loops[loop].count, times = most_iterations(loops[loop].parent);
  return times > 0 && count > endless / times ? endless : count * times;
}

Loop& Program::open_loop(Loop loop) {
  int const index = static_cast<int>(loops.size());
  loop.parent = owners.back();
  body_of(loop.parent).loops.push_back(index);
  owners.push_back(index);
  loop.body = {last_block(), last_block()};
  loop.counter = graph.add(Counter{last_block(), loop.count}, Type::int64, {});
  return loops.emplace_back(std::move(loop));
}

void Program::close_loop() {
  int const parent = loops[owners.back()].parent;
  owners.push_back(parent);
  body_of(parent).last = last_block();
}

std::string Program::diagnostic(int line, std::string_view message,
                                std::string_view severity) const {
  std::size_t start = 0;
  for (int k = 1; k < line; ++k) start = text.find('\n', start) + 1;
  std::size_t const first = std::min(text.find_first_not_of(" \t", start), text.size());
  return deck::Source{path.string(), text}.diagnostic(
      {std::max(line, 1), static_cast<int>(first - start) + 1, static_cast<int>(first)}, message,
      severity);
}

bool is_exchange(Node const& node) { return node.is<Merge>() || node.is<Move>(); }

bool is_given(Node const& node) {
  return node.is<Input>() || node.is<Carried>() || node.is<Final>();
}

bool is_updated_in_place(Program const& program, NodeId id) {
  Node const& node = program.graph[id];
  if (!node.is<Carried>()) return node.is<Scatter>();
  return std::ranges::any_of(
      program.loops[program.owners[node.block]].carries, [&](Carry const& carry) {
        auto const* const variable = program.graph[carry.variable].as<Carried>();
        return *variable == *node.as<Carried>() && program.graph[carry.next].is<Scatter>();
      });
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

std::vector<NodeId> reach_within(Graph const& graph, std::vector<NodeId> roots, Block block) {
  auto const is_outside = [&](NodeId id) { return graph[id].block != block; };
  std::vector<NodeId> nodes = reach(graph, std::move(roots), is_outside);
  std::erase_if(nodes, is_outside);
  return nodes;
}

std::vector<NodeId> live_nodes(Program const& program) {
  std::unordered_map<NodeId, Carry const*> carries;
  for (Loop const& loop : program.loops) {
    for (Carry const& carry : loop.carries) carries[carry.variable] = &carry;
  }
  std::vector<NodeId> pending;
  for_each_result(program, [&](NodeId root, Block) { pending.push_back(root); });
  for (Loop const& loop : program.loops) {
    if (!program.is_settled) break;
    for (Carry const& carry : loop.carries) {
      if (carry.halo_of < 0) pending.push_back(carry.variable);
    }
    for (FinalValue const& final : loop.finals) pending.push_back(final.value);
  }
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
