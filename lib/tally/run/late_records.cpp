// The exchanges are combined on the host. What the deck computes from them is a small program of
// its own, which loops over the rows.

#include <tally/run/late_records.hpp>

#include <tally/compile/choice.hpp>
#include <tally/engine/combine.hpp>
#include <tally/graph/queries.hpp>
#include <tally/run/run.hpp>

namespace tally::run {
namespace {

ranks::Bytes combine_rows(graph::Graph const& graph, graph::Node const& exchange,
                          Ingredients const& ingredients, Index rows, int ranks) {
  ranks::Bytes values(rows * bytes_of(exchange));
  std::vector<engine::Shares> operands(exchange.operands.size());
  for (Index row = 0; row < rows; ++row) {
    for (std::size_t k = 0; k < operands.size(); ++k) {
      Index const row_bytes = bytes_of(graph[exchange.operands[k]]);
      operands[k] = {ingredients.at(exchange.operands[k]).data() + row * row_bytes,
                     rows * row_bytes};
    }
    engine::combine(exchange, operands, ranks, values.data() + row * bytes_of(exchange));
  }
  return values;
}

/// A node whose value in each iteration is the next row of `values`.
graph::NodeId add_rows(graph::Program& program, graph::Node const& like, ranks::Bytes values) {
  graph::Graph& graph = program.graph;
  Index const size = element_count(like.shape);
  Shape const all{program.loops[0].count * size};
  values.resize(all[0] * size_of(like.type));
  graph::Input const input{static_cast<int>(program.inputs.size())};
  program.inputs.push_back(
      {"rows", io::make_source({storage_of(like.type), all, std::move(values)})});
  graph::NodeId const first =
      graph.map(ops::Operation::multiply, {program.loops[0].counter, graph.argument(size)});
  return graph.gather(graph.add(input, like.type, all),
                      graph.map(ops::Operation::add, {first, graph.position(like.shape)}));
}

}  // namespace

ranks::Bytes finish_late_record(Site const& site, graph::NodeId value,
                                Ingredients const& ingredients, Index rows) {
  graph::Graph const& graph = site.plan.program.graph;
  int const ranks = site.communicator.size();
  if (is_exchange(graph[value])) return combine_rows(graph, graph[value], ingredients, rows, ranks);

  graph::Program rest{.matrices = site.plan.program.matrices};
  rest.open_loop({.count = rows});
  rest.close_loop();
  auto const is_known = [&](graph::NodeId id) {
    return ingredients.contains(id) || is_exchange(graph[id]);
  };
  std::unordered_map<graph::NodeId, graph::NodeId> copies;
  for (graph::NodeId const id : graph::reach(graph, {value}, is_known)) {
    graph::Node const& node = graph[id];
    if (is_known(id)) {
      copies[id] =
          add_rows(rest, node,
                   ingredients.contains(id) ? ingredients.at(id)
                                            : combine_rows(graph, node, ingredients, rows, ranks));
      continue;
    }
    std::vector<graph::NodeId> operands = node.operands;
    for (graph::NodeId& operand : operands) operand = copies.at(operand);
    copies[id] = rest.graph.add(node.kind, node.type, node.shape, std::move(operands));
  }
  rest.loops[0].records.push_back(
      {{"value", copies.at(value),
        std::vector<std::shared_ptr<io::Axis const>>(graph[value].shape.size())}});

  plan::Plan const plan = compile::plan_for(rest, {compile::EngineChoice::interpreted});
  Run run(site.device, plan);
  while (run.step()) {
  }
  return std::move(run.take_results().results[0].array.bytes);
}

}  // namespace tally::run
