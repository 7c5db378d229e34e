#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

using graph::Binning;
using ops::Operation;

NodeId legalise_bins(Plan& plan, NodeId id) {
  Graph& graph = plan.program.graph;
  Options const& options = plan.options;
  Machine const& machine = options.machine;
  Node const& node = graph[id];
  Binning const binning = node.as<graph::Bins>()->binning;
  bool const fits =
      table_bytes(binning, node.shape[0], machine.least_threads) <= machine.table_bytes;
  if (binning == Binning::weights && (options.reproducible || !fits))
    return sum_bins_in_fixed_point(plan, node);
  if (fits) return id;
  return graph.bins(Binning::integers, {node.operands[0], graph.number(1, Type::int64)},
                    node.shape[0]);
}

/// A coordinate, or a constant, that fits an int32.
bool is_small_index(Graph const& graph, NodeId id) {
  constexpr Index limit = Index{1} << 30;
  if (graph[id].type != Type::int64) return false;
  if (auto const value = graph.value_of(id))
    return value->as<Index>() > -limit && value->as<Index>() < limit;
  Node const& source = graph[id].is<graph::View>() ? graph[graph[id].operands[0]] : graph[id];
  return source.is<graph::Position>() && element_count(source.shape) < limit;
}

/// Cheaper forms for two things that short rows and stencils spend most of their time on.
NodeId cheapen(Graph& graph, NodeId id, Options const& options) {
  Node const& node = graph[id];
  NodeId const first = node.operands[0];
  if ((node.is_map(Operation::less) || node.is_map(Operation::less_equal) ||
       node.is_map(Operation::equal)) &&
      options.narrows_positions() && is_small_index(graph, first) &&
      is_small_index(graph, node.operands[1])) {
    return graph.map(node.as<graph::Map>()->operation,
                     {graph.cast(first, Type::int32), graph.cast(node.operands[1], Type::int32)});
  }
  // A float32 mean: the rounding of a float64 reciprocal is far below that of the sum's terms.
  if (!node.is_map(Operation::to_float32) || !graph[first].is_map(Operation::divide)) return id;
  NodeId const sum = graph[first].operands[0];
  auto const count = graph.value_of(graph[first].operands[1]);
  if (!graph[sum].is<graph::Reduce>() || graph[graph[sum].operands[0]].type != Type::float32 ||
      graph[sum].type != Type::float64 || !count || count->as<double>() < 1 ||
      count->as<double>() > max_elements) {
    return id;
  }
  NodeId const reciprocal =
      graph.map(Operation::divide, {graph.number(1, Type::float64), graph[first].operands[1]});
  return graph.cast(graph.map(Operation::multiply, {sum, reciprocal}), Type::float32);
}

NodeId legalise_call(graph::Program& program, NodeId id) {
  Graph& graph = program.graph;
  std::vector<NodeId> operands = graph[id].operands;
  for (NodeId& operand : operands) {
    Node const& node = graph[operand];
    if (element_count(node.shape) == 0 || element_count(graph[id].shape) == 0) {
      return graph.broadcast(graph.number(0, graph[id].type), graph[id].shape);
    }
    if (!suits_call(program, node)) operand = graph.copy(operand);
  }
  Node const& node = graph[id];
  if (!node.is<graph::Product>() || operands.size() == 2 || node.shape.size() == 1)
    return graph.with_operands(id, std::move(operands));
  // A sparse matrix multiplies one contiguous column at a time.
  auto const transpose = [&](NodeId x) {
    return graph.view(x, {graph[x].shape[1], graph[x].shape[0]}, {{1, 0, 1}, {0, 0, 1}});
  };
  return transpose(
      graph.add(node.kind, node.type, {node.shape[1], node.shape[0]}, {transpose(operands[0])}));
}

}  // namespace

bool suits_call(graph::Program const& program, Node const& node) {
  auto const* input = node.as<graph::Input>();
  return input == nullptr || (node.operands.empty() && !is_strided(node) &&
                              program.inputs[input->input].storage() == storage_of(node.type));
}

bool legalise(Draft& draft) {
  graph::Program& program = draft.plan.program;
  Graph& graph = program.graph;
  rewrite(program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    if (auto const* final = node.as<graph::Final>()) {
      bool const varies =
          program.body_of(program.owners[final->block - 1]).holds(graph[node.operands[0]].block);
      return varies ? id : node.operands[0];
    }
    if (node.is<graph::Map>()) return cheapen(graph, id, draft.plan.options);
    if (node.is<graph::Bins>()) return legalise_bins(draft.plan, id);
    if ((node.is<graph::Reshape>() || node.is<graph::Gather>()) &&
        is_strided(graph[node.operands[0]])) {
      std::vector<NodeId> operands = node.operands;
      operands[0] = graph.copy(operands[0]);
      return graph.with_operands(id, std::move(operands));
    }
    return is_call(node) ? legalise_call(program, id) : id;
  });
  drop_unused_carries(program);
  return true;
}

}  // namespace tally::plan::detail
