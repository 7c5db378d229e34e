#pragma once

// How a block becomes passes, in three steps: `choose_stored` decides which of its nodes are
// stored, `group_work` puts those and the sinks into as few passes as it can, and `build_pass`
// writes each pass's instructions.

#include <tally/plan/detail/passes/element_work.hpp>
#include <tally/plan/plan.hpp>

namespace tally::plan::detail {

struct Location {
  int buffer = none;
  NodeId row = no_node;
  Turn turn = Turn::fixed;
  Index offset = 0;  ///< In the row. Only a scalar that is stored may have one.

  bool operator==(Location const&) const = default;
};

/// An effect that a block must have.
struct Sink {
  Code code;  ///< Store, stop or fail.
  NodeId value;
  Location to;
  NodeId guard = no_node;
  int check = none;
  bool is_home = false;  ///< Whether the rest of the block may read the value back from `to`.
  int line = 0;
};

using Homes = std::unordered_map<NodeId, Location>;

/// All that some sinks evaluate.
inline std::vector<NodeId> roots_of(std::span<Sink const> sinks) {
  std::vector<NodeId> roots;
  for (Sink const& sink : sinks) roots.insert(roots.end(), {sink.value, sink.guard, sink.to.row});
  return roots;
}

/// Where nodes can be read from: those that earlier blocks left, and a block's own.
class Places {
 public:
  Places(Plan& plan, Homes const& earlier, graph::Block block)
      : plan_(plan), earlier_(earlier), block_(block) {}

  bool is_earlier(NodeId id) const {
    int const loop = plan_.program.owners[block_];
    return earlier_.contains(id) &&
           (loop == graph::no_loop || id != plan_.program.loops[loop].counter);
  }
  bool has_home(NodeId id) const {
    return own_.contains(id) || plan_.program.graph[id].is<graph::Scatter>();
  }
  void set_home(NodeId id, Location const& location) { own_[id] = location; }

  /// Gives a node a temporary buffer, unless it has a place.
  Location locate(NodeId id) {
    Node const& node = plan_.program.graph[id];
    if (auto const* input = node.as<graph::Input>()) {
      return {plan_.inputs[input->input], node.operands.empty() ? no_node : node.operands[0]};
    }
    if (node.is<graph::Scatter>()) return locate(node.operands[0]);
    if (is_earlier(id)) {
      // Until the last block of its loop, a state is in row 0.
      bool const has_turn = plan_.program.body_of(plan_.program.owners[node.block]).last == block_;
      return has_turn ? earlier_.at(id) : Location{earlier_.at(id).buffer};
    }
    auto const [entry, is_new] = own_.try_emplace(id);
    if (is_new) entry->second.buffer = add_buffer(plan_, "", Role::temporary, id, node.line);
    return entry->second;
  }

  static int add_buffer(Plan& plan, std::string name, Role role, NodeId like, int line) {
    Node const& node = plan.program.graph[like];
    plan.buffers.push_back(
        {std::move(name), line, role, storage_of(node.type), element_count(node.shape)});
    return static_cast<int>(plan.buffers.size()) - 1;
  }

 private:
  Plan& plan_;
  Homes const& earlier_;
  graph::Block block_;
  Homes own_;
};

/// One thing for a pass to do: a sink, or a node to reduce, bin, call or store.
struct Item {
  NodeId node;
  std::optional<Sink> sink;
  NodeId guard = no_node;
  bool in_epilogue = false;
  std::vector<NodeId> readers;  ///< Of what a Scatter overwrites.
  // In patches.
  bool is_row_total = false;
  bool is_slice = false;  ///< Whether it stores a part of an array, from the cells that have that.
  bool is_stored = true;  ///< False if only its own pass reads it.
};

/// A pass, before it has instructions.
struct Group {
  Shape domain;                  ///< Without axes of extent one.
  std::optional<unsigned> axes;  ///< Those reduced, once an item has decided them.
  std::vector<Item> items;
  std::vector<int> lines;
  std::string apart;
  std::set<NodeId> reads;  ///< The stored nodes that its items read.
  std::set<Shape> shapes;  ///< Of all that they compute and read, without axes of extent one.
  bool in_patches = false;
  bool may_deepen = false;  ///< Whether several iterations of it might be one pass.
};

/// Which of a block's nodes get a kernel's attention of their own, and when they are needed.
struct Stored {
  std::vector<NodeId> nodes;  ///< Each after those that it needs; barriers among them.
  std::unordered_map<NodeId, NodeId> guards;  ///< no_node for those that are always needed.
  /// For each Scatter, the nodes that read what it overwrites. They come before it.
  std::unordered_map<NodeId, std::vector<NodeId>> readers;
};

/// Whether a kernel can tell a guard's value before it does any work.
bool is_known_at_start(Graph const& graph, Places const& places, NodeId guard);

Stored choose_stored(graph::Program const& program, std::span<Sink const> sinks, Places& places);

/// Gathers a block's work into as few groups as its dependencies and the registers allow.
std::vector<Group> group_work(Plan const& plan, std::span<Sink const> sinks, Stored const& stored,
                              Places& places);

/// Only a group in patches may turn out not to fit one.
std::optional<Pass> build_pass(Plan const& plan, Group const& group, Places& places);

/// Merges and orders a sweep's axes for the memory's sake. `reduced` has a bit for each.
void arrange_axes(Sweep& sweep, unsigned reduced, Plan const& plan);

/// The elements that an access touches.
Index footprint(Sweep const& sweep, Access const& access);

/// Scratch that a table takes in a team of `threads`.
inline Index table_bytes(graph::Binning binning, Index length, int threads) {
  return length * bin_bytes(kernel_table(binning, length).placement, threads);
}

inline constexpr Index most_delivered_bins = 16384;
/// Whether a node is a table too long for one team to deliver.
inline bool is_summed_in_place(Node const& node) {
  auto const* bins = node.as<graph::Bins>();
  return bins != nullptr && node.shape[0] > most_delivered_bins &&
         kernel_table(bins->binning, node.shape[0]).placement == kernels::Placement::device;
}

Tiling choose_tiling(Sweep const& sweep, Plan const& plan);

/// All of the above in turn, and where the engine has them, patches.
std::vector<Pass> make_passes(Plan& plan, Homes const& earlier, graph::Block block,
                              std::vector<Sink> sinks);

/// What the history of a loop must hold. Their buffers are left to the caller.
std::vector<Column> choose_columns(graph::Program const& program, int loop);

}  // namespace tally::plan::detail
