#pragma once

// What a stage must do, and where arrays live.

#include <tally/plan/detail/cone.hpp>
#include <tally/plan/plan.hpp>

namespace tally::plan::detail {

struct Location {
  int buffer = none;
  NodeId row = no_node;
  Turn turn = Turn::fixed;

  bool operator==(Location const&) const = default;
};

/// An effect that a stage must have.
struct Sink {
  Code code;  ///< Store, stop or fail.
  NodeId value;
  Location to;
  NodeId guard = no_node;
  int check = none;
  bool is_home = false;  ///< Whether the rest of the stage may read the value back from `to`.
  int line = 0;
};

using Homes = std::unordered_map<NodeId, Location>;

/// Where nodes can be read from: those that earlier stages left, and a stage's own.
class Places {
 public:
  Places(Plan& plan, Homes const& earlier) : plan_(plan), earlier_(earlier) {}

  bool is_earlier(NodeId id) const { return earlier_.contains(id); }
  bool has_home(NodeId id) const { return own_.contains(id); }
  void set_home(NodeId id, Location const& location) { own_[id] = location; }

  /// Gives a node a temporary buffer, unless it has a place.
  Location locate(NodeId id) {
    Node const& node = plan_.program.graph[id];
    if (auto const* input = node.as<graph::Input>()) {
      return {plan_.inputs[input->input], node.operands.empty() ? no_node : node.operands[0]};
    }
    if (auto const found = earlier_.find(id); found != earlier_.end()) return found->second;
    auto const [entry, is_new] = own_.try_emplace(id);
    if (is_new)
      entry->second.buffer =
          add_buffer(plan_, "line " + std::to_string(node.line), Role::temporary, id);
    return entry->second;
  }

  static int add_buffer(Plan& plan, std::string label, Role role, NodeId like) {
    Node const& node = plan.program.graph[like];
    plan.buffers.push_back(
        {std::move(label), role, storage_of(node.type), element_count(node.shape)});
    return static_cast<int>(plan.buffers.size()) - 1;
  }

 private:
  Plan& plan_;
  Homes const& earlier_;
  Homes own_;
};

/// One thing for a pass to do: a sink, or a node to reduce, bin, call or store.
struct Item {
  NodeId node;
  std::optional<Sink> sink;
  NodeId guard = no_node;
  bool in_epilogue = false;
};

/// A pass, before it has instructions.
struct Group {
  Shape domain;                  ///< Without axes of extent one.
  std::optional<unsigned> axes;  ///< Those reduced, once an item has decided them.
  std::vector<Item> items;
  std::vector<int> lines;
  std::string apart;
};

/// Which of a stage's nodes get a kernel's attention of their own, and when they are needed.
struct Needs {
  std::vector<NodeId> stored;  ///< Each after those that it needs; barriers among them.
  std::unordered_map<NodeId, NodeId> guards;  ///< no_node for those that are always needed.
};

Needs find_needs(Graph const& graph, std::span<Sink const> sinks, Places& places);

/// Gathers a stage's work into as few groups as its dependencies and the registers allow.
std::vector<Group> group_work(Plan const& plan, std::span<Sink const> sinks, Needs const& needs,
                              Places& places);

Pass build_pass(Plan const& plan, Group const& group, Places& places);

/// Merges and orders a sweep's axes for the memory's sake. `reduced` has a bit for each.
void arrange_axes(Sweep& sweep, unsigned reduced, Plan const& plan);

/// The elements that an access touches.
Index footprint(Sweep const& sweep, Access const& access);

Tiling choose_tiling(Sweep const& sweep, Plan const& plan);

/// All of the above in turn.
std::vector<Pass> make_passes(Plan& plan, Homes const& earlier, std::span<Sink const> sinks);

/// The nodes outside loops to keep in memory for later stages, in the graph's order.
std::vector<NodeId> choose_kept(graph::Program const& program);

/// What the history of a loop must hold. Their buffers are left to the caller.
std::vector<Column> choose_columns(graph::Program const& program, int loop);

/// The sinks of `iterations` iterations of a loop in a row, given those of one.
std::vector<Sink> unroll(Plan& plan, int loop, std::span<Sink const> sinks, int iterations);

/// Adds to a stage a schedule of several iterations, if one is better than the plain one.
void fuse_iterations(Plan& plan, Stage& stage, Homes const& earlier, std::span<Sink const> sinks);

/// Gives each state its rows, each ring its size and each buffer its memory.
void allocate(Plan& plan);

}  // namespace tally::plan::detail
