#include <tally/graph/detail/objects/ragged.hpp>

#include <tally/graph/detail/builtins/builtins.hpp>
#include <tally/graph/detail/builtins/files.hpp>
#include <tally/graph/detail/coordinates.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

#include <algorithm>

namespace tally::graph::detail {
namespace {

bool same_extent(std::optional<Array> const& a, std::optional<Array> const& b) {
  return a ? b && a->id == b->id : !b;
}

bool is_mask(std::optional<Array> const& extent) { return extent && extent->rank() == 1; }

Array mask_along(Ragged const& x, int axis) {
  Context& context = *x.data.context;
  Shape const shape{x.data.shape()[axis]};
  auto const& extent = x.extents[axis];
  return !extent           ? broadcast(context.number(true), shape)
         : is_mask(extent) ? *extent
                           : context.position(shape) < *extent;
}

/// How many elements of a mask are true, up to and with each.
Array ranks_in(Array const& mask) {
  Array ranks = cast(mask, Type::int64);
  if (mask.size() > 1) ranks.id = mask.graph().add(Scan{0}, Type::int64, mask.shape(), {ranks.id});
  return ranks;
}

Array take(Array const& x, int axis, Array const& indices) {
  Context& context = *x.context;
  Shape shape = x.shape();
  shape[axis] = indices.size();
  std::vector<Index> const strides = strides_of(x.shape());
  Array flat = context.number(0);
  for (int own = 0; own < x.rank(); ++own) {
    flat =
        flat + context.extent(strides[own]) *
                   (own == axis ? context.array(x.graph().view(indices.id, shape, {{axis, 0, 1}}))
                                : context.coordinate(shape, own));
  }
  Array taken = gather(x, x.rank() == 1 ? indices : flat);
  taken.narrow = x.narrow;
  return taken;
}

/// With the elements that exist along an axis, and their labels, if those can be foreseen.
std::optional<Array> take_foreseen(Ragged const& x, int axis) {
  Context& context = *x.data.context;
  Array const mask = mask_along(x, axis);
  auto const elements = context.foresee(mask);
  if (!elements) return {};
  std::vector<Index> places;
  for (Index k = 0; k < std::ssize(*elements); ++k)
    if ((*elements)[k].as<bool>()) places.push_back(k);
  io::Picks const picks(places);
  Array taken;
  if (places.empty()) {
    taken = resized(x.data, axis, 0);
  } else if (places.back() - places[0] + 1 == picks.size()) {
    taken = window(x.data, axis, places[0], picks.size());
  } else {
    auto const [entry, is_new] = context.chosen_places.try_emplace(mask.id);
    if (is_new)
      entry->second = read_feed(context, {"places", io::make_source(io::Array::of(places))}, {});
    taken = take(x.data, axis, entry->second);
  }
  taken.narrow = x.data.narrow;
  taken.labels = x.data.labels;
  if (x.data.label(axis)) taken.labels[axis] = part_of(context, x.data.label(axis), picks);
  return taken;
}

std::optional<Array> foreseen(Ragged x) {
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    auto const taken = x.extents[axis] ? take_foreseen(x, axis) : x.data;
    if (!taken) return {};
    x.data = *taken;
  }
  return x.data;
}

bool has_labels(Array const& x) {
  return std::ranges::any_of(x.labels, [](Label const& own) { return own != nullptr; });
}

void require_same_length(Ragged const& a, int axis, Ragged const& b, int other) {
  a.data.context->check(not_equal(length_along(a, axis), length_along(b, other)),
                        "these arrays turn out to differ in length: give them the same, since "
                        "one that the run sets is not broadcast");
}

bool broadcasts_along(Ragged const& x, int axis) {
  return axis < 0 || (!x.extents[axis] && x.data.shape()[axis] == 1);
}

NodeId unflatten(Graph& graph, NodeId id, Shape const& shape, std::map<NodeId, NodeId>& done) {
  constexpr std::size_t most_nodes = 200;
  Node const& node = graph[id];
  if (node.is_scalar()) return id;
  if (done.contains(id)) return done[id];
  if (!node.is<Map>() || done.size() > most_nodes) return graph.reshape(id, shape);
  done[id] = no_node;
  std::vector<NodeId> operands = node.operands;
  for (NodeId& operand : operands) operand = unflatten(graph, operand, shape, done);
  return done[id] = graph.broadcast(graph.map(node.as<Map>()->operation, operands), shape);
}

}  // namespace

Ragged to_ragged(Value const& value) {
  if (auto const* ragged = value.as<Ragged>()) return *ragged;
  Array const& x = *value.as<Array>();
  return {x, std::vector<std::optional<Array>>(x.rank())};
}

Value simplified(Ragged x) {
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    auto& extent = x.extents[axis];
    if (extent && extent->constant()) x.data = resized(x.data, axis, extent->fact().low);
    if (extent && (extent->constant() || x.data.shape()[axis] == 0)) extent.reset();
  }
  bool const is_full = std::ranges::none_of(x.extents, &std::optional<Array>::has_value);
  return is_full ? Value(x.data) : Value(std::move(x));
}

Value with_coordinates(Value const& value) {
  auto const* const x = value.as<Ragged>();
  auto const dense = x != nullptr && has_labels(x->data) ? foreseen(*x) : std::nullopt;
  return dense ? Value(*dense) : value;
}

Array to_dense(Ragged const& x, std::string_view what) {
  Context& context = *x.data.context;
  if (!x.is_window) {
    if (auto const dense = foreseen(x)) return *dense;
    if (auto const axis = varying_axis_of(x)) {
      refuse(
          "{} varies in length with '{}', which this does not take: reduce or bin it first, or "
          "pick a fixed number, as in x[arange(3)]",
          what, *axis);
    }
    throw NotStatic(fmt::format(
        "{} has a length that only the run knows, which this does not take: keep the whole array, "
        "as in where(mask, x, 0)",
        what));
  }
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    context.check(length_along(x, axis) < context.extent(x.data.shape()[axis]),
                  "this takes only a whole window, but a slice has met an end of its array: pad "
                  "the array, or stop the loop sooner");
  }
  return x.data;
}

Array length_along(Ragged const& x, int axis) {
  auto const& extent = x.extents[axis];
  Index const room = x.data.shape()[axis];
  Context& context = *x.data.context;
  if (!extent) return context.extent(room);
  if (is_mask(extent)) return plain_if_scalar(reduce(Reducer::sum, *extent, 1));
  return extent->fact().within(0, room) ? *extent
                                        : minimum(maximum(*extent, 0), context.extent(room));
}

Array existing(Ragged const& x) {
  Array all = x.data.context->number(true);
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    if (!x.extents[axis]) continue;
    Shape shape(x.data.rank(), 1);
    shape[axis] = x.data.shape()[axis];
    all = both(all, reshape(mask_along(x, axis), shape));
  }
  return all;
}

Ragged packed(Ragged x, int axis) {
  if (!is_mask(x.extents[axis])) return x;
  Context& context = *x.data.context;
  if (auto const taken = has_labels(x.data) ? take_foreseen(x, axis) : std::nullopt) {
    x.data = *taken;
    x.extents[axis].reset();
    return x;
  }
  Array const mask = *x.extents[axis], places = where(mask, ranks_in(mask) - 1, -1);
  NodeId const sources = context.graph.bins(
      Binning::greatest, {places.id, context.position(mask.shape()).id}, mask.size());
  x.extents[axis] = length_along(x, axis);
  x.data = take(x.data, axis, context.array(sources));
  return x;
}

Array resized(Array const& x, int axis, Index extent) {
  if (x.shape()[axis] == extent) return x;
  Shape shape = x.shape();
  shape[axis] = extent;
  Array result = x.size() == 0 || extent == 0
                     ? broadcast(cast(x.context->number(0), x.type()), shape)
                     : window(x, axis, 0, extent);
  result.narrow = x.narrow;
  return result;
}

void align(Ragged& a, int axis, Ragged& b, int other) {
  if (!a.extents[axis] && !b.extents[other]) return;
  if (!same_extent(a.extents[axis], b.extents[other])) {
    require_same_length(a, axis, b, other);
    a = packed(a, axis), b = packed(b, other);
  }
  Index const left = a.data.shape()[axis], right = b.data.shape()[other];
  Index const room = !a.extents[axis] ? left : !b.extents[other] ? right : std::min(left, right);
  a.data = resized(a.data, axis, room), b.data = resized(b.data, other, room);
  if (!b.extents[other]) a.extents[axis].reset();
  b.extents[other] = a.extents[axis];
}

std::vector<std::optional<Array>> align(std::span<Ragged> arrays) {
  int rank = 0;
  for (Ragged const& x : arrays) rank = std::max(rank, x.data.rank());
  std::vector<std::optional<Array>> extents(rank);
  for (int axis = 0; axis < rank; ++axis) {
    std::vector<std::pair<Ragged*, int>> spanning;
    for (Ragged& x : arrays) {
      if (int const own = axis - rank + x.data.rank(); !broadcasts_along(x, own))
        spanning.emplace_back(&x, own);
    }
    // The first may give way to a later one, which those between must then follow.
    for (std::size_t k = 1; k < 2 * spanning.size(); ++k) {
      auto const [x, own] = spanning[k % spanning.size()];
      if (x != spanning[0].first) align(*spanning[0].first, spanning[0].second, *x, own);
    }
    if (!spanning.empty()) extents[axis] = spanning[0].first->extents[spanning[0].second];
  }
  return extents;
}

Array placed_like(Ragged values, Ragged const& model) {
  for (int axis = 0; axis < model.data.rank(); ++axis) {
    int const own = axis - model.data.rank() + values.data.rank();
    if (broadcasts_along(values, own) || (!values.extents[own] && !model.extents[axis])) continue;
    if (!same_extent(values.extents[own], model.extents[axis])) {
      require_same_length(values, own, model, axis);
      values = packed(values, own);
      if (is_mask(model.extents[axis]))
        values.data = take(values.data, own, maximum(ranks_in(*model.extents[axis]) - 1, 0));
    }
    values.data = resized(values.data, own, model.data.shape()[axis]);
  }
  return values.data;
}

Value fit_extents(Ragged x, Ragged const& other) {
  if (x.data.rank() != other.data.rank()) return simplified(x);
  for (int axis = 0; axis < x.data.rank(); ++axis) {
    if (!x.extents[axis] && !other.extents[axis]) continue;
    Index const room = x.data.shape()[axis], others = other.data.shape()[axis];
    if (room == others && (is_mask(x.extents[axis]) || is_mask(other.extents[axis]))) {
      x.extents[axis] = mask_along(x, axis);
      continue;
    }
    x = packed(x, axis);
    if (!x.extents[axis]) x.extents[axis] = length_along(x, axis);
    x.data = resized(x.data, axis, std::max(room, others));
  }
  x.is_window = false;
  return x;
}

Array unflatten(Array const& x, Shape const& shape) {
  if (squeeze(x.shape()) == squeeze(shape)) return reshape(x, shape);
  std::map<NodeId, NodeId> done;
  return x.context->array(x.graph().broadcast(unflatten(x.graph(), x.id, shape, done), shape));
}

}  // namespace tally::graph::detail
