// Weighted bins that no thread can have a copy of, as tables of integers, whose atomics give the
// same sum in any order.

#include <tally/formulas/fixed_point.hpp>
#include <tally/formulas/symbol.hpp>
#include <tally/plan/detail/passes/make_passes.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <cmath>

namespace tally::plan::detail {
namespace {

using graph::Binning;
using ops::Operation;
using Symbol = formulas::Symbol<Graph>;

constexpr Index sample_size = 1 << 14;
constexpr Index least_sampled = 1 << 20;  ///< Fewer terms take less time than the launches.
constexpr int margin = 1;                 ///< Bits above the sample's greatest weight.

struct Terms {
  Graph& graph;
  NodeId key;
  Symbol weight;
  Index length;
  bool is_paired;   ///< Whether both words of a bin had best go to memory together.
  bool is_counted;  ///< Whether the number of terms is only a room, which must not decide any bit.
  bool is_rare = false;

  Symbol table(Binning binning, Symbol terms) const {
    NodeId const id = graph.bins(binning, {key, terms.id}, length);
    return {graph, is_rare ? graph.add(graph::Bins{binning, true}, graph[id].type, {length},
                                       graph[id].operands)
                           : id};
  }
  std::array<Symbol, 2> tables(Symbol highs, Symbol lows) const {
    if (!is_paired || is_rare)
      return {table(Binning::integers, highs), table(Binning::integers, lows)};
    Shape const& shape = graph[key].shape;
    NodeId const both =
        graph.add(graph::Bins{Binning::pairs}, Type::int64, {2 * length},
                  {key, graph.broadcast(highs.id, shape), graph.broadcast(lows.id, shape)});
    auto const word = [&](Index k) {
      return Symbol{graph, graph.view(both, {length}, {{0, k, 2}})};
    };
    return {word(0), word(1)};
  }
  Symbol bits() const {
    if (is_counted) {
      Symbol const own = Symbol{graph, key}.as(Type::int64);
      NodeId const is_binned = graph.map(
          Operation::bitwise_and, {graph.map(Operation::less_equal, {graph.argument(0), own.id}),
                                   graph.map(Operation::less, {own.id, graph.argument(length)})});
      Symbol const count{
          graph, graph.reduce(graph::Reducer::sum, {is_binned}, graph::all_axes(graph[key].shape))};
      return binary_exponent(maximum(count.as(Type::float64), 1)).as(Type::float64) * -1 +
             formulas::fixed_point_bits(0);
    }
    Index const count = element_count(graph[key].shape);
    return Symbol{graph, graph.argument(formulas::fixed_point_bits(count))}.as(Type::float64);
  }
};

Symbol sum_on_each_scale(Terms const& terms) {
  using FixedPoint = formulas::FixedPoint<Symbol>;
  Graph& graph = terms.graph;
  Symbol const scales = terms.table(Binning::greatest, FixedPoint::scale_of(terms.weight));
  FixedPoint const format(terms.bits());
  Symbol const scale{graph, graph.gather(scales.id, graph.cast(terms.key, Type::int64))};
  auto const words = format.split(terms.weight, scale), pulls = FixedPoint::pulls(terms.weight);
  Symbol const is_spoilt = FixedPoint::is_spoilt(scale);
  auto const [highs, lows] = terms.tables(where(is_spoilt, pulls.high, words.high),
                                          where(is_spoilt, pulls.low, words.low));
  return format.join({highs, lows}, scales);
}

/// Evenly spaced elements, along the longest axes.
NodeId sample_of(Graph& graph, NodeId id) {
  Shape shape = graph[id].shape;
  std::vector<graph::Coordinate> coordinates(shape.size());
  for (int axis = 0; axis < std::ssize(shape); ++axis) coordinates[axis] = {axis, 0, 1};
  while (element_count(shape) > sample_size) {
    auto const axis = std::ranges::max_element(shape) - shape.begin();
    shape[axis] = (shape[axis] + 2) / 3;
    coordinates[axis].step *= 3;
  }
  return graph.view(id, shape, coordinates);
}

/// Most weights are whole numbers on one scale, which a sample gives. Those take no look at their
/// bin's scale, and often only one word. The few others are summed on their bins' own.
Symbol sum_on_one_scale(Terms const& terms, NodeId given) {
  Graph& graph = terms.graph;
  auto const map = [&](Operation operation, auto... operands) {
    return Symbol{graph, graph.map(operation, {operands.id...})};
  };
  Symbol const sample{graph, sample_of(graph, given)};
  Symbol const finite =
      where(map(Operation::isfinite, sample), map(Operation::abs, sample).as(Type::float64), 0);
  Symbol const greatest{graph, graph.reduce(graph::Reducer::maximum, {finite.id},
                                            graph::all_axes(graph[finite.id].shape))};
  // Far from the ends of the range, scaling is exact.
  Symbol const exponent = maximum(binary_exponent(greatest).as(Type::float64) + margin, -900);
  Symbol const word = ldexp(1.0, terms.bits());
  Symbol const unit = ldexp(1.0, exponent - terms.bits());

  Symbol const scaled = terms.weight * ldexp(1.0, terms.bits() - exponent);
  Symbol const high = rint(scaled);
  Symbol const low = (scaled - high) * word;
  Symbol const is_whole = map(Operation::equal, rint(low), low);
  Symbol const is_kept = map(Operation::equal, scaled == 0, terms.weight == 0);
  Symbol const fits =
      map(Operation::bitwise_and, map(Operation::less, map(Operation::abs, scaled), word),
          map(Operation::bitwise_and, is_whole, is_kept));
  auto const [highs, lows] =
      terms.tables(where(fits, high, 0).as(Type::int64), where(fits, low, 0).as(Type::int64));
  Symbol const is_any_left{graph, graph.reduce(graph::Reducer::maximum, {(!fits).id},
                                               graph::all_axes(graph[fits.id].shape))};
  Terms rest = terms;
  rest.key = graph.where(fits.id, graph.number(-1, graph[terms.key].type), terms.key);
  rest.is_rare = true;
  return (highs.as(Type::float64) + lows.as(Type::float64) / word) * unit +
         where(is_any_left, sum_on_each_scale(rest), 0);
}

}  // namespace

NodeId sum_bins_in_fixed_point(Plan& plan, Node const& bins) {
  Graph& graph = plan.program.graph;
  Options const& options = plan.options;
  // A float32 weight seldom has a second word.
  bool const is_paired = options.machine.gpu && !options.interpreted && options.rank.count == 1 &&
                         graph[bins.operands[1]].type == Type::float64 &&
                         bins.shape[0] > most_delivered_bins;
  bool const has_room = std::ranges::any_of(plan.program.inputs, [](graph::Feed const& feed) {
    return feed.external && feed.external->varying;
  });
  Terms const terms{
      graph,         bins.operands[0], Symbol{graph, bins.operands[1]}.as(Type::float64),
      bins.shape[0], is_paired,        options.reproducible && has_room};
  // A sample would depend on how the weights lie among ranks.
  if (options.reproducible || options.rank.count > 1 ||
      !options.has(Optimisation::sample_weights) ||
      element_count(graph[terms.key].shape) < std::max(least_sampled, 4 * terms.length))
    return sum_on_each_scale(terms).id;
  plan.applied.insert(Optimisation::sample_weights);
  return sum_on_one_scale(terms, bins.operands[1]).id;
}

}  // namespace tally::plan::detail
