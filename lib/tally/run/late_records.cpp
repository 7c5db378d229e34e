// The exchanges are made on the host, for many rows at once. What the deck computes from them is a
// small program of its own, which loops over the rows.

#include <tally/run/late_records.hpp>

#include <tally/compile/choice.hpp>
#include <tally/engine/states.hpp>
#include <tally/graph/queries.hpp>
#include <tally/run/run.hpp>

#include <cstring>

namespace tally::run {
namespace {

using graph::Node;
using graph::NodeId;

/// The split of several rows of an array.
graph::Split stacked(graph::Split split, Index rows) {
  auto const prepend = [](std::vector<Index>& list, Index value) {
    list.insert(list.begin(), value);
  };
  prepend(split.whole, rows), prepend(split.block, rows);
  for (auto& [origin, box] : split.parts)
    prepend(origin, 0), prepend(box.first, 0), prepend(box.end, rows);
  return split;
}

Spread spread_of(Node const& move, ranks::Bytes block, Index rows) {
  return {stacked(*move.as<graph::Move>()->from, rows), size_of(move.type), std::move(block)};
}

/// A node whose value in each iteration is the next row of `values`.
NodeId add_rows(graph::Program& program, Node const& like, ranks::Bytes values) {
  graph::Graph& graph = program.graph;
  Index const size = element_count(like.shape);
  Shape const all{program.loops[0].count * size};
  graph::Input const input{static_cast<int>(program.inputs.size())};
  program.inputs.push_back(
      {"rows", io::make_source({storage_of(like.type), all, std::move(values)})});
  NodeId const first =
      graph.map(ops::Operation::multiply, {program.loops[0].counter, graph.argument(size)});
  return graph.gather(graph.add(input, like.type, all),
                      graph.map(ops::Operation::add, {first, graph.position(like.shape)}));
}

class Finisher {
 public:
  Finisher(Site const& site, NodeId value, Ingredients const& ingredients)
      : site_(site),
        graph_(site.plan.program.graph),
        ingredients_(ingredients),
        nodes_(graph::reach(graph_, {value}, [&](NodeId id) { return is_known(id); })) {}

  /// How many rows to finish at once.
  Index batch() const {
    Index bytes = 1;
    for (NodeId const id : nodes_) {
      if (is_known(id)) bytes += bytes_of(graph_[id]);
    }
    return std::max<Index>(Spread::piece_bytes / bytes, 1);
  }

  /// All ranks make the call. The first gets the rows of all that the rest is computed from.
  Ingredients exchange(io::Rows rows) const {
    Ingredients known;
    for (NodeId const id : nodes_) {
      if (ingredients_.contains(id))
        known[id] = own(id, rows);
      else if (graph_[id].is<graph::Merge>())
        known[id] = merge(graph_[id], rows);
      else if (graph_[id].is<graph::Move>())
        known[id] = gather(graph_[id], rows);
    }
    return known;
  }

  ranks::Bytes compute(Ingredients known, Index rows) const {
    constexpr Index few_rows = 256;
    if (is_known(nodes_.back())) return std::move(known.at(nodes_.back()));
    bool const is_arithmetic = std::ranges::all_of(nodes_, [&](NodeId id) {
      Node const& node = graph_[id];
      auto const* const map = node.as<graph::Map>();
      return node.is_scalar() &&
             (is_known(id) || node.is<graph::Constant>() ||
              (map != nullptr && ops::signature(map->operation).cost < ops::library_cost));
    });
    return is_arithmetic && rows <= few_rows ? evaluate(known, rows) : run(std::move(known), rows);
  }

 private:
  bool is_known(NodeId id) const { return ingredients_.contains(id) || is_exchange(graph_[id]); }

  ranks::Bytes own(NodeId id, io::Rows rows) const {
    auto const first = ingredients_.at(id).begin() + rows.first * bytes_of(graph_[id]);
    return {first, first + rows.count * bytes_of(graph_[id])};
  }

  ranks::Bytes merge(Node const& node, io::Rows rows) const {
    engine::States states;
    states.add(node, rows.count);
    ranks::Bytes mine(states.bytes()), all(states.bytes()), values(rows.count * bytes_of(node));
    graph::SharedSplit const& split = node.as<graph::Merge>()->split;
    if (split) states.clear(mine.data());
    for (std::size_t k = 0; k < node.operands.size(); ++k) {
      ranks::Bytes const words = own(node.operands[k], rows);
      auto const put = [&](Index to, Index from, Index count) {
        std::memcpy(&mine[states.offset_of(0, k) + to * sizeof(Index)],
                    &words[from * sizeof(Index)], count * sizeof(Index));
      };
      Index const count = rows.count * element_count(node.shape);
      split ? stacked(*split, rows.count).for_each_run(site_.communicator.rank(), 0, count, put)
            : put(0, 0, count);
    }
    states.merge(site_.communicator.transport(), mine.data(), all.data());
    states.finish(0, all.data(), values.data());
    return values;
  }

  ranks::Bytes gather(Node const& node, io::Rows rows) const {
    Index const bytes = rows.count * bytes_of(node);
    ranks::Bytes values(site_.communicator.is_first() ? bytes : 0);
    spread_of(node, own(node.operands[0], rows), rows.count)
        .gather(site_.communicator, 0, bytes, values.data());
    return values;
  }

  /// The host rounds plain arithmetic as the device does, and needs no plan for it.
  ranks::Bytes evaluate(Ingredients const& known, Index rows) const {
    Index const bytes = bytes_of(graph_[nodes_.back()]);
    ranks::Bytes results(rows * bytes);
    std::unordered_map<NodeId, ops::Scalar> values;
    for (Index row = 0; row < rows; ++row) {
      for (NodeId const id : nodes_) {
        Node const& node = graph_[id];
        ops::Scalar value = graph_.value_of(id).value_or(ops::Scalar{node.type, 0});
        if (is_known(id)) {
          std::memcpy(&value.bits, &known.at(id)[row * bytes_of(node)], bytes_of(node));
        } else if (auto const* const map = node.as<graph::Map>()) {
          std::vector<ops::Scalar> operands;
          for (NodeId const operand : node.operands) operands.push_back(values[operand]);
          value = ops::evaluate(map->operation, operands);
        }
        values[id] = value;
      }
      std::memcpy(&results[row * bytes], &values[nodes_.back()].bits, bytes);
    }
    return results;
  }

  ranks::Bytes run(Ingredients known, Index rows) const {
    graph::Program rest{.matrices = site_.plan.program.matrices};
    rest.open_loop({.count = rows});
    rest.close_loop();
    std::unordered_map<NodeId, NodeId> copies;
    for (NodeId const id : nodes_) {
      Node const& node = graph_[id];
      if (is_known(id)) {
        copies[id] = add_rows(rest, node, std::move(known.at(id)));
        continue;
      }
      std::vector<NodeId> operands = node.operands;
      for (NodeId& operand : operands) operand = copies.at(operand);
      copies[id] = rest.graph.add(node.kind, node.type, node.shape, std::move(operands));
    }
    NodeId const value = nodes_.back();
    rest.loops[0].records.push_back(
        {{"value", copies.at(value),
          std::vector<std::shared_ptr<io::Axis const>>(graph_[value].shape.size())}});

    plan::Plan const plan = compile::plan_for(rest, {compile::EngineChoice::interpreted});
    Run run(site_.device, plan);
    while (run.step()) {
    }
    return std::move(run.take_results().results[0].array.bytes);
  }

  Site const& site_;
  graph::Graph const& graph_;
  Ingredients const& ingredients_;
  std::vector<NodeId> nodes_;  ///< The value comes last.
};

}  // namespace

void finish_late_record(Site const& site, NodeId value, Ingredients ingredients, Index rows,
                        std::function<void(Index, std::span<std::byte>)> const& put) {
  ranks::Communicator const& communicator = site.communicator;
  auto const on_first = [&](std::function<void()> const& work) {
    communicator.together([&] {
      if (communicator.is_first()) work();
    });
  };
  Node const& node = site.plan.program.graph[value];
  if (node.is<graph::Move>()) {
    // Even one row of it may be too large for a rank.
    Spread const spread = spread_of(node, std::move(ingredients.at(node.operands[0])), rows);
    ranks::Bytes piece;
    for (Index offset = 0; offset < rows * bytes_of(node); offset += Spread::piece_bytes) {
      piece.resize(std::min(Spread::piece_bytes, rows * bytes_of(node) - offset));
      spread.gather(communicator, offset, std::ssize(piece), piece.data());
      on_first([&] { put(offset, piece); });
    }
    return;
  }
  Finisher const finisher(site, value, ingredients);
  for (Index first = 0, batch = finisher.batch(); first < rows; first += batch) {
    Index const count = std::min(batch, rows - first);
    Ingredients known = finisher.exchange({first, count});
    on_first([&] {
      ranks::Bytes values = finisher.compute(std::move(known), count);
      put(first * bytes_of(node), values);
    });
  }
}

}  // namespace tally::run
