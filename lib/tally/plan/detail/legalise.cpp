#include <tally/plan/detail/rewrite.hpp>
#include <tally/plan/plan.hpp>

#include <algorithm>
#include <bit>
#include <limits>

namespace tally::plan::detail {
namespace {

using graph::Binning;
using ops::Operation;

/// A weighted table that is reproducible, or too large for each thread to have a copy. Integer
/// atomics give the same sum in any order, so one pass finds each bin's largest exponent, and a
/// second adds the weights as two fixed-point words on that scale.
NodeId sum_bins_as_integers(Graph& graph, Node const& bins) {
  NodeId const key = bins.operands[0];
  NodeId const weight = graph.cast(bins.operands[1], Type::float64);
  Index const length = bins.shape[0];
  auto const real = [&](double value) { return graph.number(value, Type::float64); };
  auto const whole = [&](double value) { return graph.number(value, Type::int64); };
  auto const map = [&](Operation operation, auto... operands) {
    return graph.map(operation, {operands...});
  };

  constexpr double bias = 1023;  // Makes every exponent positive, as Binning::greatest needs.
  constexpr double not_finite = 1025 + bias;
  NodeId const exponent = graph.cast(map(Operation::binary_exponent, weight), Type::int64);
  NodeId const scales =
      graph.bins(Binning::greatest, {key, map(Operation::add, exponent, whole(bias))}, length);

  // Each word leaves room for the carries of every element.
  auto const elements = static_cast<std::uint64_t>(element_count(graph[key].shape));
  NodeId const bits =
      graph.cast(graph.argument(62 - static_cast<Index>(std::bit_width(elements))), Type::float64);
  auto const shift_of = [&](NodeId scale) {
    return map(Operation::subtract, map(Operation::add, bits, real(bias)),
               graph.cast(scale, Type::float64));
  };
  NodeId const own_scale = graph.gather(scales, graph.cast(key, Type::int64));
  NodeId const scaled = map(Operation::scale_binary, weight, shift_of(own_scale));
  NodeId const high = map(Operation::rint, scaled);
  NodeId const word = map(Operation::scale_binary, real(1), bits);
  NodeId const low =
      map(Operation::rint, map(Operation::multiply, map(Operation::subtract, scaled, high), word));

  // In a bin with an infinity or NaN, the words count the terms that pull up and those that pull
  // down.
  auto const is_spoilt = [&](NodeId scale) {
    return map(Operation::equal, scale, whole(not_finite));
  };
  auto const add_up = [&](NodeId part, NodeId harmless) {
    NodeId const term =
        graph.where(is_spoilt(own_scale), graph.cast(map(Operation::invert, harmless), Type::int64),
                    graph.cast(part, Type::int64));
    return graph.bins(Binning::integers, {key, term}, length);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  NodeId const highs = add_up(high, map(Operation::less, weight, real(infinity)));
  NodeId const lows = add_up(low, map(Operation::less, real(-infinity), weight));

  NodeId const fixed = map(Operation::add, graph.cast(highs, Type::float64),
                           map(Operation::divide, graph.cast(lows, Type::float64), word));
  NodeId const sum =
      map(Operation::scale_binary, fixed, map(Operation::negative, shift_of(scales)));
  auto const pull = [&](NodeId count, double value) {
    return graph.where(graph.cast(count, Type::boolean), real(value), real(0));
  };
  return graph.where(is_spoilt(scales),
                     map(Operation::add, pull(highs, infinity), pull(lows, -infinity)), sum);
}

NodeId legalise_bins(Graph& graph, NodeId id, Options const& options) {
  Machine const& machine = options.machine;
  Node const& node = graph[id];
  Binning const binning = node.as<graph::Bins>()->binning;
  bool const fits =
      table_bytes(binning, node.shape[0], machine.least_threads) <= machine.table_bytes;
  if (binning == Binning::weights && (options.reproducible || !fits))
    return sum_bins_as_integers(graph, node);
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

Index table_bytes(Binning binning, Index length, int threads) {
  return length * bin_bytes(kernel_table(binning, length).placement, threads);
}

void legalise(graph::Program& program, Options const& options) {
  Graph& graph = program.graph;
  rewrite(program, [&](NodeId, NodeId id) {
    Node const& node = graph[id];
    if (auto const* final = node.as<graph::Final>()) {
      return graph[node.operands[0]].scope < graph::inside(final->loop) ? node.operands[0] : id;
    }
    if (node.is<graph::Map>()) return cheapen(graph, id);
    if (node.is<graph::Bins>()) return legalise_bins(graph, id, options);
    if ((node.is<graph::Reshape>() || node.is<graph::Gather>()) &&
        is_strided(graph[node.operands[0]])) {
      std::vector<NodeId> operands = node.operands;
      operands[0] = graph.copy(operands[0]);
      return graph.with_operands(id, std::move(operands));
    }
    return is_call(node) ? legalise_call(program, id) : id;
  });
}

}  // namespace tally::plan::detail
