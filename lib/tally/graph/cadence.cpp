#include <tally/graph/cadence.hpp>

#include <tally/graph/queries.hpp>

#include <algorithm>
#include <array>

namespace tally::graph {

bool follows_from(Graph const& graph, NodeId value, NodeId counter) {
  return std::ranges::all_of(reach(graph, {value}, [](NodeId) { return false; }), [&](NodeId id) {
    return id == counter || graph[id].is<Constant>() || graph[id].is<Map>();
  });
}

Cadence::Cadence(Graph const& graph, NodeId guard) {
  auto const ids = reach(graph, {guard}, [](NodeId) { return false; });
  for (NodeId const id : ids) {
    Step& step = nodes_.emplace_back(Step{&graph[id]});
    for (NodeId const operand : graph[id].operands) {
      step.operands.push_back(std::lower_bound(ids.begin(), ids.end(), operand) - ids.begin());
    }
  }
}

bool Cadence::holds(Index iteration) const {
  values_.resize(nodes_.size());
  for (std::size_t k = 0; k < nodes_.size(); ++k) {
    Node const* const node = nodes_[k].node;
    std::vector<std::size_t> const& operands = nodes_[k].operands;
    std::array<ops::Scalar, 3> given;
    std::transform(operands.begin(), operands.end(), given.begin(),
                   [&](std::size_t operand) { return values_[operand]; });
    values_[k] = node->is<Counter>() ? ops::Scalar::of(iteration)
                 : node->is<Constant>()
                     ? node->as<Constant>()->value
                     : ops::evaluate(node->as<Map>()->operation, {given.data(), operands.size()});
  }
  return nodes_.empty() || values_.back().as<bool>();
}

void Cadence::extend(Index iterations) {
  for (; !nodes_.empty() && known_ < iterations; ++known_) {
    if (holds(known_)) held_.push_back(known_);
  }
}

Index Cadence::rows(Index iterations) const {
  if (nodes_.empty()) return iterations;
  return forgotten_ + (std::ranges::lower_bound(held_, iterations) - held_.begin());
}

void Cadence::forget_before(Index iteration) {
  forgotten_ +=
      static_cast<Index>(std::erase_if(held_, [&](Index own) { return own < iteration; }));
}

}  // namespace tally::graph
