// Decides which intermediates of a block are stored. The rest are recomputed wherever they are
// used. One walk up the graph counts the reductions that each node waits for; one walk down finds
// how often and how late it is used. A node is stored if a kernel must finish it, or if that is
// cheaper.

#include <tally/plan/detail/passes/make_passes.hpp>

#include <algorithm>
#include <limits>

namespace tally::plan::detail {
namespace {

constexpr int recompute_cost = 24;  ///< About what storing an element and loading it again costs.

struct Facts {
  int level = 0;  ///< Barriers on the longest path to the node.
  int first_use = std::numeric_limits<int>::max(), last_use = 0;  ///< Levels.
  int views = 0;            ///< Times that views repeat each element; two stands for more.
  int size = 0, loads = 0;  ///< Upper bounds for its cone.
  bool by_index = false, reshaped = false, stored = false;
  bool called = false;  ///< Whether a library reads it, which cannot pick a row of a history.
  bool is_rare = true;  ///< Whether only rare bins read it, for which nothing is worth storing.
  std::optional<NodeId> guard;
  std::optional<NodeId> condition;  ///< Likewise, but one that a pass of the block must compute.
};

class Analysis {
 public:
  Analysis(graph::Program const& program, Places& places)
      : program_(program), graph_(program.graph), places_(places) {}

  Stored run(std::span<Sink const> sinks) {
    std::vector<NodeId> nodes =
        reach(graph_, roots_of(sinks), [&](NodeId id) { return places_.is_earlier(id); });
    std::erase_if(nodes, [&](NodeId id) { return is_given(graph_[id]) || places_.is_earlier(id); });

    for (NodeId const id : nodes) look_down(id);
    for (Sink const& sink : sinks) {
      use(sink.value, facts_[sink.value].level, sink.guard);
      for (NodeId const id : {sink.guard, sink.to.row}) {
        if (id != no_node) use(id, 0, no_node);
      }
    }
    std::for_each(nodes.rbegin(), nodes.rend(), [&](NodeId id) { pass_down(id); });
    for (Sink const& sink : sinks) {
      if (std::binary_search(nodes.begin(), nodes.end(), sink.value)) adopt_home(sink);
    }

    Stored stored;
    find_readers(nodes, stored);
    for (NodeId const id : stored.readers.empty() ? nodes : in_order(nodes, stored)) {
      Facts& facts = facts_[id];
      facts.stored = facts.stored || is_barrier(graph_[id]) || is_worth_storing(id);
      if (!facts.stored) continue;
      facts.size = facts.loads = 1;
      stored.nodes.push_back(id);
      stored.guards[id] = guard_of(id);
    }
    if (stored.readers.empty()) put_moves_first(stored);
    // Any item may have one of these in its guard, wherever the graph has it.
    std::stable_partition(stored.nodes.begin(), stored.nodes.end(),
                          [&](NodeId id) { return facts_[id].by_index; });
    return stored;
  }

 private:
  /// What is sent between ranks then travels while the other passes run.
  void put_moves_first(Stored& stored) const {
    std::vector<NodeId> moves = stored.nodes;
    std::erase_if(moves, [&](NodeId id) { return !graph_[id].is<graph::Move>(); });
    std::vector<NodeId> const first =
        reach(graph_, std::move(moves), [&](NodeId id) { return places_.is_earlier(id); });
    std::stable_partition(stored.nodes.begin(), stored.nodes.end(),
                          [&](NodeId id) { return std::ranges::binary_search(first, id); });
  }

  /// A part of an array cannot be read again once the array has changed, so it is stored.
  void find_readers(std::span<NodeId const> nodes, Stored& stored) {
    std::unordered_map<NodeId, NodeId> successors;
    for (NodeId const id : nodes) {
      if (!graph_[id].is<graph::Scatter>()) continue;
      successors[graph_[id].operands[0]] = id;
      stored.readers[id];
    }
    for (NodeId const id : nodes) {
      for (NodeId const operand : graph_[id].operands) {
        auto const next = successors.find(operand);
        if (next == successors.end() || next->second == id) continue;
        stored.readers[next->second].push_back(id);
        facts_[id].stored = true;
      }
    }
  }

  /// The graph's order, except that each Scatter waits for its readers.
  std::vector<NodeId> in_order(std::vector<NodeId> const& nodes, Stored const& stored) const {
    std::unordered_map<NodeId, std::vector<NodeId>> followers;
    std::unordered_map<NodeId, int> waits;
    std::set<NodeId> ready;
    for (NodeId const id : nodes) {
      std::vector<NodeId> before = graph_[id].operands;
      if (auto const own = stored.readers.find(id); own != stored.readers.end())
        before.insert(before.end(), own->second.begin(), own->second.end());
      for (NodeId const other : before) {
        if (std::ranges::binary_search(nodes, other)) followers[other].push_back(id), ++waits[id];
      }
      if (waits[id] == 0) ready.insert(id);
    }
    std::vector<NodeId> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (NodeId const id : followers[order.back()]) {
        if (--waits[id] == 0) ready.insert(id);
      }
    }
    return order;
  }

  /// Of a Scatter, if it has one that a kernel can test before it starts.
  NodeId early_guard(Node const& scatter) const {
    NodeId const guard = scatter.operands[3];
    return !graph_.value_of(guard) && is_known_at_start(graph_, places_, guard) ? guard : no_node;
  }

  void look_down(NodeId id) {
    Node const& node = graph_[id];
    Facts facts;
    facts.by_index =
        node.is<graph::Constant>() || node.is<graph::Counter>() || node.is<graph::Map>();
    for (NodeId const operand : node.operands) {
      facts.level = std::max(facts.level, facts_[operand].level + (is_barrier(node) ? 1 : 0));
      facts.by_index = facts.by_index && facts_[operand].by_index;
    }
    facts_[id] = facts;
  }

  /// Bins cost enough to test a condition for, if that is known by the time that they can start.
  NodeId guard_of(NodeId id) {
    if (graph_[id].is<graph::Scatter>()) return early_guard(graph_[id]);
    Facts const& facts = facts_[id];
    NodeId const guard = facts.by_index ? no_node : facts.guard.value_or(no_node);
    NodeId const condition = facts.condition.value_or(no_node);
    bool const waits = guard == no_node && condition != no_node && graph_[id].is<graph::Bins>() &&
                       condition < id && facts_[condition].level < facts.level;
    return waits ? condition : guard;
  }

  void use(NodeId id, int level, NodeId guard, NodeId condition = no_node, bool is_rare = false) {
    Facts& facts = facts_[id];
    facts.first_use = std::min(facts.first_use, level);
    if (!is_rare) facts.last_use = std::max(facts.last_use, level);
    facts.is_rare = facts.is_rare && is_rare;
    facts.guard = facts.guard.value_or(guard) == guard ? guard : no_node;
    facts.condition = facts.condition.value_or(condition) == condition ? condition : no_node;
  }

  void pass_down(NodeId id) {
    Node const& node = graph_[id];
    Facts const facts = facts_[id];
    if (node.is<graph::Scatter>()) {
      NodeId const own = facts_[node.operands[3]].by_index ? early_guard(node) : no_node;
      for (int k = 0; k < 4; ++k) use(node.operands[k], facts.level - 1, k % 3 > 0 ? own : no_node);
      return;
    }
    NodeId const guard = facts.guard.value_or(no_node);
    bool const is_branch =
        guard == no_node && node.is_map(ops::Operation::where) && facts_[node.operands[0]].by_index;
    auto const* bins = node.as<graph::Bins>();
    bool const is_rare = bins != nullptr ? bins->is_rare : facts.is_rare;
    bool const is_choice =
        node.is_map(ops::Operation::where) && graph_[node.operands[0]].is_scalar();
    // Other ranks need what goes into an exchange, whatever this one makes of it.
    NodeId const condition = is_exchange(node) ? no_node : facts.condition.value_or(no_node);
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      use(node.operands[k], is_barrier(node) ? facts.level - 1 : facts.first_use,
          is_branch && k == 1 ? node.operands[0] : guard,
          is_choice && k == 1 ? node.operands[0] : condition, is_rare);
      if (is_call(node) || (node.is<graph::Gather>() && k == 0))
        facts_[node.operands[k]].stored = true;
      if (is_call(node)) facts_[node.operands[k]].called = true;
    }
    if (!node.rearranges()) return;
    Node const& source = graph_[node.operands[0]];
    Facts& below = facts_[node.operands[0]];
    below.last_use = std::max(below.last_use, facts.last_use);
    below.views +=
        std::max(facts.views, element_count(node.shape) >= 2 * element_count(source.shape) ? 2 : 1);
    below.views = std::min(below.views, 2);
    below.reshaped = below.reshaped || node.is<graph::Reshape>();
  }

  /// Lets a node live where a sink wants it, which saves a copy.
  void adopt_home(Sink const& sink) {
    Node const& node = graph_[sink.value];
    Facts& facts = facts_[sink.value];
    if (!sink.is_home || node.is_scalar() || places_.has_home(sink.value) ||
        facts.guard != sink.guard)
      return;
    // A call cannot tell that its loop has stopped, and would overwrite the last result.
    if (is_call(node) && program_.owners[node.block] != graph::no_loop) return;
    bool const fits = sink.to.row != no_node        ? node.is<graph::Bins>() && !facts.called
                      : sink.to.turn != Turn::fixed ? !is_barrier(node)
                                                    : true;
    if (!fits || is_summed_in_place(node)) return;
    places_.set_home(sink.value, sink.to);
    facts.stored = true;
  }

  bool is_worth_storing(NodeId id) {
    Node const& node = graph_[id];
    Facts& facts = facts_[id];
    facts.size = 1;
    for (NodeId const operand : node.operands) {
      bool const is_leaf = facts_[operand].size == 0;
      facts.size += is_leaf ? 1 : facts_[operand].size;
      facts.loads += graph_[operand].is_scalar() ? 0 : is_leaf ? 1 : facts_[operand].loads;
    }
    bool const computes = !node.is_scalar() && !node.rearranges();
    bool const reused = computes && facts.last_use > facts.first_use;
    bool const repeated = computes && facts.views > 1;
    if (!reused && !repeated && !facts.reshaped && facts.size <= most_cone_nodes &&
        facts.loads <= most_cone_loads)
      return false;

    Cone const cone = measure(graph_, {&id, 1}, [&](NodeId other) {
      return facts_[other].stored || places_.is_earlier(other);
    });
    facts.size = cone.size();
    facts.loads = cone.loads;
    bool const finishes_reduction =
        std::any_of(cone.leaves.begin(), cone.leaves.end(), [&](Leaf const& leaf) {
          return !graph_[leaf.node].is_scalar() && graph_[leaf.node].is<graph::Reduce>() &&
                 !places_.is_earlier(leaf.node) &&
                 element_count(graph_[leaf.node].shape) == element_count(node.shape);
        });
    // A kernel can follow an index through a reshape only to arrays that are contiguous.
    return (facts.reshaped && cone.has_view) || cone.size() > most_cone_nodes ||
           cone.loads > most_cone_loads ||
           (reused && (cone.cost > recompute_cost || cone.leaf_bytes > 3 * bytes_of(node))) ||
           (repeated && (cone.cost > repeat_cost || cone.loads > 2 || finishes_reduction ||
                         is_copy(graph_, node)));
  }

  graph::Program const& program_;
  Graph const& graph_;
  Places& places_;
  std::unordered_map<NodeId, Facts> facts_;
};

}  // namespace

bool is_known_at_start(Graph const& graph, Places const& places, NodeId guard) {
  auto const is_in_memory = [&](NodeId id) { return is_given(graph[id]) || places.is_earlier(id); };
  std::vector<NodeId> const nodes = reach(graph, {guard}, is_in_memory);
  // A large formula would be stored, and only one of the index alone comes before its users.
  bool const may_load = std::ssize(nodes) <= most_cone_nodes;
  return std::all_of(nodes.begin(), nodes.end(), [&](NodeId id) {
    Node const& node = graph[id];
    return is_in_memory(id)
               ? may_load
               : node.is<graph::Constant>() || node.is<graph::Counter>() || node.is<graph::Map>();
  });
}

Stored choose_stored(graph::Program const& program, std::span<Sink const> sinks, Places& places) {
  return Analysis(program, places).run(sinks);
}

}  // namespace tally::plan::detail
