#include <tally/graph/graph.hpp>

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <stdexcept>

namespace tally::graph {
namespace {

using ops::Operation;

void require(bool condition, char const* rule) {
  if (!condition) throw std::logic_error(std::string("malformed graph: ") + rule);
}

std::size_t hash_of(Node const& node) {
  std::size_t hash = node.kind.index();
  auto const mix = [&](auto word) { boost::hash_combine(hash, word); };
  for (Index const extent : node.shape) mix(extent);
  for (NodeId const operand : node.operands) mix(operand);
  if (auto const* constant = node.as<Constant>()) mix(constant->value.bits);
  if (auto const* carried = node.as<Carried>()) mix(carried->variable);
  mix(node.block);
  if (auto const* input = node.as<Input>()) mix(input->input);
  if (auto const* random = node.as<Random>()) mix(random->call);
  if (auto const* view = node.as<View>()) {
    for (Coordinate const& coordinate : view->coordinates)
      mix(coordinate.start), mix(coordinate.step);
  }
  return hash;
}

Type result_of(Reducer reducer, Type operand) {
  switch (reducer) {
    case Reducer::minimum:
    case Reducer::maximum: return operand;
    case Reducer::argmin:
    case Reducer::argmax: return Type::int64;
    default: return is_float(operand) ? Type::float64 : Type::int64;
  }
}

}  // namespace

std::optional<Shape> broadcast_shapes(Shape const& a, Shape const& b) {
  Shape result = a.size() > b.size() ? a : b;
  Shape const& other = a.size() > b.size() ? b : a;
  auto extent = result.end() - std::ssize(other);
  for (Index const given : other) {
    if (*extent == 1) *extent = given;
    if (given != 1 && given != *extent) return std::nullopt;
    ++extent;
  }
  return result;
}

NodeId Graph::add(Kind kind, Type type, Shape shape, std::vector<NodeId> operands) {
  require(shape.size() <= max_rank, "too many axes");
  element_count(shape);
  Node node{std::move(kind), type, std::move(shape), std::move(operands)};
  std::visit(
      [&](auto const& own) {
        if constexpr (requires { own.block; }) node.block = own.block;
      },
      node.kind);
  for (NodeId const operand : node.operands)
    node.block = std::max(node.block, nodes_[operand].block);
  std::size_t const hash = hash_of(node);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    Node const& known = nodes_[entry->second];
    if (known.kind == node.kind && known.type == node.type && known.shape == node.shape &&
        known.operands == node.operands) {
      return entry->second;
    }
  }
  node.line = line_;
  node.birth = size();
  nodes_.push_back(std::move(node));
  by_hash_.emplace(hash, size() - 1);
  return size() - 1;
}

NodeId Graph::with_operands(NodeId id, std::vector<NodeId> operands) {
  Node const& node = nodes_[id];
  if (operands == node.operands) return id;
  line_ = node.line;
  if (node.is_map(ops::cast_to(node.type)) && nodes_[operands[0]].type == node.type)
    return copy(operands[0]);
  if (auto const* operation = node.as<Map>()) {
    return broadcast(map(operation->operation, std::move(operands)), node.shape);
  }
  if (auto const* old = node.as<View>()) return view(operands[0], node.shape, old->coordinates);
  if (node.is<Reshape>()) return reshape(operands[0], node.shape);
  return add(node.kind, node.type, node.shape, std::move(operands));
}

NodeId Graph::constant(ops::Scalar value, bool literal) {
  return add(Constant{value, literal}, value.type, {});
}

NodeId Graph::number(double value, Type type) {
  return cast(constant(ops::Scalar::of(value)), type);
}

NodeId Graph::copy(NodeId x) {
  Node const& source = nodes_[x];
  return add(Map{ops::cast_to(source.type)}, source.type, source.shape, {x});
}

NodeId Graph::position(Shape const& shape) {
  return shape.empty() ? number(0, Type::int64) : add(Position{}, Type::int64, shape);
}

NodeId Graph::coordinate(Shape const& shape, int axis) {
  return view(position({shape[axis]}), shape, {{axis, 0, 1}});
}

std::optional<ops::Scalar> Graph::value_of(NodeId id) const {
  auto const* constant = nodes_[id].as<Constant>();
  return constant != nullptr ? std::optional(constant->value) : std::nullopt;
}

Shape Graph::broadcast_all(std::vector<NodeId>& operands) {
  Shape shape;
  for (NodeId const operand : operands) {
    auto const joint = broadcast_shapes(shape, nodes_[operand].shape);
    require(joint.has_value(), "shapes do not broadcast");
    shape = *joint;
  }
  for (NodeId& operand : operands) operand = broadcast(operand, shape);
  return shape;
}

/// An existing node or a constant that has the operation's value, or no_node.
NodeId Graph::simplify(Operation operation, std::vector<NodeId> const& operands, Type type) {
  if (operation == ops::cast_to(type) && nodes_[operands[0]].type == type) return operands[0];
  std::vector<ops::Scalar> values;
  bool literal = true;
  for (NodeId const operand : operands) {
    if (auto const* known = nodes_[operand].as<Constant>()) {
      values.push_back(known->value);
      literal = literal && known->literal;
    }
  }
  if (values.size() == operands.size()) return constant(ops::evaluate(operation, values), literal);
  if (operation == Operation::where) {
    if (operands[1] == operands[2]) return operands[1];
    if (auto const condition = value_of(operands[0]))
      return operands[condition->as<bool>() ? 1 : 2];
  }
  if (values.size() == 1 && operands.size() == 2 && literal && !is_float(type)) {
    NodeId const other = operands[value_of(operands[0]) ? 1 : 0];
    auto const value = values[0].as<Index>();
    bool const adds = operation == Operation::add || operation == Operation::bitwise_or;
    bool const multiplies = operation == Operation::multiply ||
                            (operation == Operation::bitwise_and && type == Type::boolean);
    if ((adds && value == 0) || (multiplies && value == 1)) return other;
  }
  return no_node;
}

NodeId Graph::map(Operation operation, std::vector<NodeId> operands) {
  ops::Signature const& signature = ops::signature(operation);
  require(std::ssize(operands) == signature.arity, "wrong number of operands");
  Type const common = nodes_[operands.back()].type;
  require(contains(signature.accepts, common), "the operation does not accept the type");
  for (int k = 0; k < signature.arity; ++k) {
    bool const selects = operation == Operation::where && k == 0;
    require(nodes_[operands[k]].type == (selects ? Type::boolean : common), "types differ");
  }

  Shape const shape = broadcast_all(operands);
  bool all_scalar = true;
  for (NodeId& operand : operands) {
    Node const& node = nodes_[operand];
    if (node.is<View>() && nodes_[node.operands[0]].is_scalar()) operand = node.operands[0];
    all_scalar = all_scalar && nodes_[operand].is_scalar();
  }
  Type const type = signature.result(common);
  NodeId result = simplify(operation, operands, type);
  if (result == no_node) result = add(Map{operation}, type, all_scalar ? Shape{} : shape, operands);
  return broadcast(result, shape);
}

NodeId Graph::view(NodeId x, Shape shape, std::vector<Coordinate> coordinates) {
  Node const& source = nodes_[x];
  require(coordinates.size() == source.shape.size(), "a view needs a coordinate for each axis");
  if (auto const* inner = source.as<View>()) {
    std::vector<Coordinate> composed = inner->coordinates;
    for (Coordinate& coordinate : composed) {
      if (coordinate.axis < 0) continue;
      Coordinate const& outer = coordinates[coordinate.axis];
      coordinate = {outer.axis, coordinate.start + coordinate.step * outer.start,
                    coordinate.step * outer.step};
    }
    return view(source.operands[0], std::move(shape), std::move(composed));
  }
  bool identity = shape == source.shape;
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    Coordinate& coordinate = coordinates[axis];
    if (coordinate.axis < 0 || coordinate.step == 0 || shape[coordinate.axis] == 1) {
      coordinate = {-1, coordinate.start, 0};
    }
    identity = identity && (coordinate == Coordinate{axis, 0, 1} ||
                            (shape[axis] == 1 && coordinate == Coordinate{-1, 0, 0}));
  }
  return identity ? x : add(View{std::move(coordinates)}, source.type, std::move(shape), {x});
}

bool Graph::overhangs(Node const& view) const {
  Shape const& source = nodes_[view.operands[0]].shape;
  auto extent = source.begin();
  for (auto const& [axis, start, step] : view.as<View>()->coordinates) {
    Index const last = axis < 0 ? start : start + step * (view.shape[axis] - 1);
    if (std::min(start, last) < 0 || std::max(start, last) >= *extent++) return true;
  }
  return false;
}

NodeId Graph::broadcast(NodeId x, Shape const& shape) {
  Shape const& from = nodes_[x].shape;
  if (from == shape) return x;
  require(broadcast_shapes(from, shape) == shape, "shapes do not broadcast");
  std::vector<Coordinate> coordinates;
  int axis = static_cast<int>(shape.size() - from.size());
  for (Index const extent : from) coordinates.push_back({axis++, 0, extent == 1 ? 0 : 1});
  return view(x, shape, std::move(coordinates));
}

NodeId Graph::reshape(NodeId x, Shape const& shape) {
  Node const& source = nodes_[x];
  require(element_count(shape) == element_count(source.shape), "a reshape changes the size");
  if (source.is<Position>()) return position(shape);
  if (source.is<Reshape>()) return reshape(source.operands[0], shape);
  if (source.is<View>() && nodes_[source.operands[0]].is_scalar()) {
    return broadcast(source.operands[0], shape);
  }
  if (squeeze(shape) != squeeze(source.shape)) return add(Reshape{}, source.type, shape, {x});
  std::vector<Coordinate> coordinates;
  int axis = 0;
  for (Index const extent : source.shape) {
    while (extent != 1 && shape[axis] == 1) ++axis;
    coordinates.push_back(extent == 1 ? Coordinate{-1, 0, 0} : Coordinate{axis++, 0, 1});
  }
  return view(x, shape, std::move(coordinates));
}

NodeId Graph::gather(NodeId x, NodeId indices) {
  require(nodes_[indices].type == Type::int64, "indices are not int64");
  return add(Gather{}, nodes_[x].type, nodes_[indices].shape, {x, indices});
}

ops::Scalar neutral_value(Reducer reducer, Type type, std::size_t operand) {
  bool const is_greatest =
      reducer == Reducer::maximum || reducer == Reducer::argmax || reducer == Reducer::exponentials;
  if (is_greatest || reducer == Reducer::minimum || reducer == Reducer::argmin)
    return is_greatest && operand == 0 ? ops::least(type) : ops::greatest(type);
  ops::Scalar const number = ops::Scalar::of(reducer == Reducer::product ? 1.0 : 0.0);
  return ops::evaluate(ops::cast_to(type), {&number, 1});
}

NodeId Graph::neutral_term(Reducer reducer, Type type, std::size_t operand) {
  return constant(neutral_value(reducer, type, operand));
}

NodeId Graph::reduce(Reducer reducer, std::vector<NodeId> operands, unsigned axes) {
  bool const labelled = reducer == Reducer::argmin || reducer == Reducer::argmax;
  require(operands.size() == (labelled || reducer == Reducer::deviations ? 2U : 1U),
          "wrong number of operands");
  Shape const shape = broadcast_all(operands);
  require((axes & ~all_axes(shape)) == 0, "no such axis");
  Shape kept;
  Index terms = 1;
  for (unsigned axis = 0; axis < shape.size(); ++axis) {
    if ((axes >> axis & 1) != 0)
      terms *= shape[axis];
    else
      kept.push_back(shape[axis]);
  }
  Type const type = result_of(reducer, nodes_[operands[0]].type);
  if (terms == 0) return broadcast(neutral_term(reducer, type, labelled ? 1 : 0), kept);
  if (terms == 1 && reducer != Reducer::deviations)
    return reshape(cast(operands.back(), type), kept);
  return add(Reduce{reducer, axes}, type, std::move(kept), std::move(operands));
}

NodeId Graph::bins(Binning binning, std::vector<NodeId> operands, Index length) {
  require(operands.size() == (binning == Binning::count ? 1U : 2U), "wrong number of operands");
  require(is_integer(nodes_[operands[0]].type), "bins are not integers");
  Type const type = binning == Binning::weights ? Type::float64 : Type::int64;
  if (element_count(broadcast_all(operands)) == 0 || length == 0) {
    return broadcast(number(0, type), {length});
  }
  return add(Bins{binning}, type, {length}, std::move(operands));
}

}  // namespace tally::graph
