// How much room a loop needs for the lists that it makes longer.

#include <tally/graph/detail/statements/carried.hpp>

#include <tally/graph/cadence.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>
#include <tally/graph/detail/folding.hpp>
#include <tally/graph/detail/objects/lists.hpp>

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

}  // namespace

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
