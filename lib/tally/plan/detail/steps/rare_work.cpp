#include <tally/plan/detail/steps/rare_work.hpp>

#include <tally/graph/cadence.hpp>

#include <algorithm>

namespace tally::plan::detail {

std::set<NodeId> rare_guards(Draft const& draft, Loop const& loop, int stretch) {
  Graph const& graph = draft.plan.program.graph;
  graph::Loop const& source = draft.plan.source_of(loop);
  Index const sample = std::min<Index>(source.count, 1024);
  Index held = 0;
  std::set<NodeId> guards;
  for (Sink const& sink : draft.sinks[loop.last_block().number]) {
    if (sink.guard == no_node || guards.contains(sink.guard) ||
        !graph::follows_from(graph, sink.guard, source.counter))
      continue;
    guards.insert(sink.guard);
    graph::Cadence cadence(graph, sink.guard);
    cadence.extend(sample);
    held += cadence.rows(sample);
    if (2 * held * stretch > sample) return {};
  }
  return guards;
}

NodeId any_of(Graph& graph, std::set<NodeId> const& guards) {
  NodeId any = no_node;
  for (NodeId const guard : guards)
    any = any == no_node ? guard : graph.map(ops::Operation::bitwise_or, {any, guard});
  return any;
}

}  // namespace tally::plan::detail
