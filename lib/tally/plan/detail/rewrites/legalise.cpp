#include <tally/formulas/fixed_point.hpp>
#include <tally/formulas/symbol.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

using graph::Binning;
using ops::Operation;

NodeId sum_bins_in_fixed_point(Graph& graph, Node const& bins) {
  using Symbol = formulas::Symbol<Graph>;
  using FixedPoint = formulas::FixedPoint<Symbol>;
  NodeId const key = bins.operands[0];
  auto const table = [&](Binning binning, Symbol terms) {
    return Symbol{graph, graph.bins(binning, {key, terms.id}, bins.shape[0])};
  };
  Symbol const weight = Symbol{graph, bins.operands[1]}.as(Type::float64);
  Symbol const scales = table(Binning::greatest, FixedPoint::scale_of(weight));
  Symbol const bits{graph,
                    graph.argument(formulas::fixed_point_bits(element_count(graph[key].shape)))};
  FixedPoint const format(bits.as(Type::float64));
  Symbol const scale{graph, graph.gather(scales.id, graph.cast(key, Type::int64))};
  auto const words = format.split(weight, scale), pulls = FixedPoint::pulls(weight);
  Symbol const is_spoilt = FixedPoint::is_spoilt(scale);
  Symbol const highs = table(Binning::integers, where(is_spoilt, pulls.high, words.high));
  Symbol const lows = table(Binning::integers, where(is_spoilt, pulls.low, words.low));
  return format.join({highs, lows}, scales).id;
}

NodeId legalise_bins(Graph& graph, NodeId id, Options const& options) {
  Machine const& machine = options.machine;
  Node const& node = graph[id];
  Binning const binning = node.as<graph::Bins>()->binning;
  bool const fits =
      table_bytes(binning, node.shape[0], machine.least_threads) <= machine.table_bytes;
  if (binning == Binning::weights && (options.reproducible || !fits))
    return sum_bins_in_fixed_point(graph, node);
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
NodeId cheapen(Graph& graph, NodeId id) {
  Node const& node = graph[id];
  NodeId const first = node.operands[0];
  if ((node.is_map(Operation::less) || node.is_map(Operation::less_equal) ||
       node.is_map(Operation::equal)) &&
      is_small_index(graph, first) && is_small_index(graph, node.operands[1])) {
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

/// Libraries take whole buffers of the operand's own type, not narrow ones or rows of a ring.
NodeId legalise_call(graph::Program& program, NodeId id) {
  Graph& graph = program.graph;
  std::vector<NodeId> operands = graph[id].operands;
  for (NodeId& operand : operands) {
    Node const& node = graph[operand];
    if (element_count(node.shape) == 0 || element_count(graph[id].shape) == 0) {
      return graph.broadcast(graph.number(0, graph[id].type), graph[id].shape);
    }
    auto const* input = node.as<graph::Input>();
    bool const unfit =
        input != nullptr &&
        (!node.operands.empty() || program.inputs[input->input].storage() != storage_of(node.type));
    if (unfit || is_strided(node)) operand = graph.copy(operand);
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
    if (node.is<graph::Map>()) return cheapen(graph, id);
    if (node.is<graph::Bins>()) return legalise_bins(graph, id, draft.plan.options);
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
