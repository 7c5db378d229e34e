#include <tally/plan/detail/ranks/moves.hpp>

#include <tally/plan/detail/rewrites/rewrite.hpp>

namespace tally::plan::detail {
namespace {

constexpr int most_nodes_apart = 200;

/// What the ranks want beyond one face of their own boxes.
struct Slab {
  int axis;
  bool is_below;
  Split split;
  std::vector<Leeway> bounds;  ///< Where the face is in the block that is wanted.
};

/// The face beyond which a rank finds all that it wants, if it has none of that.
std::pair<int, bool> face_towards(Box const& wanted, Box const& held) {
  Shape const shape = wanted.shape();
  std::pair best{-1, true};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    bool const is_below = wanted.end[axis] <= held.first[axis];
    if ((is_below || wanted.first[axis] >= held.end[axis]) &&
        (best.first < 0 || shape[axis] < shape[best.first]))
      best = {axis, is_below};
  }
  return best;
}

Slab slab_of(Split const& from, Split const& to, int axis, bool is_below) {
  Slab slab{axis, is_below, to, std::vector<Leeway>(to.ranks())};
  for (int rank = 0; rank < to.ranks(); ++rank) {
    Box const& held = from.parts[rank].box;
    auto& [origin, box] = slab.split.parts[rank];
    if (box.is_empty()) continue;
    Index &first = box.first[axis], &end = box.end[axis];
    Leeway const before{.most = first - origin[axis]}, after{.least = end - origin[axis]};
    Index face = std::clamp(is_below ? held.first[axis] : held.end[axis], first, end);
    if (!meet(box, held))
      face = (face_towards(box, held) == std::pair(axis, is_below)) == is_below ? end : first;
    slab.bounds[rank] = face == first ? before
                        : face == end ? after
                                      : Leeway::exactly(face - origin[axis]);
    (is_below ? end : first) = face;
    origin[axis] = first;
  }
  slab.split = fitted(std::move(slab.split));
  return slab;
}

/// What each rank has that any wants.
Split edges_of(Split const& from, Split const& to) {
  std::vector<Box> boxes(from.ranks(), Box::all_of(Shape(from.whole.size())));
  int const takers = to.is_repeated() ? 1 : to.ranks();
  for (int rank = 0; rank < from.ranks(); ++rank) {
    Box const& held = from.parts[rank].box;
    for (Split::Part const& wanted : std::span(to.parts).first(takers)) {
      if (meet(held, wanted.box)) boxes[rank] = enclose(boxes[rank], intersect(held, wanted.box));
    }
  }
  return Split::of_boxes(from.whole, std::move(boxes));
}

}  // namespace

graph::SharedSplit Mover::share(Split const& split) {
  graph::SharedSplit& shared = shared_[split];
  if (!shared) shared = std::make_shared<Split const>(split);
  return shared;
}

NodeId Mover::move(NodeId block, Split const& from, Split const& to, Fetch const& fetch) {
  auto const take = [&](NodeId piece, Split const& split) {
    return nodes_.window(piece, split, to);
  };
  auto const is_before = [&](int axis, auto const& bounds) {
    return nodes_.is_before(to.block, axis, bounds);
  };
  return assemble(block, from, to, fetch, {take, is_before});
}

NodeId Mover::gather(NodeId block, Split const& from, Split const& to,
                     std::span<NodeId const> coordinates) {
  auto const take = [&](NodeId piece, Split const& split) {
    return graph_.gather(piece, nodes_.indices_in(piece, split, coordinates));
  };
  auto const is_before = [&](int axis, auto const& bounds) {
    return graph_.map(ops::Operation::less,
                      {nodes_.from_origin(coordinates[axis], to, axis), nodes_.number(bounds)});
  };
  return assemble(block, from, to, {}, {take, is_before});
}

NodeId Mover::assemble(NodeId block, Split const& from, Split const& to, Fetch const& fetch,
                       Reader const& reader) {
  if (lies_within(to, from)) return reader.take(block, from);
  if (to.is_repeated()) return reader.take(send(block, from, to), to);
  std::vector<Slab> slabs;
  Index size = 0;
  for (int axis = 0; axis < std::ssize(to.whole); ++axis) {
    for (bool const is_below : {true, false}) {
      Slab slab = slab_of(from, to, axis, is_below);
      if (has_any(slab.split))
        size += element_count(slabs.emplace_back(std::move(slab)).split.block);
    }
  }
  bool const has_own = !std::ranges::equal(
      from.parts, to.parts,
      [](auto const& held, auto const& wanted) { return !meet(held.box, wanted.box); });
  if (2 * size > std::max(element_count(to.block), has_own ? 0 : element_count(from.block)))
    return reader.take(send(block, from, to), to);

  NodeId result = has_own ? reader.take(block, from) : no_node;
  for (auto const& [axis, is_below, split, bounds] : slabs) {
    NodeId const piece = reader.take(fetch ? fetch(split) : send(block, from, split), split);
    NodeId const is_before = reader.is_before(axis, bounds);
    result = result == no_node ? piece
             : is_below        ? graph_.where(is_before, piece, result)
                               : graph_.where(is_before, result, piece);
  }
  return result;
}

NodeId Mover::send(NodeId block, Split const& from, Split const& to) {
  Split const edges = edges_of(from, to);
  bool const is_thin = 2 * element_count(edges.block) <= element_count(from.block);
  if (is_thin) block = computed_apart(nodes_.window(block, from, edges));
  if (!suits_call(program_, graph_[block]) || is_updated_in_place(program_, block))
    block = graph_.copy(block);
  return graph_.add(graph::Move{share(is_thin ? edges : from), share(to)}, graph_[block].type,
                    to.block, {block});
}

/// Takes a view down through the arithmetic below it, so that it needs none of that stored. If that
/// is long, it stops at what earlier blocks have left.
NodeId Mover::computed_apart(NodeId window) {
  graph::Block first = 0;
  auto const is_earlier = [&](NodeId id) { return graph_[id].block < first; };
  auto const is_long = [&] {
    return measure(graph_, {&window, 1}, is_earlier, {.size = most_nodes_apart}).size() >
           most_nodes_apart;
  };
  if (is_long()) first = graph_[window].block;
  if (is_long()) return window;
  std::map<NodeId, NodeId> done;
  auto const take_down = [&](auto const& again, NodeId id) -> NodeId {
    Node const& view = graph_[id];
    if (!view.is<graph::View>()) return id;
    Node const& source = graph_[view.operands[0]];
    if (!source.is<graph::Map>() || source.is_scalar() || is_earlier(view.operands[0])) return id;
    if (done.contains(id)) return done[id];
    std::vector<NodeId> operands = source.operands;
    for (NodeId& operand : operands) {
      if (!graph_[operand].is_scalar())
        operand =
            again(again, graph_.view(operand, view.shape, view.as<graph::View>()->coordinates));
    }
    return done[id] = graph_.add(source.kind, source.type, view.shape, std::move(operands));
  };
  return take_down(take_down, window);
}

}  // namespace tally::plan::detail
