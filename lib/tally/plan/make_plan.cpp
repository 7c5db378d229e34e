// The planner: rewrite the graph, list each stage's sinks, gather them into passes, and allocate.

#include <tally/plan/plan.hpp>

#include <tally/plan/detail/rewrite.hpp>
#include <tally/plan/detail/work.hpp>

#include <map>

namespace tally::plan {
namespace {

using namespace detail;
using ops::Operation;

class Planner {
 public:
  explicit Planner(Plan& plan)
      : plan_(plan),
        program_(plan.program),
        graph_(program_.graph),
        sinks_(2 * program_.loops.size() + 1),
        left_(sinks_.size()) {
    plan_.stages.resize(sinks_.size());
  }

  void run() {
    optimise_graph();
    std::vector<NodeId> const kept =
        plan_.options.has(Optimisation::hoist) ? choose_kept(program_) : std::vector<NodeId>{};
    add_inputs();
    for (int loop = 0; loop < std::ssize(program_.loops); ++loop) add_loop(loop);
    for (Stage& stage : plan_.stages) {
      if (stage.loop == none) continue;
      for (graph::FinalValue const& final : program_.loops[stage.loop].finals) {
        if (!homes_.contains(final.value)) add_final(final.value);
        stage.finals.push_back(homes_[final.value].buffer);
      }
    }
    for (graph::Output const& save : program_.saves)
      plan_.saves.push_back(keep(save.value, save.name, Role::saved, save.line));
    for (NodeId const id : kept) keep(id, "line " + std::to_string(graph_[id].line), Role::kept, 0);
    if (!kept.empty()) plan_.applied.insert(Optimisation::hoist);
    for (int check = 0; check < std::ssize(program_.checks); ++check) {
      NodeId const failed = program_.checks[check].failed;
      sinks_[graph_[failed].scope].push_back({.code = Code::fail, .value = failed, .check = check});
    }
    for (graph::Scope scope = 0; scope < std::ssize(sinks_); ++scope) schedule(scope);
    allocate(plan_);
  }

 private:
  void optimise_graph() {
    if (plan_.options.reproducible) make_reproducible(program_);
    legalise(program_, plan_.options);
    drop_unused_carries(program_);
    auto const attempt = [&](Optimisation optimisation, bool (*change)(graph::Program&)) {
      if (plan_.options.has(optimisation) && change(program_)) plan_.applied.insert(optimisation);
    };
    attempt(Optimisation::share_across_edge, share_across_edge);
    attempt(Optimisation::pad_reductions, pad_reductions);
    attempt(Optimisation::contract_products, contract_products);
    drop_unused_carries(program_);
    // These and the carries are listed first, so that a checkpoint suits any number of ranks.
    for (NodeId const id : live_nodes(program_)) {
      if (auto const* final = graph_[id].as<graph::Final>())
        program_.loops[final->loop].finals.push_back({id, std::nullopt, final->is_side});
    }
    if (plan_.options.rank.count > 1) partition(program_, plan_.options.rank);
  }

  void add_inputs() {
    for (graph::Feed const& feed : program_.inputs) {
      Shape shape = feed.description().shape;
      if (feed.frames) shape.erase(shape.begin());
      if (feed.split) shape = feed.split->part_of(shape);
      Role const role = feed.frames ? Role::frames : feed.source ? Role::input : Role::external;
      plan_.inputs.push_back(static_cast<int>(plan_.buffers.size()));
      plan_.buffers.push_back({feed.label, role, feed.storage(),
                               feed.external ? feed.external->span : element_count(shape)});
    }
  }

  void add_loop(int index) {
    graph::Loop& loop = program_.loops[index];
    graph::Scope const scope = graph::inside(index);
    Stage& stage = plan_.stages[scope];
    stage.loop = index;
    graph_.set_line(0);
    stage.columns = choose_columns(program_, index);
    for (Column& column : stage.columns) {
      graph::Record const& record = loop.records[column.record];
      column.buffer = Places::add_buffer(plan_, record.name, Role::history, column.value);
      sinks_[scope].push_back({.code = Code::store,
                               .value = column.value,
                               .to = {column.buffer, row_of(index, record.guard)},
                               .guard = record.guard,
                               .is_home = true,
                               .line = record.line});
    }
    for (graph::Carry const& carry : loop.carries) {
      int const state = Places::add_buffer(plan_, carry.name, Role::state, carry.variable);
      stage.states.push_back(state);
      states_[{index, carry.next}] = state;
      homes_[carry.variable] = {state, no_node, Turn::current};
      sinks_[scope - 1].push_back({.code = Code::store, .value = carry.initial, .to = {state}});
      sinks_[scope].push_back({.code = Code::store,
                               .value = carry.next,
                               .to = {state, no_node, Turn::next},
                               .is_home = true});
    }
    if (loop.breaks.empty()) return;
    NodeId which = graph_.number(0, Type::int32);
    for (auto k = std::ssize(loop.breaks); k > 0; --k) {
      which = graph_.where(loop.breaks[k - 1], graph_.number(static_cast<double>(k), Type::int32),
                           which);
    }
    sinks_[scope].push_back({.code = Code::stop, .value = which});
  }

  /// The history's row for records under a guard: a carried count of the times that it has held.
  NodeId row_of(int loop, NodeId guard) {
    if (guard == no_node) return graph_.counter(loop);
    int const known = graph_.size();
    NodeId const rows = graph_.add(graph::Carried{loop, -1 - guard}, Type::int64, {});
    if (rows >= known) {
      NodeId const next = graph_.map(Operation::add, {rows, graph_.cast(guard, Type::int64)});
      program_.loops[loop].carries.push_back({"rows", rows, graph_.number(0, Type::int64), next});
    }
    return rows;
  }

  void add_final(NodeId id) {
    int const index = graph_[id].as<graph::Final>()->loop;
    graph::Loop const& loop = program_.loops[index];
    NodeId const value = graph_[id].operands[0];
    if (auto const state = states_.find({index, value}); state != states_.end()) {
      homes_[id] = {state->second};
      return;
    }
    homes_[id] = {
        Places::add_buffer(plan_, "line " + std::to_string(graph_[value].line), Role::kept, id)};
    // Any iteration of a loop with a break, or with no known end, may turn out to be its last.
    NodeId const last =
        loop.breaks.empty() && !loop.stepped
            ? graph_.map(Operation::equal, {graph_.counter(index), graph_.argument(loop.count - 1)})
            : no_node;
    sinks_[graph::inside(index)].push_back(
        {.code = Code::store, .value = value, .to = homes_[id], .guard = last, .is_home = true});
  }

  /// The buffer that holds a node once its stage is over.
  int keep(NodeId id, std::string const& label, Role role, int line) {
    Node const& node = graph_[id];
    if (node.is<graph::Final>()) return homes_.at(id).buffer;
    auto const [entry, is_new] = left_[node.scope].try_emplace(id);
    if (is_new) {
      entry->second = {Places::add_buffer(plan_, label, role, id)};
      sinks_[node.scope].push_back(
          {.code = Code::store, .value = id, .to = entry->second, .is_home = true, .line = line});
    }
    return entry->second.buffer;
  }

  void schedule(graph::Scope scope) {
    Stage& stage = plan_.stages[scope];
    for (Pass& pass : make_passes(plan_, homes_, sinks_[scope])) {
      stage.plain.passes.push_back(static_cast<int>(plan_.passes.size()));
      if (pass.lines.size() > 1 && plan_.options.has(Optimisation::fuse_passes))
        plan_.applied.insert(Optimisation::fuse_passes);
      plan_.passes.push_back(std::move(pass));
    }
    if (stage.loop != none && plan_.options.has(Optimisation::fuse_iterations)) {
      fuse_iterations(plan_, stage, homes_, sinks_[scope]);
    }
    for (auto const& [id, location] : left_[scope]) {
      // A saved constant is still cheaper as a constant.
      if (!graph_[id].is<graph::Constant>()) homes_.emplace(id, location);
    }
  }

  Plan& plan_;
  graph::Program& program_;
  Graph& graph_;
  std::vector<std::vector<Sink>> sinks_;  ///< By scope.
  std::vector<Homes> left_;               ///< What each scope leaves for later ones.
  Homes homes_;
  std::map<std::pair<int, NodeId>, int> states_;  ///< By loop and next value.
};

}  // namespace

Plan make_plan(graph::Program program, Options const& options) {
  Plan plan{std::move(program), options};
  Planner(plan).run();
  return plan;
}

}  // namespace tally::plan
