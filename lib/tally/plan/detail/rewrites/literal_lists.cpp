#include <tally/plan/detail/rewrites/literal_lists.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

/// `[0] + [1] * c0 + [2] * c1 ...` in a node's own coordinates.
using Affine = std::array<Index, max_rank + 1>;

/// Of the few kinds of node that a subscript's index is made of.
std::optional<Affine> affine_form(Graph const& graph, NodeId id, int depth = 4 * max_rank) {
  Node const& node = graph[id];
  if (node.type != Type::int64 || depth == 0) return std::nullopt;
  Affine form{};
  if (auto const value = graph.value_of(id)) return Affine{value->as<Index>()};
  if (node.is<graph::Position>()) {
    std::ranges::copy(strides_of(node.shape), form.begin() + 1);
    return form;
  }
  bool const adds = node.is_map(ops::Operation::add);
  if (!adds && !node.is_map(ops::Operation::multiply) && !node.is<graph::View>())
    return std::nullopt;
  auto const first = affine_form(graph, node.operands[0], depth - 1);
  if (!first) return std::nullopt;
  if (auto const* view = node.as<graph::View>()) {
    auto factor = first->begin();
    form[0] = *factor;
    for (auto const& [axis, start, step] : view->coordinates) {
      form[0] = ops::add(form[0], ops::multiply(*++factor, start));
      form[1 + axis] = ops::add(form[1 + axis], ops::multiply(*factor, step));
    }
    return form;
  }
  auto const second = affine_form(graph, node.operands[1], depth - 1);
  if (!second || !(adds || *second == Affine{second->front()})) return std::nullopt;
  for (std::size_t k = 0; k < form.size(); ++k)
    form[k] =
        adds ? ops::add((*first)[k], (*second)[k]) : ops::multiply((*first)[k], second->front());
  return form;
}

std::optional<Take> as_take(Graph const& graph, Slicer& slicer, Node const& gather, int axis) {
  Shape const& source = graph[gather.operands[0]].shape;
  if (source.size() != gather.shape.size() || element_count(source) == 0 ||
      gather.shape[axis] < 2 || std::max(source[axis], gather.shape[axis]) > most_components ||
      without(source, axis) != without(gather.shape, axis))
    return std::nullopt;
  std::vector<Index> const strides = strides_of(source);
  Take take{axis};
  NodeId const indices = gather.operands[1];
  for (NodeId const slice : slicer.slices(indices, axis, graph[indices].block)) {
    auto const form = affine_form(graph, slice);
    if (!form) return std::nullopt;
    Index const pick = std::clamp<Index>(form->front() / strides[axis], 0, source[axis] - 1);
    Affine expected{pick * strides[axis]};
    for (int k = 0, own = 1; k < std::ssize(source); ++k) {
      if (k != axis) expected[own++] = source[k] > 1 ? strides[k] : 0;
    }
    if (*form != expected) return std::nullopt;
    take.picks.push_back(pick);
  }
  return take;
}

}  // namespace

void ListSlicer::show(NodeId id) {
  Graph& graph = program_.graph;
  Node const& node = graph[id];
  auto const is_known = [&](NodeId operand) {
    return of_lists_.contains(operand) || graph[operand].is<graph::Constant>();
  };
  if (auto const* input = node.as<graph::Input>()) {
    graph::Feed const& feed = program_.inputs[input->input];
    if (!feed.source || !feed.description().files.empty() || node.shape.size() != 1 ||
        node.shape[0] > most_components || feed.storage() != storage_of(node.type))
      return;
    std::vector<NodeId> elements;
    for (Index k = 0; k < node.shape[0]; ++k) {
      ops::Scalar value{node.type, 0};
      feed.source->read(std::as_writable_bytes(std::span(&value.bits, 1)).first(size_of(node.type)),
                        io::Rows{k, 1});
      elements.push_back(graph.constant(value, false));
    }
    learn(id, elements);
  } else if (!(node.is<graph::Map>() || node.is<graph::View>()) ||
             !std::ranges::all_of(node.operands, is_known)) {
    return;
  }
  of_lists_.insert(id);
  open(id);
}

std::unordered_map<NodeId, Take> find_takes(graph::Program& program,
                                            std::span<NodeId const> nodes) {
  ListSlicer slicer(program);
  std::unordered_map<NodeId, Take> takes;
  for (NodeId const id : nodes) {
    Node const& node = program.graph[id];
    slicer.show(id);
    for (int axis = 0; node.is<graph::Gather>() && axis < std::ssize(node.shape); ++axis) {
      if (auto take = as_take(program.graph, slicer, node, axis))
        takes.emplace(id, std::move(*take));
    }
  }
  return takes;
}

}  // namespace tally::plan::detail
