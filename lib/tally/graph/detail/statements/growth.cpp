// How much room a loop needs for the lists and arrays that it makes longer.

#include <tally/graph/detail/statements/carried.hpp>

#include <tally/graph/cadence.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/folding.hpp>
#include <tally/graph/detail/objects/lists.hpp>
#include <tally/graph/detail/objects/ragged.hpp>

namespace tally::graph::detail {
namespace {

constexpr Index most_followed_iterations = 1 << 22;

NodeId count_in(Context& context, Value const& list) {
  return (list.is<Tuple>() ? list_length(context, list) : *items_in(list)->front().as<Array>()).id;
}

/// What all of a loop's iterations add, if that follows from its index alone.
std::optional<Index> total_of(Graph const& graph, Loop const& loop, Terms const& each) {
  Index total = 0;
  for (auto const& [id, times] : each) {
    if (times < 0 || loop.count > endless / times) return std::nullopt;
    if (id == no_node) {
      total += times * loop.count;
      continue;
    }
    if (graph[id].type != Type::boolean || loop.count > most_followed_iterations ||
        !follows_from(graph, id, loop.counter))
      return std::nullopt;
    Cadence cadence(graph, id);
    cadence.extend(loop.count);
    total += times * cadence.rows(loop.count);
  }
  return total;
}

/// `a` with `change` applied to each array whose room along its first axis is not that of its like
/// in `b`.
Value map_unequal(Context& context, Value const& a, Value const& b,
                  std::function<Value(Ragged const&, Ragged const&)> const& change) {
  if (same_container(a, b) && !a.is(Form::rows)) {
    auto other = items_in(b)->begin();
    return map_items(context, a, [&](Value const& item) {
      return map_unequal(context, item, *other++, change);
    });
  }
  if (!(a.is<Array>() || a.is<Ragged>()) || !(b.is<Array>() || b.is<Ragged>())) return a;
  Ragged const x = to_ragged(a), y = to_ragged(b);
  bool const differs =
      x.data.rank() > 0 && x.data.rank() == y.data.rank() && x.data.shape()[0] != y.data.shape()[0];
  return differs ? change(x, y) : a;
}

Ragged with_rows(Ragged x, Index room) {
  x = packed(x, 0);
  x.extents[0] = length_along(x, 0);
  x.data = resized(x.data, 0, room);
  x.is_window = false;
  return x;
}

}  // namespace

std::optional<Value> with_room_to_grow(Context& context, Value const& initial, Value const& end) {
  constexpr Index usual_iterations = 64;
  Loop const& loop = context.nest.loop();
  Index const iterations = std::min(loop.count, usual_iterations * context.short_room);
  bool grows = false;
  Value wider = map_unequal(context, initial, end, [&](Ragged const& x, Ragged const& y) {
    Index const room = x.data.shape()[0], each = y.data.shape()[0] - room;
    grows = grows || each > 0;
    return each > 0 ? Value(with_rows(x, room + each * iterations)) : simplified(x);
  });
  return grows ? std::optional(std::move(wider)) : std::nullopt;
}

Value cut_to_room(Context& context, Value const& end, Value const& initial) {
  return map_unequal(context, end, initial, [&](Ragged const& x, Ragged const& y) {
    Index const room = y.data.shape()[0];
    if (!y.extents[0] || x.data.shape()[0] < room) return simplified(x);
    context.check(context.extent(room) < length_along(x, 0), "this array has outgrown its room",
                  needs_short_room);
    return Value(with_rows(x, room));
  });
}

Value reserve(Context& context, Value const& initial, Stages const& stages,
              std::map<NodeId, Array>& lengths) {
  auto const& [before, top, end] = stages;
  if (auto const* rows = initial.as(Form::rows);
      rows != nullptr && is_list(before) && is_list(top) && is_list(end)) {
    Loop const& loop = context.nest.loop();
    Index const each = most_items(end) - most_items(top);
    if (each <= 0) return initial;
    auto const exact =
        total_of(context.graph, loop,
                 difference(context.graph, count_in(context, end), count_in(context, top)));
    Index total = exact.value_or(loop.count > endless / each ? endless : each * loop.count);
    Compound wider = *rows;
    // Only a later trial may get as far as taking an item away, when the room is the usual already.
    if (wider.has_shrunk && top.is(Form::rows) && !top.as<Compound>()->has_shrunk) {
      wider.most = most_items(before);
      wider.items[1] = map_arrays(context, wider.items[1], [&](Array const& all) {
        return resized(all, 0, std::max<Index>(wider.most, 1));
      });
    }
    if (exact && loop.count != endless && !loop.ends_early()) {
      lengths[count_in(context, end)] =
          context.plain(count_in(context, before)) + context.extent(total);
    } else if (total > guess_room(context, wider)) {
      total = guess_room(context, wider);
      wider.is_guess = true;
    }
    Index const needed = most_items(before) + std::max(total, each);
    wider.most = std::max(wider.most, needed - each);
    return with_room(context, wider, needed);
  }
  // Of a `maybe`, the stages that are not one have its value alone.
  std::size_t k = 0;
  return map_items(context, initial, [&](Value const& item) {
    auto const part = [&](Value const& whole) {
      return same_container(whole, initial) ? (*items_in(whole))[k] : whole;
    };
    Stages const parts{part(stages.before), part(stages.top), part(stages.end)};
    ++k;
    return initial.is(Form::rows) ? item : reserve(context, item, parts, lengths);
  });
}

}  // namespace tally::graph::detail
