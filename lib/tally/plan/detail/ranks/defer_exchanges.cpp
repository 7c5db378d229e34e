// An exchange that only records read need not be in the loop. The history then keeps each rank's
// side of it, and the run finishes all the rows at once.

#include <tally/plan/detail/passes/make_passes.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// A record's columns may be this much larger than its value. Past that, as for the greatest of a
/// million bins, an exchange in each iteration costs less than the history would.
constexpr Index most_growth = 8, free_elements = 256;

class Deferral {
 public:
  Deferral(graph::Program const& program, int loop)
      : graph_(program.graph), loop_(program.loops[loop]) {
    for (graph::Carry const& carry : loop_.carries) urgent_.push_back(carry.next);
    for (graph::Check const& check : program.checks) urgent_.push_back(check.failed);
    for (graph::FinalValue const& final : loop_.finals)
      urgent_.push_back(graph_[final.value].operands[0]);
    urgent_.insert(urgent_.end(), loop_.breaks.begin(), loop_.breaks.end());
    urgent_.push_back(loop_.goes_on);
    std::vector<NodeId> values;
    for (graph::Record const& record : loop_.records) {
      values.push_back(record.value);
      urgent_.insert(urgent_.end(), {record.guard, record.rows});
    }
    body_ = reach_within(graph_, values, loop_.body.last);
    for (NodeId const id : body_) {
      auto const& operands = graph_[id].operands;
      if (is_exchange(graph_[id])) urgent_.insert(urgent_.end(), operands.begin(), operands.end());
      if (!operands.empty() && is_updated_in_place(program, operands[0])) urgent_.push_back(id);
    }
  }

  /// Nothing, if a record turns out to need its exchanges at once. That is then noted.
  std::optional<std::vector<Column>> try_columns() {
    find_late();
    std::size_t const known = urgent_.size();
    std::vector<Column> columns;
    for (int record = 0; record < std::ssize(loop_.records); ++record) {
      NodeId const value = loop_.records[record].value;
      Index elements = 0;
      for (NodeId const id : ingredients(value)) {
        columns.push_back({record, id});
        elements += element_count(graph_[id].shape);
      }
      if (elements > most_growth * element_count(graph_[value].shape) + free_elements)
        urgent_.push_back(value);
    }
    return urgent_.size() == known ? std::optional(columns) : std::nullopt;
  }

 private:
  void find_late() {
    std::vector<NodeId> const needed = reach_within(graph_, urgent_, loop_.body.last);
    auto const is_late = [&](NodeId id) { return late_.contains(id); };
    late_.clear();
    for (NodeId const id : body_) {
      auto const& operands = graph_[id].operands;
      bool const waits =
          is_exchange(graph_[id]) && !std::binary_search(needed.begin(), needed.end(), id);
      if (waits || std::any_of(operands.begin(), operands.end(), is_late)) late_.insert(id);
    }
  }

  std::vector<NodeId> ingredients(NodeId value) const {
    if (!late_.contains(value)) return {value};
    std::vector<NodeId> nodes =
        reach(graph_, {value}, [&](NodeId id) { return !late_.contains(id); });
    std::erase_if(
        nodes, [&](NodeId id) { return late_.contains(id) || graph_[id].is<graph::Constant>(); });
    return nodes;
  }

  Graph const& graph_;
  graph::Loop const& loop_;
  std::vector<NodeId> urgent_;  ///< What the loop itself needs.
  std::vector<NodeId> body_;
  std::unordered_set<NodeId> late_;  ///< The exchanges that can wait, and all that reads them.
};

}  // namespace

std::vector<Column> choose_columns(graph::Program const& program, int loop) {
  Deferral deferral(program, loop);
  while (true) {
    if (auto columns = deferral.try_columns()) return std::move(*columns);
  }
}

}  // namespace tally::plan::detail
