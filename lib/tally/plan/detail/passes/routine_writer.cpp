// A node is evaluated at an element whose coordinates are affine in the sweep's. Going down through
// a view changes those coordinates and costs nothing, so by the time a buffer is reached, any chain
// of slices, broadcasts and transposes has become one offset and a stride for each axis.

#include <tally/plan/detail/passes/routine_writer.hpp>

#include <algorithm>

namespace tally::plan::detail {

RoutineWriter::Element RoutineWriter::own_element(Shape const& shape) const {
  Element element{std::vector<Affine>(shape.size(), Affine{})};
  int axis = 0;
  for (std::size_t k = 0; k < shape.size(); ++k) {
    if (shape[k] == 1) continue;
    while ((axes_ >> axis & 1) == 0) ++axis;
    element.coordinates[k][++axis] = 1;
  }
  return element;
}

RoutineWriter::Affine RoutineWriter::flatten(Element const& element,
                                             std::vector<Index> const& strides) {
  if (element.is_flat) return element.coordinates[0];
  Affine index{};
  for (std::size_t k = 0; k < strides.size(); ++k) {
    for (int term = 0; term <= max_rank; ++term)
      index[term] += strides[k] * element.coordinates[k][term];
  }
  return index;
}

RoutineWriter::Element RoutineWriter::through(graph::View const& view, Element const& element) {
  Element source;
  for (auto const& [axis, start, step] : view.coordinates) {
    Affine coordinate = axis < 0 ? Affine{} : element.coordinates[axis];
    for (Index& term : coordinate) term *= step;
    coordinate[0] += start;
    source.coordinates.push_back(coordinate);
  }
  return source;
}

int RoutineWriter::lone_axis(Affine const& coordinate) {
  auto const terms = std::span(coordinate).subspan(1);
  auto const one = std::ranges::find(terms, 1);
  return one != terms.end() && std::ranges::count(terms, 0) == max_rank - 1
             ? static_cast<int>(one - terms.begin())
             : none;
}

int RoutineWriter::value(NodeId id) {
  return id == no_node ? none : evaluate(id, own_element(graph_[id].shape));
}

int RoutineWriter::row(Location const& location) {
  if (location.turn == Turn::fixed) return value(location.row);
  if (!turns_.contains(Turn::current))
    turns_[Turn::current] = emit({.code = Code::turn, .is_uniform = true});
  if (!turns_.contains(location.turn)) {
    // A state has two rows at most, so the other row is the complement's.
    turns_[Turn::next] = emit({.code = Code::apply,
                               .operands = {turns_[Turn::current]},
                               .operation = ops::Operation::invert,
                               .is_uniform = true});
  }
  return turns_[location.turn];
}

void RoutineWriter::store(NodeId id, Location const& to, NodeId guard) {
  Node const& node = graph_[id];
  Affine index = flatten(own_element(node.shape), strides_of(node.shape));
  index[0] += to.offset;
  emit({.code = Code::store,
        .type = node.type,
        .operands = {value(id)},
        .slot = access(to.buffer, index),
        .row = row(to),
        .guard = value(guard)});
}

void RoutineWriter::accumulate(Node const& node, int total, NodeId guard) {
  Instruction instruction{
      .code = Code::accumulate, .type = graph_[node.operands[0]].type, .slot = total};
  for (NodeId operand : node.operands) {
    // Compiled code cuts a float32 into digits faster than its float64.
    Node const& term = graph_[operand];
    if (node.as<graph::Reduce>()->reducer == graph::Reducer::binned_sum &&
        !plan_.options.interpreted && term.is_map(ops::Operation::to_float64) &&
        graph_[term.operands[0]].type == Type::float32 && !places_.has_home(operand) &&
        !places_.is_earlier(operand))
      operand = term.operands[0];
    instruction.operands.push_back(value(operand));
  }
  instruction.guard = value(guard);
  emit(std::move(instruction));
}

void RoutineWriter::scatter(NodeId id, NodeId guard) {
  Node const& node = graph_[id];
  int index = value(node.operands[1]);
  if (NodeId const own = node.operands[3];
      own != guard && graph_.value_of(own) != ops::Scalar::of(true)) {
    std::vector const operands{value(own), index, constant({ops::Scalar::of(Index{-1}), true})};
    index = emit({.code = Code::apply,
                  .operands = operands,
                  .operation = ops::Operation::where,
                  .is_uniform = routine_[operands[0]].is_uniform && routine_[index].is_uniform});
  }
  emit({.code = Code::scatter,
        .type = node.type,
        .operands = {index, value(node.operands[2])},
        .slot = whole(places_.locate(id).buffer),
        .guard = value(guard)});
}

int RoutineWriter::emit(Instruction instruction) {
  routine_.push_back(std::move(instruction));
  return static_cast<int>(routine_.size()) - 1;
}

int RoutineWriter::evaluate(NodeId id, Element const& element) {
  auto key =
      graph_[id].is_scalar() ? std::tuple(id, Element{}, 0) : std::tuple(id, element, context_);
  if (auto const found = evaluated_.find(key); found != evaluated_.end()) return found->second;
  int const result = compute(id, std::get<Element>(key));
  evaluated_.emplace(std::move(key), result);
  return result;
}

int RoutineWriter::compute(NodeId id, Element const& element) {
  Node const& node = graph_[id];
  // Only an overhanging view reads an empty array, and then any value will do.
  if (element_count(node.shape) == 0) return constant({{node.type, 0}, true});
  if (auto const found = own_.find(id); found != own_.end()) {
    if (found->second != none) {
      int const word = node.as<graph::Reduce>()->word;
      return emit({.code = word < 0 ? Code::total : Code::total_word,
                   .type = node.type,
                   .slot = found->second,
                   .value = ops::Scalar::of(word)});
    }
  } else if (is_given(node) || places_.is_earlier(id) || places_.has_home(id)) {
    return load(id, element);
  }

  if (auto const* given = node.as<graph::Constant>()) return constant(*given);
  if (node.is<graph::Counter>()) return emit({.code = Code::counter, .is_uniform = true});
  if (auto const* view = node.as<graph::View>())
    return evaluate(node.operands[0], through(*view, element));
  if (node.is<graph::Reshape>())
    return evaluate(node.operands[0], {{flatten(element, strides_of(node.shape))}, true});
  if (node.is<graph::Gather>()) return gather(node, element);

  Instruction instruction{.code = Code::apply, .type = node.type, .is_uniform = true};
  for (NodeId const operand : node.operands) {
    instruction.operands.push_back(evaluate(operand, element));
    instruction.is_uniform =
        instruction.is_uniform && routine_[instruction.operands.back()].is_uniform;
  }
  if (auto const* map = node.as<graph::Map>()) {
    instruction.operation = map->operation;
    return emit(std::move(instruction));
  }
  auto const* const random = node.as<graph::Random>();
  graph::Split const* const split = random != nullptr ? random->split.get() : nullptr;
  std::vector<Index> const strides = strides_of(split != nullptr ? split->whole : node.shape);
  Affine index = flatten(element, strides);
  for (std::size_t axis = 0; split != nullptr && axis < strides.size(); ++axis)
    index[0] += split->parts[plan_.options.rank.index].origin[axis] * strides[axis];
  instruction.code = Code::position;
  instruction.slot = access(none, index);
  instruction.is_uniform = index == Affine{index[0]};
  if (random != nullptr) {
    instruction.code = random->normal ? Code::normal : Code::uniform;
    instruction.value = ops::Scalar::of(random->call);
  }
  return emit(std::move(instruction));
}

int RoutineWriter::load(NodeId id, Element const& element) {
  Location const from = places_.locate(id);
  Node const& node = graph_[id];
  Affine const index = flatten(element, strides_in_memory(plan_.program, node));
  return emit({.code = Code::load,
               .type = node.type,
               .slot = access(from.buffer, index),
               .row = row(from),
               .is_uniform = index == Affine{index[0]}});
}

int RoutineWriter::gather(Node const& node, Element const& element) {
  if (element_count(graph_[node.operands[0]].shape) == 0) return constant({{node.type, 0}, true});
  Location const from = places_.locate(node.operands[0]);
  int const index = evaluate(node.operands[1], element);
  return emit({.code = Code::gather,
               .type = node.type,
               .operands = {index},
               .slot = whole(from.buffer),
               .row = row(from),
               .is_uniform = routine_[index].is_uniform});
}

int RoutineWriter::constant(graph::Constant const& constant) {
  return emit({.code = constant.literal ? Code::literal : Code::argument,
               .type = constant.value.type,
               .slot = constant.literal ? none : intern(sweep_.constants, constant.value),
               .value = constant.literal ? constant.value : ops::Scalar{},
               .is_uniform = true});
}

int RoutineWriter::access(int buffer, Affine const& index) {
  Access result{
      buffer, index[0], {index.begin() + 1, index.begin() + 1 + std::ssize(sweep_.extents)}};
  Index least = result.offset;
  Index greatest = result.offset;
  for (std::size_t axis = 0; axis < result.strides.size(); ++axis) {
    (result.strides[axis] < 0 ? least : greatest) +=
        result.strides[axis] * (sweep_.extents[axis] - 1);
  }
  result.overhangs = buffer != none && (least < 0 || greatest >= plan_.buffers[buffer].size);
  return access(result);
}

int RoutineWriter::access(Access const& access) { return intern(sweep_.accesses, access); }

Routine RoutineWriter::finish() {
  std::vector<std::optional<int>> guards(routine_.size());
  for (auto k = routine_.size(); k-- > 0;) {
    Instruction& instruction = routine_[k];
    if (instruction.is_uniform) continue;
    if (instruction.has_value()) instruction.guard = guards[k].value_or(none);
    for (int const operand : instruction.operands) {
      guards[operand] = guards[operand].value_or(instruction.guard) == instruction.guard
                            ? instruction.guard
                            : none;
    }
  }
  return std::move(routine_);
}

}  // namespace tally::plan::detail
