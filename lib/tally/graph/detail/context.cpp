#include <tally/graph/detail/context.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/arithmetic.hpp>

namespace tally::graph::detail {

void check_rank(std::size_t rank) {
  if (rank > max_rank) refuse("this array would have {} axes: the limit is {}", rank, max_rank);
}

bool Array::is(double value) const {
  auto const known = constant();
  return known && known->as<double>() == value;
}

Context::Context(Program& target, deck::Source const& text)
    : program(target),
      graph(target.graph),
      source(text),
      facts(target),
      condition(number(true)),
      unbroken(number(true)) {}

int Context::add_input(Feed feed) {
  program.inputs.push_back(std::move(feed));
  return static_cast<int>(program.inputs.size()) - 1;
}

Array Context::carry(std::string const& name, Array const& initial) {
  auto const add = [&](NodeId first, bool is_side) {
    Carried const kind{loop_number(), static_cast<int>(loop().carries.size())};
    NodeId const id = graph.add(kind, graph[first].type, graph[first].shape);
    loop().carries.push_back({name, id, first, id, std::nullopt, is_side});
    return id;
  };
  Array carried = initial;
  carried.id = add(initial.id, false);
  if (initial.beyond != no_node) carried.beyond = add(initial.beyond, true);
  if (initial.stretch && !initial.stretch->is_promised)
    carried.stretch->when = add(initial.stretch->when, true);
  return carried;
}

void Context::advance(Array const& carried, Array const& next) {
  auto const set = [&](NodeId variable, NodeId value) {
    Node const& node = graph[variable];
    loop().carries[node.as<Carried>()->variable].next =
        graph.broadcast(graph.cast(value, node.type), node.shape);
  };
  NodeId const zero = number(false).id;
  set(carried.id, carried.beyond != no_node ? next.id : cast(next, carried.type()).id);
  if (carried.beyond != no_node) set(carried.beyond, next.beyond != no_node ? next.beyond : zero);
  if (!carried.stretch || carried.stretch->is_promised) return;
  set(carried.stretch->when, next.shape() != carried.shape() ? number(true).id
                             : next.stretch                  ? next.stretch->when
                                                             : zero);
}

Array Context::final_value(Array last) {
  auto const finish = [&](NodeId& id, bool is_side) {
    if (id != no_node && is_loop(graph[id].scope))
      id = graph.add(Final{loop_number(), is_side}, graph[id].type, graph[id].shape, {id});
  };
  finish(last.id, false);
  finish(last.beyond, true);
  // A total that starts at zero has nearly always been added to by now.
  if (last.stretch && last.stretch->is_promised && last.stretch->is_zero) last.stretch.reset();
  if (last.stretch && !last.stretch->is_promised) finish(last.stretch->when, true);
  return last;
}

std::string Context::diagnostic(Place const& where, std::string_view severity,
                                std::string_view message) const {
  std::string const text = source.diagnostic(where.at, message, severity);
  return where.caller_line == 0
             ? text
             : fmt::format("{}\n    in the call on line {}", text, where.caller_line);
}

void Context::check(Array const& failed, std::string_view message) {
  Array const anywhere =
      plain(graph.reduce(Reducer::maximum, {failed.id}, all_axes(failed.shape())));
  Array const fails = both(both(condition, unbroken), anywhere);
  if (fails.is(true)) refuse("{}", message);
  if (fails.is(false) || !checked_.insert(fails.id).second) return;
  program.checks.push_back({fails.id, diagnostic(message)});
}

void Context::truncate_checks(std::size_t count) {
  for (; program.checks.size() > count; program.checks.pop_back()) {
    checked_.erase(program.checks.back().failed);
  }
}

void Context::spend(Index steps) {
  spent_ += steps;
  if (spent_ > deck::max_inlined_size || graph.size() > deck::max_inlined_size) {
    refuse("with its functions inlined, the deck is larger than the limit of {} operations",
           deck::max_inlined_size);
  }
}

}  // namespace tally::graph::detail
