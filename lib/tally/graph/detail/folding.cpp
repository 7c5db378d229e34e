#include <tally/graph/detail/folding.hpp>

#include <tally/graph/detail/bounds.hpp>
#include <tally/graph/queries.hpp>

#include <algorithm>

namespace tally::graph {
namespace {

using ops::Operation;
using Scalars = std::vector<ops::Scalar>;

Index source_index(Node const& view, Shape const& source, Index k) {
  std::vector<Index> const own = strides_of(view.shape), strides = strides_of(source);
  Index index = 0;
  for (std::size_t axis = 0; axis < source.size(); ++axis) {
    auto const [along, start, step] = view.as<View>()->coordinates[axis];
    index +=
        strides[axis] * (start + (along < 0 ? 0 : step * (k / own[along] % view.shape[along])));
  }
  return index;
}

/// Sums of floats depend on their order, so they are left to the run.
std::optional<Scalars> fold_totals(Node const& node, Shape const& shape, Scalars const& terms) {
  auto const* const reduce = node.as<Reduce>();
  Reducer const reducer = reduce != nullptr ? reduce->reducer : Reducer::sum;
  bool const compares = reducer == Reducer::minimum || reducer == Reducer::maximum;
  if ((reduce != nullptr ? !node.is_scalar() : shape.size() > 1) || node.operands.size() > 1 ||
      (is_float(node.type) && !compares))
    return std::nullopt;
  Operation const operation = reducer == Reducer::sum       ? Operation::add
                              : reducer == Reducer::product ? Operation::multiply
                              : reducer == Reducer::minimum ? Operation::minimum
                                                            : Operation::maximum;
  Scalars totals{neutral_value(reducer, node.type, 0)};
  for (ops::Scalar const& term : terms) {
    ops::Scalar const wide = ops::evaluate(ops::cast_to(node.type), {&term, 1});
    totals.push_back(ops::evaluate(operation, std::array{totals.back(), wide}));
  }
  return Scalars(totals.end() - element_count(node.shape), totals.end());
}

/// What chooses among a coordinate's elements: `any` and `all` along axes, and the order of a
/// vector.
std::optional<Scalars> fold_choice(Graph const& graph, Node const& node,
                                   std::map<NodeId, Scalars> const& known) {
  auto const* const reduce = node.as<Reduce>();
  bool const sorts = node.is<Library>() && node.as<Library>()->routine == ops::Routine::argsort;
  if (reduce == nullptr && !sorts) return std::nullopt;
  Shape const& shape = graph[node.operands[0]].shape;
  Scalars const& terms = known.at(node.operands[0]);
  if (sorts || reduce->reducer == Reducer::argmin || reduce->reducer == Reducer::argmax) {
    auto const is_nan = [](ops::Scalar term) { return std::isnan(term.as<double>()); };
    if (shape.size() != 1 || terms.empty() || std::ranges::any_of(terms, is_nan))
      return std::nullopt;
    long double const sign = !sorts && reduce->reducer == Reducer::argmax ? -1 : 1;
    Scalars order;
    for (Index k = 0; k < std::ssize(terms); ++k) order.push_back(ops::Scalar::of(k));
    std::ranges::stable_sort(
        order, {}, [&](ops::Scalar k) { return sign * terms[k.as<Index>()].as<long double>(); });
    return sorts ? order : Scalars{known.at(node.operands[1])[order[0].as<Index>()]};
  }
  bool const is_any = reduce->reducer == Reducer::maximum;
  if (node.type != Type::boolean || (!is_any && reduce->reducer != Reducer::minimum))
    return std::nullopt;
  Scalars totals(element_count(node.shape), ops::Scalar::of(!is_any));
  std::vector<Index> const strides = strides_of(shape);
  for (Index k = 0; k < std::ssize(terms); ++k) {
    Index place = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if ((reduce->axes >> axis & 1) == 0)
        place = place * shape[axis] + k / strides[axis] % shape[axis];
    if (terms[k].as<bool>() == is_any) totals[place] = terms[k];
  }
  return totals;
}

std::optional<Scalars> fold_input(Program const& program, Input const& input,
                                  std::span<double const> reals, bool reads_files) {
  Feed const& feed = program.inputs[input.input];
  Scalars elements;
  if (feed.external && feed.label == reals_name) {
    for (double const real : reals) elements.push_back(ops::Scalar::of(real));
  } else if (feed.source && (reads_files || feed.description().files.empty())) {
    elements = detail::read_elements(*feed.source);
  }
  return elements.empty() ? std::nullopt : std::optional(elements);
}

std::optional<Scalars> fold_node(Graph const& graph, Node const& node,
                                 std::map<NodeId, Scalars> const& known) {
  if (node.is<Reduce>() || node.is<Scan>())
    return fold_totals(node, graph[node.operands[0]].shape, known.at(node.operands[0]));
  Scalars elements(element_count(node.shape));
  auto const element = [&](int operand, Index k) {
    Scalars const& all = known.at(node.operands[operand]);
    return all.empty() ? ops::Scalar{node.type} : all[std::clamp<Index>(k, 0, std::ssize(all) - 1)];
  };
  for (Index k = 0; k < std::ssize(elements); ++k) {
    if (auto const* constant = node.as<Constant>()) {
      elements[k] = constant->value;
    } else if (auto const* map = node.as<Map>()) {
      Scalars operands;
      for (int j = 0; j < std::ssize(node.operands); ++j) operands.push_back(element(j, k));
      elements[k] = ops::evaluate(map->operation, operands);
    } else if (node.is<Position>()) {
      elements[k] = ops::Scalar::of(k);
    } else if (node.rearranges() || node.is<Gather>()) {
      elements[k] =
          element(0, node.is<View>()     ? source_index(node, graph[node.operands[0]].shape, k)
                     : node.is<Gather>() ? element(1, k).as<Index>()
                                         : k);
    } else {
      return std::nullopt;
    }
  }
  return elements;
}

/// `budget` bounds the work, since a formula may use a node many times.
void add_terms(Graph const& graph, NodeId id, Index times, detail::Terms& terms, int& budget) {
  Node const& node = graph[id];
  auto const add = [&](int operand, Index factor) {
    add_terms(graph, node.operands[operand], ops::multiply(times, factor), terms, budget);
  };
  if (auto const value = graph.value_of(id)) {
    terms[no_node] = ops::add(terms[no_node], ops::multiply(times, value->as<Index>()));
    return;
  }
  if (--budget > 0 && node.is<Map>() && node.type == Type::int64) {
    if (node.is_map(Operation::add)) return add(0, 1), add(1, 1);
    if (node.is_map(Operation::subtract)) return add(0, 1), add(1, -1);
    for (int k = 0; k < 2 && node.is_map(Operation::multiply); ++k) {
      if (auto const factor = graph.value_of(node.operands[k]))
        return add(1 - k, factor->as<Index>());
    }
    if (node.is_map(Operation::where)) {
      detail::Terms gap;
      add_terms(graph, node.operands[1], 1, gap, budget);
      add_terms(graph, node.operands[2], -1, gap, budget);
      if (auto const step = detail::constant_of(gap)) return add(0, *step), add(2, 1);
    }
  }
  terms[id] = ops::add(terms[id], times);
}

/// `most` bounds the elements, over all the nodes of the formula. If it `is_thorough`, it also
/// reads files and makes choices.
std::optional<Scalars> fold_formula(Program const& program, NodeId result,
                                    std::span<double const> reals, Index most, bool is_thorough) {
  Graph const& graph = program.graph;
  if (graph[result].block > 0) return std::nullopt;
  Index elements = 0;
  std::vector<NodeId> const nodes = reach(graph, {result}, [&](NodeId id) {
    return (elements += element_count(graph[id].shape)) > most;
  });
  if (elements > most) return std::nullopt;
  std::map<NodeId, Scalars> known;
  for (NodeId const id : nodes) {
    Node const& node = graph[id];
    bool const is_small = element_count(node.shape) <= most;
    auto own = !is_small          ? std::nullopt
               : node.is<Input>() ? fold_input(program, *node.as<Input>(), reals, is_thorough)
                                  : fold_node(graph, node, known);
    if (!own && is_small && is_thorough) own = fold_choice(graph, node, known);
    if (!own) return std::nullopt;
    known[id] = std::move(*own);
  }
  return known[result];
}

}  // namespace

std::optional<ops::Scalar> fold(Program const& program, NodeId scalar,
                                std::span<double const> reals) {
  auto const elements = fold_formula(program, scalar, reals, 1 << 18, false);
  return elements ? std::optional(elements->front()) : std::nullopt;
}

namespace detail {

std::optional<Scalars> fold_array(Program const& program, NodeId array) {
  return fold_formula(program, array, {}, 1 << 24, true);
}

Terms difference(Graph const& graph, NodeId a, NodeId b) {
  Terms terms;
  int budget = 2000;
  add_terms(graph, a, 1, terms, budget);
  add_terms(graph, b, -1, terms, budget);
  std::erase_if(terms, [](auto const& term) { return term.second == 0; });
  return terms;
}

std::optional<Index> constant_of(Terms const& terms) {
  for (auto const& [id, times] : terms) {
    if (id != no_node && times != 0) return std::nullopt;
  }
  return terms.contains(no_node) ? terms.at(no_node) : 0;
}

std::optional<Index> greatest_difference(Graph const& graph, NodeId a, NodeId b) {
  auto const sides = [&](NodeId id, Operation operation) {
    std::vector<NodeId> all{id};
    if (graph[id].is_map(operation))
      all.insert(all.end(), graph[id].operands.begin(), graph[id].operands.end());
    return all;
  };
  for (NodeId const end : sides(a, Operation::minimum)) {
    for (NodeId const start : sides(b, Operation::maximum)) {
      if (auto const gap = constant_of(difference(graph, end, start))) return gap;
    }
  }
  return std::nullopt;
}

}  // namespace detail
}  // namespace tally::graph
