// From regions to steps. Each block gets a list of sinks, the effects that it must have: a loop's
// first states before it; records, next states and the stop at the end of its body; and whatever is
// kept, saved or checked, in its own block. `make_passes` does the rest, a block at a time.

#include <tally/plan/detail/phases.hpp>
#include <tally/plan/detail/rewrites/slicer.hpp>

#include <map>

namespace tally::plan::detail {
namespace {

using ops::Operation;

constexpr Index most_scalar_stores = 24;
constexpr Index row_alignment = 64;  ///< Elements.

class Scheduler {
 public:
  explicit Scheduler(Draft& draft)
      : plan_(draft.plan),
        program_(plan_.program),
        graph_(program_.graph),
        homes_(draft.homes),
        sinks_(draft.sinks),
        left_(program_.owners.size()) {
    sinks_.resize(left_.size());
  }

  void run() {
    add_inputs();
    plan_.steps = make_steps(program_.top, {.depth = 0});
    for (Loop* const loop : all<Loop>(plan_.steps)) {
      for (graph::FinalValue const& final : plan_.source_of(*loop).finals) {
        if (!homes_.contains(final.value)) add_final(final.value, loop->index);
        loop->finals.push_back(homes_[final.value].buffer);
      }
    }
    for (graph::Output const& save : program_.saves)
      plan_.saves.push_back(keep(save.value, save.name, Role::saved, save.line));
    for (NodeId const id : plan_.hoisted) keep(id, "", Role::kept, 0);
    for (int check = 0; check < std::ssize(program_.checks); ++check) {
      NodeId const failed = program_.checks[check].failed;
      sinks_[graph_[failed].block].push_back({.code = Code::fail, .value = failed, .check = check});
    }
    for (graph::Block block = 0; block < std::ssize(sinks_); ++block) keep_outer_counters(block);
    fill(plan_.steps);
    number_passes(plan_);
  }

 private:
  void add_inputs() {
    for (graph::Feed const& feed : program_.inputs) {
      Shape shape = feed.description().shape;
      if (feed.frames) shape.erase(shape.begin());
      if (feed.split) shape = feed.split->block;
      Role const role = feed.frames ? Role::frames : feed.source ? Role::input : Role::external;
      plan_.inputs.push_back(static_cast<int>(plan_.buffers.size()));
      plan_.buffers.push_back({feed.label, feed.line, role, feed.storage(),
                               feed.external ? feed.external->span : element_count(shape)});
    }
  }

  /// Its blocks have no passes yet.
  Sequence make_steps(graph::Region const& region, Loop const& around) {
    Sequence steps{{Block{region.first}}};
    for (int const index : region.loops) {
      graph::Loop& source = program_.loops[index];
      Loop loop{index, around.depth + 1, around.stoppable || source.may_stop()};
      graph_.set_line(0);
      add_records(loop, source);
      add_states(loop, source);
      add_stops(source);
      loop.body = make_steps(source.body, loop);
      steps.push_back({std::move(loop)});
      steps.push_back({Block{source.body.last + 1}});
    }
    return steps;
  }

  void add_records(Loop& loop, graph::Loop& source) {
    std::vector<Sink>& sinks = sinks_[source.body.last];
    std::map<NodeId, int> counts;
    loop.columns = choose_columns(program_, loop.index);
    for (Column& column : loop.columns) {
      graph::Record const& record = source.records[column.record];
      column.buffer =
          Places::add_buffer(plan_, record.name, Role::history, column.value, record.line);
      std::vector<NodeId> const parts = parts_of(column.value);
      for (Index k = 0; k < std::ssize(parts); ++k) {
        sinks.push_back({.code = Code::store,
                         .value = parts[k],
                         .to = {column.buffer, row_of(source, record), Turn::fixed, k},
                         .guard = record.guard,
                         .is_home = true,
                         .line = record.line});
      }
      if (record.rows == no_node) continue;
      auto const [count, is_new] = counts.try_emplace(record.rows);
      if (is_new) {
        count->second =
            Places::add_buffer(plan_, record.name, Role::count, record.rows, record.line);
        sinks.push_back({.code = Code::store, .value = record.rows, .to = {count->second}});
      }
      column.count = count->second;
    }
  }

  /// A recorded value itself or, if it is a few scalars side by side, those. An epilogue can store
  /// them, whereas the array would take a pass.
  std::vector<NodeId> parts_of(NodeId id) {
    Node const& node = graph_[id];
    Index const count = element_count(node.shape);
    auto const is_whole = [&](Leaf const& leaf) { return !graph_[leaf.node].is_scalar(); };
    auto const is_leaf = [&](NodeId other) { return graph_[other].is_scalar(); };
    if (count < 2 || count > most_scalar_stores || plan_.options.interpreted ||
        !plan_.options.has(Optimisation::split_components))
      return {id};
    Cone const cone = measure(graph_, {&id, 1}, is_leaf, {.size = most_cone_nodes});
    if (cone.size() > most_cone_nodes || std::ranges::any_of(cone.leaves, is_whole)) return {id};
    plan_.applied.insert(Optimisation::split_components);
    return Slicer(graph_).slices_along(id, graph::all_axes(node.shape), node.block);
  }

  /// Under a guard that the host can follow, it is a carried count of the times that it has held.
  NodeId row_of(graph::Loop& loop, graph::Record const& record) {
    if (record.row != no_node) return record.row;
    if (record.guard == no_node) return loop.counter;
    int const known = graph_.size();
    NodeId const rows =
        graph_.add(graph::Carried{loop.body.first, -1 - record.guard}, Type::int64, {});
    if (rows >= known) {
      NodeId const next =
          graph_.map(Operation::add, {rows, graph_.cast(record.guard, Type::int64)});
      loop.carries.push_back({"rows", rows, graph_.number(0, Type::int64), next});
      loop.carries.back().counts_rows = true;
    }
    return rows;
  }

  void add_states(Loop& loop, graph::Loop const& source) {
    for (graph::Carry const& carry : source.carries) {
      int const state =
          Places::add_buffer(plan_, carry.name, Role::state, carry.variable, source.line);
      Buffer& buffer = plan_.buffers[state];
      bool const is_held = source.stepped && carry.next == carry.variable;
      bool const alternates = !is_held && !graph_[carry.next].is<graph::Scatter>();
      if (alternates) {
        buffer.rows = 2;
        buffer.ring = true;
        buffer.row_stride = (buffer.size + row_alignment - 1) / row_alignment * row_alignment;
      }
      loop.states.push_back(state);
      states_[{loop.index, carry.next}] = state;
      homes_[carry.variable] = {state, no_node, alternates ? Turn::current : Turn::fixed};
      sinks_[source.body.first - 1].push_back(
          {.code = Code::store, .value = carry.initial, .to = {state}});
      if (is_held) continue;
      sinks_[source.body.last].push_back(
          {.code = Code::store,
           .value = carry.next,
           .to = {state, no_node, alternates ? Turn::next : Turn::fixed},
           .is_home = true});
    }
  }

  /// Breaks are numbered from 1, and a condition that fails comes after them.
  void add_stops(graph::Loop const& loop) {
    auto const number = [&](Index value) {
      return graph_.number(static_cast<double>(value), Type::int32);
    };
    if (loop.enters != no_node) {
      sinks_[loop.body.first - 1].push_back(
          {.code = Code::stop, .value = graph_.where(loop.enters, number(0), number(-1))});
    }
    if (!loop.ends_early()) return;
    NodeId which = number(0);
    if (loop.goes_on != no_node)
      which = graph_.where(loop.goes_on, which, number(std::ssize(loop.breaks) + 1));
    for (auto k = std::ssize(loop.breaks); k > 0; --k)
      which = graph_.where(loop.breaks[k - 1], number(k), which);
    sinks_[loop.body.last].push_back({.code = Code::stop, .value = which});
  }

  void add_final(NodeId id, int index) {
    graph::Loop const& loop = program_.loops[index];
    NodeId const value = graph_[id].operands[0];
    if (auto const state = states_.find({index, value}); state != states_.end()) {
      homes_[id] = {state->second};
      return;
    }
    homes_[id] = {Places::add_buffer(plan_, "", Role::kept, id, graph_[value].line)};
    NodeId const last =
        loop.ends_early() || loop.stepped
            ? no_node
            : graph_.map(Operation::equal, {loop.counter, graph_.argument(loop.count - 1)});
    sinks_[loop.body.last].push_back(
        {.code = Code::store, .value = value, .to = homes_[id], .guard = last, .is_home = true});
  }

  /// The buffer that holds a node once its block is over.
  int keep(NodeId id, std::string const& name, Role role, int line) {
    Node const& node = graph_[id];
    if (node.is<graph::Final>()) return homes_.at(id).buffer;
    auto const [entry, is_new] = left_[node.block].try_emplace(id);
    if (is_new) {
      entry->second = {Places::add_buffer(plan_, name, role, id, line != 0 ? line : node.line)};
      sinks_[node.block].push_back(
          {.code = Code::store, .value = id, .to = entry->second, .is_home = true, .line = line});
    }
    return entry->second.buffer;
  }

  /// A launch is told the counter of its own loop alone. It reads the others from memory.
  void keep_outer_counters(graph::Block block) {
    int const loop = program_.owners[block];
    if (loop == graph::no_loop || program_.loops[loop].parent == graph::no_loop) return;
    auto const is_kept = [&](NodeId id) {
      return graph_[id].block < block && left_[graph_[id].block].contains(id);
    };
    for (NodeId id : reach(graph_, roots_of(sinks_[block]), is_kept)) {
      if (graph_[id].is<graph::Input>() && !graph_[id].operands.empty())
        id = graph_[id].operands[0];
      if (graph_[id].is<graph::Counter>() && id != program_.loops[loop].counter)
        keep(id, "counter", Role::kept, 0);
    }
  }

  void fill(Sequence& steps) {
    for (Step& step : steps) {
      if (auto* const loop = std::get_if<Loop>(&step.work)) {
        fill(loop->body);
        continue;
      }
      auto& block = std::get<Block>(step.work);
      add_passes(plan_, block, make_passes(plan_, homes_, block.number, sinks_[block.number]));
      for (auto const& [id, location] : left_[block.number]) {
        // A saved constant is still cheaper as a constant.
        if (!graph_[id].is<graph::Constant>()) homes_.emplace(id, location);
      }
    }
  }

  Plan& plan_;
  graph::Program& program_;
  Graph& graph_;
  Homes& homes_;
  std::vector<std::vector<Sink>>& sinks_;
  std::vector<Homes> left_;                       ///< What each block leaves for later ones.
  std::map<std::pair<int, NodeId>, int> states_;  ///< By loop and next value.
};

}  // namespace

void add_passes(Plan& plan, Block& block, std::vector<Pass> passes) {
  for (Pass& pass : passes) {
    block.passes.push_back(static_cast<int>(plan.passes.size()));
    plan.passes.push_back(std::move(pass));
  }
}

void number_passes(Plan& plan) {
  std::vector<Pass> ordered;
  for (Block* const block : all<Block>(plan.steps)) {
    block->start = static_cast<int>(ordered.size());
    for (int& pass : block->passes) {
      ordered.push_back(std::move(plan.passes[pass]));
      pass = static_cast<int>(ordered.size()) - 1;
    }
  }
  plan.passes = std::move(ordered);
}

bool schedule(Draft& draft) {
  Scheduler(draft).run();
  tile_for_residence(draft);
  auto const& passes = draft.plan.passes;
  for (Pass const& pass : passes) {
    auto const* sweep = std::get_if<Sweep>(&pass.work);
    if (sweep == nullptr || !sweep->patches) continue;
    if (sweep->patches->shifts()) draft.plan.applied.insert(Optimisation::fuse_stencils);
    if (patch_demand(*sweep).whole_rows) draft.plan.applied.insert(Optimisation::hold_rows);
  }
  return std::any_of(passes.begin(), passes.end(),
                     [](Pass const& pass) { return pass.lines.size() > 1; });
}

}  // namespace tally::plan::detail
