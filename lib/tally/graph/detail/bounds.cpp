#include <tally/graph/detail/bounds.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

using ops::Operation;
using Elements = std::vector<ops::Scalar>;

/// How many elements `elements_of` may compute, over all the nodes of a formula.
constexpr Index max_host_elements = 1 << 20;
constexpr int max_host_nodes = 64;
constexpr Index samples = 257;  ///< A prime.

/// Nothing if it overflows, or if a divisor is not positive.
std::optional<Index> apply_exactly(Operation operation, Index x, Index y) {
  Index result = 0;
  bool fails = false;
  switch (operation) {
    case Operation::add: fails = __builtin_add_overflow(x, y, &result); break;
    case Operation::subtract: fails = __builtin_sub_overflow(x, y, &result); break;
    case Operation::multiply: fails = __builtin_mul_overflow(x, y, &result); break;
    default: fails = y <= 0; result = ops::floor_divide(x, y);
  }
  return fails ? std::nullopt : std::optional(result);
}

/// The bounds of an operation that is monotonic in each operand.
Fact at_corners(Operation operation, Fact const& a, Fact const& b) {
  Fact result{INT64_MAX, INT64_MIN};
  for (Index const x : {a.low, a.high}) {
    for (Index const y : {b.low, b.high}) {
      auto const corner = apply_exactly(operation, x, y);
      if (!corner) return {};
      result = {std::min(result.low, *corner), std::max(result.high, *corner)};
    }
  }
  return result;
}

Fact bounds_of_power(Fact const& base, Fact const& exponent) {
  double const size =
      std::max(std::abs(static_cast<double>(base.low)), std::abs(static_cast<double>(base.high)));
  if (exponent.low < 0 || std::pow(size, static_cast<double>(exponent.high)) > 0x1p62) return {};
  Index const greatest = std::max<Index>(ops::power(ops::to_int64(size), exponent.high), 1);
  return {base.low < 0 ? -greatest : 0, greatest};
}

/// A loop's first iterations and its last, in an order of its own, so that those of loops within
/// loops meet in many ways.
Elements sample(Counter const& counter) {
  Index const count = std::max<Index>(counter.count, 1),
              stride = 1 + 37 * counter.block % (samples - 1);
  Elements values;
  for (Index k = 0; k < samples; ++k)
    values.push_back(ops::Scalar::of(
        (k * stride % samples == 0 ? count - 1 : (k * stride % samples - 1) % count)));
  return values;
}

/// If it `is_sampled`, the node is a scalar, and has an element for each sample of the counters.
std::optional<Elements> compute(Program const& program, NodeId id, int& nodes_left,
                                bool is_sampled) {
  Node const& node = program.graph[id];
  if (--nodes_left < 0) return std::nullopt;
  if (auto const* constant = node.as<Constant>()) return Elements{constant->value};
  if (node.is<Counter>() && is_sampled) return sample(*node.as<Counter>());
  if (is_sampled && !node.is<Map>()) return std::nullopt;
  if (auto const* input = node.as<Input>(); input != nullptr && node.operands.empty()) {
    auto const& source = program.inputs[input->input].source;
    return source ? std::optional(read_elements(*source)) : std::nullopt;
  }
  if (!node.is<Position>() && !node.is<Map>()) return std::nullopt;

  std::vector<Elements> operands;
  for (NodeId const operand : node.operands) {
    auto elements = compute(program, operand, nodes_left, is_sampled);
    if (!elements) return std::nullopt;
    operands.push_back(std::move(*elements));
  }
  Elements result(is_sampled ? samples : element_count(node.shape));
  Elements row;
  for (Index k = 0; k < std::ssize(result); ++k) {
    row.clear();
    for (Elements const& operand : operands) row.push_back(operand[operand.size() == 1 ? 0 : k]);
    result[k] = row.empty() ? ops::Scalar::of(k) : ops::evaluate(node.as<Map>()->operation, row);
  }
  return result;
}

}  // namespace

Elements read_elements(io::Source const& source) {
  io::Description const& description = source.description();
  Index const count = element_count(description.shape);
  io::Array array{description.storage, description.shape};
  array.bytes.resize(count * size_of(array.storage));
  source.read(array.bytes);
  Elements elements;
  tally::visit(array.storage, [&]<class Stored>(Stored) {
    for (Stored const stored : array.elements<Stored>()) {
      elements.push_back(ops::Scalar::of(widen(stored)));
    }
  });
  return elements;
}

Fact bounds_of(Operation operation, Fact const& a, Fact const& b) {
  switch (operation) {
    case Operation::add:
    case Operation::subtract:
    case Operation::multiply:
    case Operation::floor_divide: return at_corners(operation, a, b);
    case Operation::negative: return at_corners(Operation::subtract, {0, 0}, b);
    case Operation::power: return bounds_of_power(a, b);
    case Operation::left_shift:
      return b.within(0, 62)
                 ? at_corners(Operation::multiply, a, {Index{1} << b.low, Index{1} << b.high})
                 : Fact{};
    case Operation::remainder: return b.low > 0 ? Fact{0, b.high - 1} : Fact{};
    case Operation::bitwise_and: return b.low >= 0 ? Fact{0, b.high} : Fact{};
    case Operation::minimum: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Operation::maximum: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Operation::where: return {std::min(a.low, b.low), std::max(a.high, b.high)};
    case Operation::to_int32:
    case Operation::to_int64: return {b.low, b.high};
    default: return {};
  }
}

Fact Facts::operator[](NodeId id) {
  while (std::ssize(known_) <= id) {
    Node const& node = program_.graph[static_cast<NodeId>(known_.size())];
    Fact fact = deduce(node);
    auto const least = ops::least(node.type).as<Index>();
    auto const greatest = ops::greatest(node.type).as<Index>();
    if (is_float(node.type) || !fact.within(least, greatest)) fact = {least, greatest, fact.first};
    known_.push_back(fact);
  }
  return known_[id];
}

Fact Facts::deduce(Node const& node) const {
  if (node.is<Map>()) return deduce_map(node);
  if (auto const* constant = node.as<Constant>()) {
    return {constant->value.as<Index>(), constant->value.as<Index>(), constant->value};
  }
  if (auto const* counter = node.as<Counter>()) {
    return {0, std::max<Index>(counter->count - 1, 0), ops::Scalar::of(Index{0})};
  }
  if (node.is<Position>()) return {0, std::max<Index>(element_count(node.shape) - 1, 0)};
  if (node.rearranges() || node.is<Gather>() || node.is<Final>()) {
    return {known_[node.operands[0]].low, known_[node.operands[0]].high};
  }
  if (auto const* bins = node.as<Bins>(); bins != nullptr && bins->binning == Binning::count) {
    return {0, element_count(program_.graph[node.operands[0]].shape)};
  }
  auto const* reduce = node.as<Reduce>();
  if (reduce == nullptr || reduce->reducer == Reducer::product) return {};
  Fact const& term = known_[node.operands.back()];
  if (reduce->reducer != Reducer::sum) return {term.low, term.high};
  Index const terms = element_count(program_.graph[node.operands[0]].shape) /
                      std::max<Index>(element_count(node.shape), 1);
  return bounds_of(Operation::multiply, term, {terms, terms});
}

Fact Facts::deduce_map(Node const& node) const {
  Operation const operation = node.as<Map>()->operation;
  std::size_t const arity = node.operands.size();
  Fact fact;
  // Tighter bounds on arrays would change the sums that a checkpoint of format 1 carries.
  bool const is_for_scalars = operation == Operation::negative || operation == Operation::power ||
                              operation == Operation::left_shift;
  if (is_integer(node.type) && (node.is_scalar() || !is_for_scalars)) {
    fact = bounds_of(operation, known_[node.operands[arity > 1 ? arity - 2 : 0]],
                     known_[node.operands.back()]);
  }
  Elements firsts;
  for (NodeId const operand : node.operands) {
    if (auto const& first = known_[operand].first) firsts.push_back(*first);
  }
  if (firsts.size() == arity) fact.first = ops::evaluate(operation, firsts);
  return fact;
}

std::optional<Elements> elements_of(Program const& program, NodeId vector) {
  Index const count = std::max<Index>(element_count(program.graph[vector].shape), 1);
  int nodes_left = static_cast<int>(std::min<Index>(max_host_elements / count, max_host_nodes));
  return compute(program, vector, nodes_left, false);
}

std::optional<Elements> samples_of(Program const& program, NodeId scalar) {
  int nodes_left = max_host_nodes;
  return compute(program, scalar, nodes_left, true);
}

}  // namespace tally::graph::detail
