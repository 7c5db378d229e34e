// Rewrites a program for one of several ranks. Going back from the results, it finds the forms in
// which each node is wanted; going forward, it makes them. What differs between ranks is data, not
// constants that might fold, so every rank gets the same passes and meets the same exchanges.

#include <tally/error.hpp>
#include <tally/plan/detail/ranks/distribution.hpp>
#include <tally/plan/detail/ranks/rank_nodes.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <fmt/core.h>

#include <bitset>
#include <utility>

namespace tally::plan::detail {
namespace {

char const* obstacle_in(Node const& user) {
  if (user.is<graph::Product>()) return "a matrix product";
  if (user.is<graph::Gather>()) return "a gather from a large array";
  if (user.is<graph::Scan>()) return "cumsum() along the first axis";
  if (auto const* library = user.as<graph::Library>()) return name_of(library->routine);
  if (user.is<graph::Reshape>()) return "this reshape of the first axis";
  return "a shift, slice or transpose of the first axis";
}

class Partition {
 public:
  Partition(graph::Program& program, Rank const& rank)
      : program_(program),
        graph_(program.graph),
        rank_(rank),
        live_(live_nodes(program)),
        distribution_(program, live_, rank),
        nodes_(program, rank.index),
        wanted_(graph_.size()) {}

  void run() {
    for_each_root([&](NodeId& root, Form form) { wanted_[root].set(form); });
    for (auto id = live_.rbegin(); id != live_.rend(); ++id) pass_wants_down(*id);
    for (NodeId const id : live_) {
      for (Form form = 0; form <= whole; ++form) {
        if (wanted_[id][form]) made(id, form);
      }
    }
    for_each_root([&](NodeId& root, Form form) { root = made(root, form); });
  }

 private:
  /// Calls `f(root, form)`, and notes the split of those that the run must put together.
  template <class F>
  void for_each_root(F const& f) {
    auto const hold = [&](NodeId& root, Form form, std::optional<graph::Split>& split) {
      if (form != whole) split = distribution_.split(graph_[root].shape, form);
      f(root, form);
    };
    for (graph::Output& save : program_.saves)
      hold(save.value, distribution_.cheapest({&save.value, 1}), save.split);
    // Every rank has the other results whole.
    std::vector<graph::Output> saves = std::exchange(program_.saves, {});
    for_each_result(program_, [&](NodeId& root, graph::Block) { f(root, whole); });
    program_.saves = std::move(saves);
    for (graph::Loop& loop : program_.loops) {
      for (graph::FinalValue& final : loop.finals)
        hold(final.value, distribution_.home(final.value), final.split);
      for (graph::Carry& carry : loop.carries) {
        Form const form = distribution_.home(carry.variable);
        f(carry.initial, form);
        f(carry.next, form);
        hold(carry.variable, form, carry.split);
      }
    }
  }

  /// The forms of the operands of a node that is whole by nature.
  std::vector<Form> forms_for_whole(NodeId id) const {
    Node const& node = graph_[id];
    if (distribution_.picks(id)) return {distribution_.home(node.operands[0])};
    bool const merges =
        (node.is<graph::Reduce>() || node.is<graph::Bins>()) && element_count(node.shape) > 0;
    std::vector<Form> forms(node.operands.size(),
                            merges ? distribution_.cheapest(node.operands) : whole);
    return forms;
  }

  void pass_wants_down(NodeId id) {
    Node const& node = graph_[id];
    Form const home = distribution_.home(id);
    for (Form axis = 0; axis < whole; ++axis) {
      if (!wanted_[id][axis] || distribution_.operand_forms(id, axis)) continue;
      if (distribution_.is_spread(id)) refuse(node.line, "a transpose of the first axis");
      wanted_[id].set(whole);
    }
    if (wanted_[id][whole]) wanted_[id].set(home);
    for (Form form = 0; form <= whole; ++form) {
      if (!wanted_[id][form] || (form == whole && home != whole)) continue;
      auto const forms =
          form == whole ? forms_for_whole(id) : distribution_.operand_forms(id, form);
      for (std::size_t k = 0; forms && k < forms->size(); ++k)
        want(id, node.operands[k], (*forms)[k]);
    }
  }

  void want(NodeId user, NodeId operand, Form form) {
    bool const broadcasts = graph_[user].is<graph::View>() && distribution_.home(user) != whole;
    bool const needs_whole =
        form == whole ? !broadcasts : !distribution_.operand_forms(operand, form);
    if (needs_whole && distribution_.is_spread(operand))
      refuse(graph_[user].line, obstacle_in(graph_[user]));
    wanted_[operand].set(form);
  }

  [[noreturn]] void refuse(int line, char const* what) const {
    throw DeckError(program_.diagnostic(
        line, fmt::format("{} cannot be split among MPI ranks: use one rank, or raise --split-from "
                          "so that each holds the array whole",
                          what)));
  }

  /// Its operands are made already, so this goes no deeper than the node's other forms.
  NodeId made(NodeId id, Form form) {
    if (auto const found = made_.find({id, form}); found != made_.end()) return found->second;
    graph_.set_line(graph_[id].line);
    return made_[{id, form}] = form == whole ? make_whole(id) : make_part(id, form);
  }

  std::vector<NodeId> operands_in(Node const& node, std::vector<Form> const& forms) {
    std::vector<NodeId> operands;
    for (std::size_t k = 0; k < forms.size(); ++k)
      operands.push_back(made(node.operands[k], forms[k]));
    return operands;
  }

  NodeId make_whole(NodeId id) {
    Node const& node = graph_[id];
    if (Form const home = distribution_.home(id); home != whole) {
      NodeId const part = made(id, home);
      return graph_.add(graph::Join{distribution_.split(node.shape, home)}, node.type, node.shape,
                        {graph_[part].is<graph::Input>() ? graph_.copy(part) : part});
    }
    std::vector<Form> const forms = forms_for_whole(id);
    std::vector<NodeId> operands = operands_in(node, forms);
    if (forms.empty() || forms[0] == whole) return graph_.with_operands(id, std::move(operands));
    graph::Split const split = distribution_.split(graph_[node.operands[0]].shape, forms[0]);
    if (node.is<graph::View>())
      return graph_.broadcast(nodes_.pick(node, split, operands[0]), node.shape);
    return nodes_.merge(node, split, std::move(operands));
  }

  NodeId make_part(NodeId id, Form axis) {
    Node const& node = graph_[id];
    graph::Split const split = distribution_.split(node.shape, axis);
    auto const forms = distribution_.operand_forms(id, axis);
    if (!forms) return nodes_.part_of(made(id, whole), split);
    if (node.is<graph::Position>()) return nodes_.positions(node.shape, split);

    Shape const shape = split.part_of(node.shape);
    std::vector<NodeId> operands = operands_in(node, *forms);
    if (auto const* view = node.as<graph::View>())
      return graph_.view(operands[0], shape, view->coordinates);
    graph::Kind kind = node.kind;
    if (auto* const random = std::get_if<graph::Random>(&kind))
      random->first = split.rows(rank_.index).first * strides_of(node.shape)[axis];
    if (auto const* input = node.as<graph::Input>()) program_.inputs[input->input].split = split;
    return graph_.add(std::move(kind), node.type, shape, std::move(operands));
  }

  graph::Program& program_;
  Graph& graph_;
  Rank rank_;
  std::vector<NodeId> live_;
  Distribution distribution_;
  RankNodes nodes_;
  std::vector<std::bitset<whole + 1>> wanted_;
  std::map<std::pair<NodeId, Form>, NodeId> made_;
};

}  // namespace

// Carries and finals are settled first, so that a checkpoint suits any number of ranks.
bool partition(Draft& draft) {
  graph::Program& program = draft.plan.program;
  drop_unused_carries(program);
  for (NodeId const id : live_nodes(program)) {
    auto const* final = program.graph[id].as<graph::Final>();
    if (final == nullptr) continue;
    program.loops[program.owners[final->block - 1]].finals.push_back({id, {}, final->is_side});
  }
  if (draft.plan.options.rank.count > 1) Partition(program, draft.plan.options.rank).run();
  program.is_settled = true;
  return true;
}

}  // namespace tally::plan::detail
