#include <tally/run/cadence.hpp>

#include <tally/graph/queries.hpp>

#include <algorithm>
#include <array>

namespace tally::run {

Cadence::Cadence(graph::Graph const& graph, graph::NodeId guard) {
  auto const ids = graph::reach(graph, {guard}, [](graph::NodeId) { return false; });
  for (graph::NodeId const id : ids) {
    Step& step = nodes_.emplace_back(Step{&graph[id]});
    for (graph::NodeId const operand : graph[id].operands) {
      step.operands.push_back(std::lower_bound(ids.begin(), ids.end(), operand) - ids.begin());
    }
  }
}

void Cadence::extend(Index iterations) {
  std::vector<ops::Scalar> values(nodes_.size());
  for (; !nodes_.empty() && known_ < iterations; ++known_) {
    for (std::size_t k = 0; k < nodes_.size(); ++k) {
      graph::Node const* const node = nodes_[k].node;
      std::vector<std::size_t> const& operands = nodes_[k].operands;
      std::array<ops::Scalar, 3> given;
      std::transform(operands.begin(), operands.end(), given.begin(),
                     [&](std::size_t operand) { return values[operand]; });
      values[k] = node->is<graph::Counter>()    ? ops::Scalar::of(known_)
                  : node->is<graph::Constant>() ? node->as<graph::Constant>()->value
                                                : ops::evaluate(node->as<graph::Map>()->operation,
                                                                {given.data(), operands.size()});
    }
    if (values.back().as<bool>()) held_.push_back(known_);
  }
}

Index Cadence::rows(Index iterations) const {
  return nodes_.empty() ? iterations
                        : std::lower_bound(held_.begin(), held_.end(), iterations) - held_.begin();
}

}  // namespace tally::run
