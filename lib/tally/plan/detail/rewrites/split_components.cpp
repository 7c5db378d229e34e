// A variable with a short axis, such as (n, 3) positions or (9, n, n) populations, is usually
// several fields in one array: the loop picks them apart, sums over them and stacks them again.
// Each of those would end a pass. So the variable becomes one for each *component*, and the loop's
// work is done on those. What is left is a loop over plain fields, which fuses as any other.

#include <tally/plan/detail/rewrites/literal_lists.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>
#include <tally/plan/detail/rewrites/short_reductions.hpp>

#include <algorithm>
#include <set>

namespace tally::plan::detail {
namespace {

constexpr Index least_elements = 128;    ///< Of each component.
constexpr Index most_rotated = 4;        ///< A longer axis with shifts along it is a ring of cells.
constexpr Index most_work = 1500;        ///< Nodes in loops, once they are split.
constexpr std::size_t most_live = 4000;  ///< Of a program. Bounds the slicer's recursion.

bool has_components(Shape const& shape, int axis) {
  return shape[axis] >= 2 && shape[axis] <= most_components &&
         element_count(shape) / shape[axis] >= least_elements;
}

/// Follows an axis of components from the nodes that are known to have one to their users.
class ComponentAxes {
 public:
  explicit ComponentAxes(Graph const& graph, std::unordered_map<NodeId, Take> takes = {})
      : graph_(&graph), takes_(std::move(takes)) {}

  std::vector<Index> const& picks_of(NodeId gather) const { return takes_.at(gather).picks; }

  /// Returns whether that is news.
  bool add(NodeId id, int axis) {
    if (axis == none || !given_.try_emplace(id, axis).second) return false;
    if (id < std::ssize(axes_)) axes_.resize(id);
    return true;
  }

  /// `none` if a node has no such axis.
  int of(NodeId id) {
    while (std::ssize(axes_) <= id) axes_.push_back(derive(static_cast<NodeId>(axes_.size())));
    return axes_[id];
  }

  int of_operands(Node const& node) {
    for (NodeId const operand : node.operands) {
      if (of(operand) != none) return of(operand);
    }
    return none;
  }

 private:
  int derive(NodeId id) {
    if (auto const found = given_.find(id); found != given_.end()) return found->second;
    Node const& node = (*graph_)[id];
    int const axis = of_operands(node);
    if (axis == none || node.is<graph::Map>() || node.is<graph::Final>()) return axis;
    if (auto const take = takes_.find(id); take != takes_.end())
      return take->second.axis == axis ? axis : none;
    if (auto const* view = node.as<graph::View>()) {
      int const own = view->coordinates[axis].axis;
      return own >= 0 && node.shape[own] > 0 && node.shape[own] <= most_components ? own : none;
    }
    auto const* reduce = node.as<graph::Reduce>();
    if (reduce == nullptr) return none;
    if ((reduce->axes >> axis & 1) == 0) return kept_axis(*reduce, axis);
    // A product with a small matrix has components in place of those that it sums over.
    bool const mixes = reduce->axes == 1U << axis && axis < std::ssize(node.shape) &&
                       has_components(node.shape, axis);
    return mixes ? axis : none;
  }

  Graph const* graph_;
  std::unordered_map<NodeId, Take> takes_;
  std::unordered_map<NodeId, int> given_;
  std::vector<int> axes_;
};

/// Also gives components to the variables that take their values from some.
void spread(graph::Program const& program, ComponentAxes& axes) {
  for (bool is_news = true; std::exchange(is_news, false);) {
    for (graph::Loop const& loop : program.loops) {
      for (graph::Carry const& carry : loop.carries) {
        for (NodeId const value : {carry.next, carry.initial})
          is_news = axes.add(carry.variable, axes.of(value)) || is_news;
      }
    }
  }
}

/// What the loops would make of a choice of components.
struct Outlook {
  int gains = 0;  ///< Nodes that would no longer part passes.
  Index work = 0;
  bool is_possible = true;  ///< False if they need an array of components in one piece.
};

Outlook look_ahead(graph::Program const& program, std::span<NodeId const> live,
                   ComponentAxes& axes) {
  Graph const& graph = program.graph;
  Outlook outlook;
  for (NodeId const id : live) {
    Node const& node = graph[id];
    int const axis = axes.of_operands(node);
    if (axis == none || program.owners[node.block] == graph::no_loop) continue;
    Index const count = node.is<graph::Map>() ? node.shape[axis] : 1;
    outlook.work += count;
    if (auto const* view = node.as<graph::View>()) {
      auto const [own, start, step] = view->coordinates[axis];
      Index const extent = graph[node.operands[0]].shape[axis];
      bool const rotates = own >= 0 && start != 0 && step == 1 && node.shape[own] == extent;
      outlook.is_possible &=
          own < 0 || (axes.of(id) != none && !(rotates && extent > most_rotated));
      ++outlook.gains;
    } else if (auto const* reduce = node.as<graph::Reduce>()) {
      if (reduce->axes != 1U << axis) continue;
      outlook.is_possible &= is_short(graph, node);
      ++outlook.gains;
    } else {
      outlook.is_possible &= axes.of(id) != none;
    }
  }
  return outlook;
}

/// The one axis that a formula of a coordinate varies along, as the mask of a stack does.
int axis_of_mask(Graph const& graph, NodeId id, int depth = 4) {
  Node const& node = graph[id];
  if (auto const* view = node.as<graph::View>()) {
    bool const is_coordinate =
        graph[node.operands[0]].is<graph::Position>() && view->coordinates.size() == 1;
    return is_coordinate ? view->coordinates[0].axis : none;
  }
  if (!node.is<graph::Map>() || depth == 0) return none;
  std::set<int> axes;
  for (NodeId const operand : node.operands) {
    if (!graph[operand].is_scalar()) axes.insert(axis_of_mask(graph, operand, depth - 1));
  }
  return axes.size() == 1 ? *axes.begin() : none;
}

/// The axes that may be of components: all those of variables, then those that loops stack along.
std::vector<std::pair<NodeId, int>> candidates(graph::Program const& program,
                                               std::span<NodeId const> live) {
  Graph const& graph = program.graph;
  std::vector<std::pair<NodeId, int>> found;
  auto const offer = [&](NodeId id, int axis) {
    if (axis != none && has_components(graph[id].shape, axis)) found.emplace_back(id, axis);
  };
  for (graph::Loop const& loop : program.loops) {
    for (graph::Carry const& carry : loop.carries) {
      for (int axis = 0; axis < std::ssize(graph[carry.variable].shape); ++axis)
        offer(carry.variable, axis);
    }
  }
  for (NodeId const id : live) {
    if (graph[id].is_map(ops::Operation::where) &&
        program.owners[graph[id].block] != graph::no_loop)
      offer(id, axis_of_mask(graph, graph[id].operands[0]));
  }
  return found;
}

/// Takes each candidate that gains something, and is possible beside the others.
std::optional<ComponentAxes> choose(graph::Program& program) {
  std::vector<NodeId> const live = live_nodes(program);
  if (live.size() > most_live) return std::nullopt;
  ComponentAxes chosen(program.graph, find_takes(program, live));
  int gains = 0;
  for (auto const& [id, axis] : candidates(program, live)) {
    if (chosen.of(id) != none) continue;
    ComponentAxes tried = chosen;
    tried.add(id, axis);
    spread(program, tried);
    Outlook const outlook = look_ahead(program, live, tried);
    if (!outlook.is_possible || outlook.gains <= gains || outlook.work > most_work) continue;
    chosen = std::move(tried);
    gains = outlook.gains;
  }
  return gains > 0 ? std::optional(std::move(chosen)) : std::nullopt;
}

/// Puts a stack of new variables in the place of each chosen one, and slices all that uses it.
class Splitter {
 public:
  Splitter(graph::Program& program, ComponentAxes chosen)
      : program_(program), graph_(program.graph), chosen_(std::move(chosen)) {}

  void run() {
    std::vector<graph::Loop> const before = program_.loops;
    rewrite(program_, [&](NodeId old, NodeId id) { return opened(replace(old, id)); });
    for (std::size_t k = 0; k < before.size(); ++k) {
      graph::Loop& loop = program_.loops[k];
      split_carries(loop);
      split_finals(loop, before[k]);
      for (graph::Record& record : loop.records) {
        if (int const axis = axes_.of(record.value); axis != none)
          record.value = stack(graph_, slicer_.slices(record.value, axis, loop.body.last), axis);
      }
    }
  }

 private:
  NodeId replace(NodeId old, NodeId id) {
    Node const& node = graph_[id];
    if (node.is<graph::Reduce>()) return reduce(id);
    if (node.is<graph::View>()) return pick(id);
    int const axis = chosen_.of(old);
    if (axis != none && graph_[old].is<graph::Gather>()) {
      std::vector<NodeId> parts;
      for (Index const pick : chosen_.picks_of(old))
        parts.push_back(slicer_.slice(node.operands[0], axis, pick, node.block));
      return stacked(parts, axis);
    }
    if (node.is<graph::Map>() && axes_.of(id) == none) axes_.add(id, axis);
    if (axis == none || !is_given(graph_[old])) return id;

    Shape const shape = without(node.shape, axis);
    std::vector<NodeId>& parts = parts_[old];
    for (Index k = 0; k < node.shape[axis]; ++k) {
      // Negative numbers keep these apart from the deck's own variables.
      parts.push_back(
          node.is<graph::Carried>()
              ? graph_.add(graph::Carried{node.block, -1 - graph_.size()}, node.type, shape)
              : graph_.add(node.kind, node.type, shape,
                           {slicer_.slice(node.operands[0], axis, k, node.block - 1)}));
    }
    return stacked(parts, axis);
  }

  NodeId stacked(std::span<NodeId const> parts, int axis) {
    NodeId const id = stack(graph_, parts, axis);
    axes_.add(id, axis);
    return opened(id);
  }

  NodeId opened(NodeId id) {
    slicer_.show(id);
    if (axes_.of(id) != none) slicer_.open(id);
    return id;
  }

  /// A view of one component reads that alone.
  NodeId pick(NodeId id) {
    Node const& node = graph_[id];
    int const axis = node.is<graph::View>() ? axes_.of_operands(node) : none;
    if (axis == none) return id;
    std::vector<graph::Coordinate> coordinates = node.as<graph::View>()->coordinates;
    if (coordinates[axis].axis >= 0) return id;
    NodeId const source = node.operands[0];
    Index const index =
        std::clamp<Index>(coordinates[axis].start, 0, graph_[source].shape[axis] - 1);
    coordinates.erase(coordinates.begin() + axis);
    return pick(graph_.view(slicer_.slice(source, axis, index, node.block), node.shape,
                            std::move(coordinates)));
  }

  NodeId reduce(NodeId id) {
    Node const& node = graph_[id];
    int const axis = axes_.of_operands(node);
    if (axis == none || element_count(node.shape) == 0) return id;
    graph::Reduce const& kind = *node.as<graph::Reduce>();
    bool const is_kept = (kind.axes >> axis & 1) == 0;
    if (!is_kept && is_short(graph_, node)) {
      NodeId const formula = unroll(graph_, slicer_, node);
      if (formula == no_node) return id;
      axes_.add(formula, axes_.of(id));
      return formula;
    }
    auto const join = join_of(kind.reducer);
    if (!is_kept && !join) return id;

    std::vector<NodeId> parts = reduce_slices(graph_, slicer_, node, axis);
    for (NodeId& part : parts) part = opened(reduce(part));
    if (is_kept) return stacked(parts, kept_axis(kind, axis));
    NodeId result = parts[0];
    for (NodeId const part : std::span(parts).subspan(1))
      result = opened(graph_.map(*join, {result, part}));
    return result;
  }

  void split_carries(graph::Loop& loop) {
    for (graph::Carry const& carry : std::exchange(loop.carries, {})) {
      int const axis = chosen_.of(carry.variable);
      if (axis == none) loop.carries.push_back(carry);
      std::vector<NodeId> const& parts = parts_[carry.variable];
      for (Index k = 0; k < std::ssize(parts); ++k) {
        loop.carries.push_back(
            {.name = carry.name,
             .variable = parts[k],
             .initial = slicer_.slice(carry.initial, axis, k, loop.body.first - 1),
             .next = slicer_.slice(carry.next, axis, k, loop.body.last),
             .component = {axis, k}});
      }
    }
  }

  void split_finals(graph::Loop& loop, graph::Loop const& before) {
    auto old = before.finals.begin();
    for (graph::FinalValue const& final : std::exchange(loop.finals, {})) {
      int const axis = chosen_.of(old->value);
      if (axis == none) loop.finals.push_back(final);
      std::vector<NodeId> const& parts = parts_[old++->value];
      for (Index k = 0; k < std::ssize(parts); ++k)
        loop.finals.push_back({.value = parts[k], .component = {axis, k}});
    }
  }

  graph::Program& program_;
  Graph& graph_;
  ComponentAxes chosen_;        ///< Of the nodes as they were.
  ComponentAxes axes_{graph_};  ///< Of the new ones.
  ListSlicer slicer_{program_};
  std::unordered_map<NodeId, std::vector<NodeId>> parts_;  ///< Of old variables and final values.
};

}  // namespace

bool split_components(Draft& draft) {
  Options const& options = draft.plan.options;
  // The interpreter takes as long for an instruction on one component as on all.
  if (options.has_few_registers() || options.rank.count > 1) return false;
  auto chosen = choose(draft.plan.program);
  if (chosen) Splitter(draft.plan.program, std::move(*chosen)).run();
  return chosen.has_value();
}

}  // namespace tally::plan::detail
