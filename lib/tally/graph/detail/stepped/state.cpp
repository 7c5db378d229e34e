// A restarted simulation cannot give its first arrays again, so what the deck made of them must be
// in a checkpoint. Which values a plan stores depends on the engine and the ranks, and its carries
// do not. So each such value becomes a carry that never changes, which costs a step nothing.

#include <tally/graph/detail/stepped/stepped.hpp>

#include <tally/error.hpp>
#include <tally/graph/queries.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

class Holder {
 public:
  explicit Holder(Program& program)
      : program_(program),
        graph_(program.graph),
        loop_(program.loops[program.top.loops.back()]),
        nodes_(live_nodes(program)) {
    // No result reads the nodes of a part yet.
    std::erase_if(program.parts,
                  [&](auto& own) { return !std::ranges::binary_search(nodes_, own.first); });
    std::vector<NodeId> roots = nodes_;
    for (auto const& [where, part] : program.parts)
      roots.insert(roots.end(), {part.indices, part.values});
    nodes_ = reach(graph_, roots, [](NodeId) { return false; });
  }

  void run() {
    find_loaded();
    for (Output& save : program_.saves) save.is_state = loaded_.contains(save.value);
    if (loaded_.empty()) return;
    for (NodeId const id : nodes_) renew(id);
    renew_parts();
    for_each_root(program_, [&](NodeId& root, Block block) { root = seen_from(block, root); });
    loop_.carries.insert(loop_.carries.end(), held_.begin(), held_.end());
  }

 private:
  bool is_early(NodeId id) const { return graph_[id].block < loop_.body.first; }

  void find_loaded() {
    for (NodeId const id : nodes_) {
      if (!is_early(id)) continue;
      Node const& node = graph_[id];
      Feed const* const feed =
          node.is<Input>() ? &program_.inputs[node.as<Input>()->input] : nullptr;
      bool const is_external = feed != nullptr && feed->external;
      if (is_external && feed->external->is_time) {
        throw DeckError(program_.diagnostic(node.line,
                                            "the time has no value before the first step: use it "
                                            "only in the loop over steps(), or after it"));
      }
      // The arrays may decide what an earlier loop leaves through its carries, or its length.
      if (is_external || (node.is<Final>() && !loaded_.empty()) ||
          std::ranges::any_of(node.operands, [&](NodeId other) { return loaded_.contains(other); }))
        loaded_.insert(id);
    }
  }

  void renew(NodeId id) {
    if (is_early(id)) return;
    Node const& node = graph_[id];
    std::vector<NodeId> operands = node.operands;
    for (NodeId& operand : operands) operand = seen_from(block_of_operands(node), operand);
    renewed_[id] = graph_.with_operands(id, std::move(operands));
  }

  void renew_parts() {
    std::map<NodeId, Part> parts;
    for (auto const& [where, part] : program_.parts) {
      Block const block = graph_[where].block;
      parts[seen_from(block, where)] = {seen_from(block, part.indices),
                                        seen_from(block, part.values)};
    }
    program_.parts = std::move(parts);
  }

  /// The node that stands for one of the old graph in a block.
  NodeId seen_from(Block block, NodeId id) {
    if (!is_early(id)) return renewed_.contains(id) ? renewed_[id] : id;
    // An array itself is not a value of the past.
    if (block < loop_.body.first || !loaded_.contains(id) ||
        graph_[graph_.source_of(id)].is<Input>())
      return id;
    Node const& node = graph_[id];
    if (node.rearranges()) return graph_.with_operands(id, {seen_from(block, node.operands[0])});
    NodeId const variable = variable_for(id);
    return loop_.body.holds(block)
               ? variable
               : graph_.add(Final{loop_.body.last + 1}, node.type, node.shape, {variable});
  }

  NodeId variable_for(NodeId id) {
    auto const [entry, is_new] = variables_.try_emplace(id);
    if (!is_new) return entry->second;
    Node const& node = graph_[id];
    Carried const kind{loop_.body.first, static_cast<int>(loop_.carries.size() + held_.size())};
    graph_.set_line(node.line);
    entry->second = graph_.add(kind, node.type, node.shape);
    held_.push_back({"loaded", entry->second, id, entry->second});
    return entry->second;
  }

  Program& program_;
  Graph& graph_;
  Loop& loop_;
  std::vector<NodeId> nodes_;
  std::set<NodeId> loaded_;  ///< The nodes before the loop that depend on the host's arrays.
  std::map<NodeId, NodeId> renewed_, variables_;
  std::vector<Carry> held_;
};

/// A value that outlives a step.
struct Lasting {
  Shape shape;
  int line;
};

std::vector<Lasting> lasting_values(Program const& program) {
  Graph const& graph = program.graph;
  Loop const& loop = program.loops[program.top.loops.back()];
  std::vector<NodeId> const live = live_nodes(program);
  std::vector<Lasting> values;
  for (Carry const& carry : loop.carries) {
    if (!std::ranges::binary_search(live, carry.variable)) continue;
    values.push_back({graph[carry.variable].shape,
                      graph[carry.next == carry.variable ? carry.initial : carry.next].line});
  }
  for (NodeId const id : live) {
    if (graph[id].is<Final>() && graph[id].block > loop.body.last)
      values.push_back({graph[id].shape, graph[graph[id].operands[0]].line});
  }
  for (Output const& save : program.saves) {
    if (save.is_state) values.push_back({graph[save.value].shape, save.line});
  }
  return values;
}

}  // namespace

void hold_loaded_values(Program& program) { Holder(program).run(); }

std::optional<Externals> with_more_room(Program const& program, Externals externals) {
  bool varies = false;
  for (Feed const& feed : program.inputs) {
    if (!feed.external || !feed.external->varying) continue;
    auto const& [axis, ends] = *feed.external->varying;
    Shape room = feed.description().shape;
    room[axis] *= 2;
    externals[feed.label] = std::make_shared<External const>(
        varying_external(feed.storage(), room, axis, ends->ends_of, 1));
    varies = true;
  }
  return varies ? std::optional(std::move(externals)) : std::nullopt;
}

void require_same_state(Program const& program, Program const& roomier) {
  std::vector<Lasting> const values = lasting_values(program);
  std::vector<Lasting> const others = lasting_values(roomier);
  auto const other =
      std::ranges::mismatch(values, others, {}, &Lasting::shape, &Lasting::shape).in1;
  if (other == values.end()) return;
  throw DeckError(program.diagnostic(
      other->line,
      "this has a varying length, and is kept beyond its step, whose rows are not the next one's: "
      "keep a reduction of it, or compute it again where it is used"));
}

}  // namespace tally::graph::detail
