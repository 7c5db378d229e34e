// An assignment to a part is a `where` over the whole array, which fuses with other work on the
// whole. If a loop has no such work, that costs far more than the part does. So where a carried
// array passes through nothing but such assignments, and is otherwise only read in parts, they
// become Scatter nodes, which all share the variable's one buffer.

#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr int most_updates = 256;

struct Update {
  NodeId node;
  std::vector<std::pair<NodeId, bool>>
      conditions;  ///< Scalars, and the values that they must have.

  bool operator==(Update const&) const = default;
};
using Updates = std::vector<Update>;

/// How a carried array gets to its next value.
class Chain {
 public:
  Chain(graph::Program const& program, NodeId variable)
      : program_(program), versions_{{variable, Updates{}}} {}

  /// Null unless a node is the variable after some updates.
  Updates const* follow(NodeId id, int depth = 0) {
    if (versions_.contains(id)) return &versions_[id];
    Node const& node = program_.graph[id];
    if (depth > most_updates || !node.is_map(ops::Operation::where)) return nullptr;
    Updates const* const otherwise = follow(node.operands[2], depth + 1);
    if (otherwise == nullptr) return nullptr;
    Updates updates = *otherwise;
    if (program_.parts.contains(id)) {
      updates.push_back({id});
      return &(versions_[id] = std::move(updates));
    }
    NodeId const condition = node.operands[0];
    Updates const* const chosen =
        program_.graph[condition].is_scalar() ? follow(node.operands[1], depth + 1) : nullptr;
    if (chosen == nullptr) return nullptr;
    auto const [rest, other] = std::ranges::mismatch(updates, *chosen);
    std::for_each(rest, updates.end(),
                  [&](Update& update) { update.conditions.emplace_back(condition, false); });
    std::for_each(other, chosen->end(), [&](Update const& update) {
      updates.emplace_back(update).conditions.emplace_back(condition, true);
    });
    return std::ssize(updates) > most_updates ? nullptr : &(versions_[id] = std::move(updates));
  }

  std::map<NodeId, Updates> const& versions() const { return versions_; }

 private:
  graph::Program const& program_;
  std::map<NodeId, Updates> versions_;
};

class Updater {
 public:
  explicit Updater(graph::Program& program)
      : program_(program), graph_(program.graph), users_(graph_.size()), roots_(graph_.size()) {
    for (NodeId const id : live_nodes(program)) {
      for (NodeId const operand : graph_[id].operands) users_[operand].push_back(id);
    }
    for_each_result(program, [&](NodeId root, graph::Block) { ++roots_[root]; });
    for (graph::Loop const& loop : program.loops) {
      for (graph::Carry const& carry : loop.carries) {
        if (!users_[carry.variable].empty()) ++roots_[carry.initial], ++roots_[carry.next];
      }
    }
  }

  bool run() {
    for (graph::Loop& loop : program_.loops) {
      for (graph::Carry& carry : loop.carries) consider(loop, carry);
    }
    if (scatters_.empty()) return false;
    // The rewrite reaches only live nodes, so the parts pose as outputs while it runs.
    std::size_t const saves = program_.saves.size();
    for (auto const& [version, scatter] : scatters_) {
      for (Update const& update : scatter.updates) {
        graph::Part const& part = program_.parts.at(update.node);
        program_.saves.insert(program_.saves.end(), {{"", part.indices}, {"", part.values}});
      }
    }
    rewrite(program_, [&](NodeId old, NodeId id) {
      return renewed_[old] = scatters_.contains(old) ? scatter(scatters_[old]) : id;
    });
    program_.saves.resize(saves);
    return true;
  }

 private:
  struct Scatters {
    NodeId variable;
    graph::Block block;
    Updates updates;
  };

  /// After a `break` nothing reads the next value, so it may as well be the final one.
  NodeId last_value(graph::Loop const& loop, NodeId next) const {
    for (NodeId const user : users_[next]) {
      Node const& node = graph_[user];
      if (node.is_map(ops::Operation::where) && node.operands[2] == next &&
          std::ranges::count(loop.breaks, node.operands[0]) > 0)
        return last_value(loop, user);
    }
    return next;
  }

  void consider(graph::Loop const& loop, graph::Carry& carry) {
    if (users_[carry.variable].empty()) return;
    Chain chain(program_, carry.variable);
    NodeId const last = last_value(loop, carry.next);
    Updates const* const all = chain.follow(last);
    if (all == nullptr || all->empty()) return;
    for (auto const& [version, updates] : chain.versions()) {
      if (roots_[version] > (version == carry.next ? 1 : 0)) return;
      // Only the versions on the way to the last are ever in the buffer.
      bool const is_held = std::ranges::mismatch(updates, *all).in1 == updates.end() &&
                           (updates.empty() || graph_[version].block == loop.body.last);
      NodeId const overwritten = updates.size() < all->size() ? (*all)[updates.size()].node : last;
      for (NodeId const user : users_[version]) {
        Node const& node = graph_[user];
        if (chain.versions().contains(user) || (node.is<graph::Final>() && version == last))
          continue;
        bool const reads_part = (node.is<graph::View>() || node.is<graph::Gather>()) &&
                                node.operands.back() != (node.is<graph::View>() ? user : version) &&
                                2 * element_count(distinct_shape(node)) <= size_of_whole(carry);
        bool const is_in_time = node.is<graph::View>() || version == last || user < overwritten;
        if (!is_held || !reads_part || !is_in_time) return;
      }
    }
    carry.next = last;
    for (auto const& [version, updates] : chain.versions()) {
      if (!updates.empty()) scatters_[version] = {carry.variable, loop.body.last, updates};
    }
  }

  Index size_of_whole(graph::Carry const& carry) const {
    return element_count(graph_[carry.variable].shape);
  }

  NodeId scatter(Scatters const& scatters) {
    using ops::Operation;
    NodeId whole = scatters.variable;
    for (auto const& [node, conditions] : scatters.updates) {
      graph::Part const& part = program_.parts.at(node);
      NodeId guard = graph_.number(1, Type::boolean);
      for (auto const& [condition, wanted] : conditions) {
        NodeId const own = renewed_.at(condition);
        guard = graph_.map(Operation::bitwise_and,
                           {guard, wanted ? own : graph_.map(Operation::invert, {own})});
      }
      graph_.set_line(graph_[node].line);
      whole = graph_.add(graph::Scatter{scatters.block}, graph_[node].type, graph_[node].shape,
                         {whole, renewed_.at(part.indices), renewed_.at(part.values), guard});
    }
    return whole;
  }

  graph::Program& program_;
  Graph& graph_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<int> roots_;  ///< How often each node is one.
  std::map<NodeId, Scatters> scatters_;
  std::unordered_map<NodeId, NodeId> renewed_;
};

}  // namespace

bool update_parts(Draft& draft) {
  return !draft.plan.program.parts.empty() && Updater(draft.plan.program).run();
}

}  // namespace tally::plan::detail
