// List scheduling: each item joins the earliest pass that has its shape and follows what it reads.

#include <tally/plan/detail/passes/make_passes.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::plan::detail {
namespace {

// What one pass can hold in registers, and compile in a reasonable time.
constexpr int most_words = 32;
constexpr int most_scalars = 24;  ///< Results of scalar work that elements read.
constexpr int most_loads = most_cone_loads + 4;
constexpr int most_nodes = 1000;
constexpr int most_tables = 8;
constexpr int most_tries = 16;  ///< Passes that an item is offered to. Keeps planning linear.

/// An item's needs.
struct Wish {
  Item item;
  std::vector<NodeId> roots;
  Shape domain;
  std::optional<unsigned> axes;
  int words = 0, tables = 0;
  Index table_bytes = 0;
  bool is_store = false;
  int line = 0;
};

/// How full a group is.
struct Load {
  Sightings elements, epilogue;
  int words = 0, tables = 0, loads = 0, scalars = 0;
  Index table_bytes = 0;
  bool is_call = false, is_exchange = false;
};

unsigned squeeze_axes(Shape const& shape, unsigned axes) {
  unsigned squeezed = 0;
  int next = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) squeezed |= (axes >> axis & 1) << next++;
  }
  return squeezed;
}

Shape outputs_of(Group const& group) {
  Shape shape;
  for (std::size_t axis = 0; group.axes && axis < group.domain.size(); ++axis) {
    if ((*group.axes >> axis & 1) == 0) shape.push_back(group.domain[axis]);
  }
  return shape;
}

class Grouper {
 public:
  Grouper(Plan const& plan, Places& places)
      : plan_(plan), graph_(plan.program.graph), places_(places) {}

  void add(Item const& item) {
    Wish const wish = wish_of(item);
    Cone const cone = cone_of(wish, {});
    int earliest = 0;
    for (Leaf const& leaf : cone.leaves) {
      if (auto const found = placed_.find(leaf.node); found != placed_.end()) {
        earliest = std::max(earliest, found->second.group);
      }
    }
    for (NodeId const id : predecessors(item)) earliest = std::max(earliest, placed_[id].group);
    Place const place = find_place(wish, cone, earliest);
    join(place, wish);
    Group& group = groups_[place.group];
    for (Leaf const& leaf : cone.leaves) {
      auto const found = placed_.find(leaf.node);
      if (found == placed_.end() || found->second.group == place.group) continue;
      places_.locate(leaf.node);
      group.reads.insert(leaf.node);
    }
    group.shapes.insert(group.domain);
    for (NodeId const view : cone.views)
      group.shapes.insert(squeeze(graph_[graph_[view].operands[0]].shape));
    if (!item.sink) placed_[item.node] = place;
  }

  std::vector<Group> finish() { return std::move(groups_); }

 private:
  struct Place {
    int group;
    bool in_epilogue;
  };

  bool scatters(Item const& item) const {
    return !item.sink && graph_[item.node].is<graph::Scatter>();
  }

  /// What must be done with an array before a Scatter changes it.
  std::vector<NodeId> predecessors(Item const& item) const {
    std::vector<NodeId> nodes = item.readers;
    if (scatters(item)) nodes.push_back(graph_[item.node].operands[0]);
    std::erase_if(nodes, [&](NodeId id) { return !placed_.contains(id); });
    return nodes;
  }

  /// Whether one thread does both: the last, or the one that has the element.
  bool may_follow(Place const& place, Wish const& wish, NodeId id) const {
    Node const& earlier = graph_[id];
    return wish.domain.empty() || (!place.in_epilogue && earlier.is<graph::Gather>() &&
                                   earlier.operands[1] == graph_[wish.item.node].operands[1]);
  }

  Wish wish_of(Item const& item) const {
    Node const& node = graph_[item.node];
    Wish wish{item, {item.node}, squeeze(node.shape)};
    wish.line = item.sink ? item.sink->line : node.line;
    wish.is_store = item.sink || !is_barrier(node);
    if (scatters(item)) {
      wish.is_store = true;
      wish.roots.assign(node.operands.begin() + 1, node.operands.end());
      wish.domain = squeeze(graph_[node.operands[1]].shape);
    } else if (!wish.is_store) {
      Shape const& shape = graph_[node.operands[0]].shape;
      wish.roots = node.operands;
      wish.domain = squeeze(shape);
      if (auto const* reduce = node.as<graph::Reduce>()) {
        wish.axes = squeeze_axes(shape, reduce->axes);
        wish.words =
            reduce->word < 0 ? Total{reduce->reducer, graph_[node.operands[0]].type}.words() : 1;
      } else if (auto const* bins = node.as<graph::Bins>()) {
        wish.axes = graph::all_axes(wish.domain);
        wish.tables = 1;
        wish.table_bytes =
            table_bytes(bins->binning, node.shape[0], plan_.options.machine.least_threads);
        // Atomics on a short table in device memory queue up, so another pass is the lesser evil.
        if (Index const staged = 8 * node.shape[0]; bins->binning == graph::Binning::integers &&
                                                    !bins->is_rare &&
                                                    staged < plan_.options.machine.table_bytes)
          wish.table_bytes = staged;
      }
    }
    for (NodeId const id : {item.guard, item.sink ? item.sink->to.row : no_node}) {
      if (id != no_node) wish.roots.push_back(id);
    }
    return wish;
  }

  Cone cone_of(Wish const& wish, ConeLimits const& limits) const {
    auto const stored = [&](NodeId id) { return placed_.contains(id) || places_.is_earlier(id); };
    return measure(graph_, wish.roots, stored, limits);
  }

  Place find_place(Wish const& wish, Cone const& cone, int earliest) {
    int const count = static_cast<int>(groups_.size());
    bool const calls = !wish.is_store && is_call(graph_[wish.item.node]);
    bool const exchanges = calls && is_exchange(graph_[wish.item.node]);
    for (int group = earliest + 1; exchanges && group < count; ++group) {
      if (loads_[group].is_exchange) return {group, false};
    }
    std::string apart = exchanges ? "it needs the other ranks" : "it is a library call";
    if (!calls && !plan_.options.has(Optimisation::fuse_passes)) {
      apart = "fuse-passes is off";
    } else if (!calls) {
      bool const is_scalar = wish.is_store && wish.domain.empty();
      for (int group = earliest; group < count; ++group) {
        if (group == earliest + most_tries) group = std::max(group, count - most_tries);
        bool const finishes = is_scalar || (wish.is_store && group == earliest &&
                                            outputs_of(groups_[group]) == wish.domain);
        apart = obstacle({group, finishes}, wish, cone);
        if (apart.empty()) return {group, finishes};
      }
    }
    groups_.push_back({wish.domain, std::nullopt, {}, {}, count == 0 ? "" : apart});
    loads_.push_back({.is_call = calls, .is_exchange = exchanges});
    return {count, wish.is_store && wish.domain.empty()};
  }

  /// Why an item cannot go to a place, or nothing.
  std::string obstacle(Place const& place, Wish const& wish, Cone const& cone) const {
    Group const& group = groups_[place.group];
    Load const& load = loads_[place.group];
    if (load.is_call) return load.is_exchange ? "that is an exchange" : "that is a library call";
    for (Leaf const& leaf : cone.leaves) {
      auto const found = placed_.find(leaf.node);
      if (found == placed_.end() || found->second.group != place.group) continue;
      Node const& node = graph_[leaf.node];
      bool const is_late = found->second.in_epilogue || is_barrier(node);
      if (leaf.aligned && is_late == place.in_epilogue && !node.is<graph::Bins>() &&
          !node.is<graph::Scatter>())
        continue;
      return fmt::format("it reads {} of line {}",
                         is_late ? "the finished result" : "other elements", node.line);
    }
    for (NodeId const id : predecessors(wish.item)) {
      if (placed_.at(id).group == place.group && !may_follow(place, wish, id))
        return fmt::format("it overwrites what line {} needs", graph_[id].line);
    }
    if (place.in_epilogue) {
      if (outputs_of(group) != wish.domain) return "its shape differs";
      if (group.items[0].guard != no_node && group.items[0].guard != wish.item.guard)
        return "it runs in other iterations";
      int const room = most_nodes - static_cast<int>(load.epilogue.size());
      return cone_of(wish, {&load.epilogue, room}).size() > room ? "that pass is full" : "";
    }
    if (group.domain != wish.domain) return "its shape differs";
    // Bins or a Scatter would keep the pass out of patches and its loop from residing, in every
    // iteration.
    if (!plan_.options.interpreted &&
        (group.items[0].guard == no_node) != (wish.item.guard == no_node) &&
        (wish.item.guard != no_node ? wish.tables > 0 || scatters(wish.item)
                                    : load.tables > 0 || scatters(group.items[0])))
      return "it runs in other iterations";
    if (group.axes && wish.axes && group.axes != wish.axes) return "it reduces other axes";
    bool const whole = wish.axes.value_or(0) == graph::all_axes(wish.domain);
    bool const full =
        (wish.words > 0 && load.words + wish.words > (whole ? most_words : most_words_on_axes)) ||
        load.tables + wish.tables > most_tables ||
        load.table_bytes + wish.table_bytes > plan_.options.machine.table_bytes ||
        overfills(wish, load);
    return full ? "that pass is full" : "";
  }

  /// This walks the item's cone, so it comes after the cheaper tests.
  bool overfills(Wish const& wish, Load const& load) const {
    int const room = most_nodes - static_cast<int>(load.elements.size());
    Cone const added = cone_of(wish, {&load.elements, room});
    return added.size() > room || load.loads + added.loads > most_loads ||
           (added.scalars > 0 && load.scalars >= most_scalars);
  }

  void join(Place const& place, Wish const& wish) {
    Group& group = groups_[place.group];
    Load& load = loads_[place.group];
    Sightings& sightings = place.in_epilogue ? load.epilogue : load.elements;
    Cone added = cone_of(wish, {&sightings});
    sightings.merge(added.sightings);
    load.loads += place.in_epilogue ? 0 : added.loads;
    load.scalars += place.in_epilogue ? 0 : added.scalars;
    load.words += wish.words;
    load.tables += wish.tables;
    load.table_bytes += wish.table_bytes;
    if (wish.axes) group.axes = wish.axes;
    if (place.in_epilogue && !group.axes) group.axes = graph::all_axes(group.domain);
    group.lines.insert(group.lines.end(), added.lines.begin(), added.lines.end());
    group.lines.push_back(wish.line);
    group.items.push_back(wish.item);
    group.items.back().in_epilogue = place.in_epilogue;
  }

  Plan const& plan_;
  Graph const& graph_;
  Places& places_;
  std::vector<Group> groups_;
  std::vector<Load> loads_;
  std::unordered_map<NodeId, Place> placed_;
};

}  // namespace

std::vector<Group> group_work(Plan const& plan, std::span<Sink const> sinks, Stored const& stored,
                              Places& places) {
  Graph const& graph = plan.program.graph;
  Grouper grouper(plan, places);
  for (NodeId const id : stored.nodes) {
    Item item{id, std::nullopt, stored.guards.at(id)};
    if (stored.readers.contains(id)) item.readers = stored.readers.at(id);
    if (element_count(graph[id].shape) > 0) grouper.add(item);
  }
  for (Sink const& sink : sinks) {
    bool const is_there = places.has_home(sink.value) && places.locate(sink.value) == sink.to;
    if (!is_there && element_count(graph[sink.value].shape) > 0)
      grouper.add({sink.value, sink, sink.guard});
  }
  return grouper.finish();
}

}  // namespace tally::plan::detail
