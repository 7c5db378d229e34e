// A probe `x[17]`, or the mean of an edge, is a pass of its own that waits for the whole variable
// to be in memory. That keeps iterations from fusing, and a loop from residing. As a reduction of
// the whole variable under a mask, it is a by-product of the pass that updates that.

#include <tally/plan/detail/rewrites/rewrite.hpp>
#include <tally/plan/detail/rewrites/short_reductions.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr int most_absorbed = 6;  ///< In a loop. Each costs every element a few instructions.

/// An array's elements in a box, and the same formula for all the elements of a variable.
struct Window {
  Shape starts, extents;
  NodeId whole;
};

/// Finds the slices of one loop.
class Absorber {
 public:
  Absorber(Graph& graph, graph::Loop const& loop) : graph_(graph) {
    for (graph::Carry const& carry : loop.carries) {
      if (!graph[carry.next].is<graph::Map>() || graph[carry.next].is_scalar()) continue;
      std::vector<NodeId> const nodes = reach_within(graph, {carry.next}, loop.body.first);
      awaited_.insert(nodes.begin(), nodes.end());
      if (std::ranges::binary_search(nodes, carry.variable))
        hosts_.insert({carry.variable, carry.next});
    }
    auto const shifts = [&](NodeId id) {
      return graph[id].is<graph::View>() && graph.overhangs(graph[id]);
    };
    // A stencil's patches store the slices that are only recorded at no cost.
    if (std::ranges::none_of(awaited_, shifts)) return;
    for (graph::Record const& record : loop.records) {
      if (graph[record.value].is<graph::View>()) awaited_.insert(record.value);
    }
  }

  NodeId replace(NodeId old, NodeId id) {
    if (hosts_.contains(old)) renewed_hosts_.insert(id);
    Node const& node = graph_[id];
    if (awaited_.contains(old) || count_ == most_absorbed) return id;
    if (auto const window = window_of(node)) {
      if (node.is_scalar()) return absorb({graph::Reducer::maximum}, node.type, {*window});
      windows_.emplace(id, *window);
    }
    auto const* reduce = node.as<graph::Reduce>();
    if (reduce == nullptr || !node.is_scalar() || !join_of(reduce->reducer)) return id;
    std::vector<Window> const terms = windows_of(node);
    return terms.size() == node.operands.size() ? absorb(*reduce, node.type, terms) : id;
  }

 private:
  /// Those of the operands that are arrays, if they all have the same one.
  std::vector<Window> windows_of(Node const& node) const {
    std::vector<Window> windows;
    for (NodeId const operand : node.operands) {
      if (graph_[operand].is_scalar()) continue;
      if (!windows_.contains(operand)) return {};
      Window const& own = windows.emplace_back(windows_.at(operand));
      if (own.starts != windows[0].starts || own.extents != windows[0].extents ||
          graph_[own.whole].shape != graph_[windows[0].whole].shape)
        return {};
    }
    return windows;
  }

  std::optional<Window> window_of(Node const& node) {
    if (node.is<graph::View>()) return window_of_view(node);
    std::vector<Window> const windows =
        node.is<graph::Map>() ? windows_of(node) : std::vector<Window>{};
    if (windows.empty() || ops::signature(node.as<graph::Map>()->operation).cost > repeat_cost)
      return std::nullopt;
    std::vector<NodeId> operands = node.operands;
    for (NodeId& operand : operands) {
      if (!graph_[operand].is_scalar()) operand = windows_.at(operand).whole;
    }
    return Window{windows[0].starts, windows[0].extents,
                  graph_.map(node.as<graph::Map>()->operation, operands)};
  }

  std::optional<Window> window_of_view(Node const& view) const {
    NodeId const host = view.operands[0];
    if (!renewed_hosts_.contains(host) || graph_.overhangs(view) ||
        element_count(view.shape) == 0 || distinct_shape(view) != view.shape)
      return std::nullopt;
    Window window{.whole = host};
    int last = none;
    for (auto const& [axis, start, step] : view.as<graph::View>()->coordinates) {
      if (axis >= 0 && (step != 1 || axis <= std::exchange(last, axis))) return std::nullopt;
      window.starts.push_back(start);
      window.extents.push_back(axis < 0 ? 1 : view.shape[axis]);
    }
    return window;
  }

  NodeId absorb(graph::Reduce reduce, Type type, std::vector<Window> const& terms) {
    Shape const& shape = graph_[terms[0].whole].shape;
    NodeId const inside = box_mask(graph_, shape, terms[0].starts, terms[0].extents);
    std::vector<NodeId> operands;
    operands.reserve(terms.size());
    for (Window const& term : terms)
      operands.push_back(graph_.where(
          inside, term.whole, graph_.neutral_term(reduce.reducer, graph_[term.whole].type)));
    reduce.axes = graph::all_axes(shape);
    ++count_;
    return graph_.add(reduce, type, {}, std::move(operands));
  }

  Graph& graph_;
  std::unordered_set<NodeId> hosts_, renewed_hosts_;  ///< Variables that a pass reads and updates.
  std::unordered_set<NodeId> awaited_;                ///< Nodes to leave as they are.
  std::unordered_map<NodeId, Window> windows_;
  int count_ = 0;
};

}  // namespace

bool absorb_slices(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Options const& options = draft.plan.options;
  if (options.interpreted || options.rank.count > 1) return false;
  std::map<graph::Block, Absorber> absorbers;
  for (graph::Loop const& loop : program.loops) {
    if (loop.body.loops.empty()) absorbers.try_emplace(loop.body.first, program.graph, loop);
  }
  return rewrite(program, [&](NodeId old, NodeId id) {
    auto const found = absorbers.find(program.graph[old].block);
    return found == absorbers.end() ? id : found->second.replace(old, id);
  });
}

}  // namespace tally::plan::detail
