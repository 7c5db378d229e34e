#include <tally/graph/detail/statements/nest.hpp>

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/expressions/arithmetic.hpp>

namespace tally::graph::detail {
namespace {

/// To skip a loop, the host must wait for the device. One this short had better run, and be
/// ignored, in the one iteration that breaks before it.
constexpr Index most_ignored_iterations = 256;

}  // namespace

Array Flow::chosen() const { return both(condition, unskipped); }
Array Flow::reached() const { return both(chosen(), unbroken); }

Loop& Nest::loop_at(int level) const { return context_.program.loops[levels_[level].index]; }

Block Nest::outermost_block() const {
  return levels_.empty() ? context_.program.last_block() : loop_at(0).body.first;
}

void Nest::open(Loop loop, Array const& has_iteration) {
  if (depth() == deck::max_loop_depth)
    throw Lacking(
        fmt::format("loops are nested deeper than the limit of {} levels", deck::max_loop_depth));
  if (depth() == 0 && context_.program.is_stepped())
    refuse("no loop can follow the one over steps(), which has no end");
  Flow const outer = context_.flow;
  Array const always = context_.number(true), runs = both(outer.reached(), has_iteration);
  if (loop.stepped && (depth() > 0 || !runs.is(true)))
    refuse("the loop over steps() cannot be inside another, or depend on data");

  bool const is_short = loop.count <= most_ignored_iterations;
  Array const enters = is_short ? both(outer.chosen(), has_iteration) : runs;
  if (runs.is(false)) loop.count = 0;
  if (!enters.constant() && loop.count > 0) loop.enters = enters.id;
  context_.flow.entered = loop.count > 0 ? both(outer.entered, enters) : ~always;
  context_.program.open_loop(std::move(loop));
  levels_.push_back(
      {context_.program.owners.back(), outer, runs, is_short ? outer.unbroken : always});
}

void Nest::rewind() {
  Loop& own = loop();
  context_.program.loops.resize(index() + 1);
  context_.program.owners.resize(own.body.first + 1);
  own.body = {own.body.first, own.body.first};
  own.carries.clear();
  own.records.clear();
  own.breaks.clear();
  levels_.back().lasting.clear();
  Array const always = context_.number(true);
  context_.flow = {always, always, levels_.back().unbroken, context_.flow.entered};
}

void Nest::close() {
  Level const& level = levels_.back();
  auto const hand_back = [&](Array const& outer, Array const& next) {
    if (loop().count > 0) advance(outer, where(level.runs, next, outer));
  };
  for (auto const& [outer, own] : level.lasting)
    hand_back(outer, final_value(context_.array(carry_of(own.id).next)));
  if (level.earlier) {
    hand_back(*level.earlier,
              *level.earlier + (loop().ends_early() ? final_value(counter() + 1)
                                                    : context_.extent(loop().count)));
  }
  context_.flow = level.outer;
  levels_.pop_back();
  context_.program.close_loop();
}

Array Nest::counter() const { return context_.plain(loop().counter); }

Array Nest::iteration() {
  if (depth() == 1) return counter();
  std::optional<Array>& earlier = levels_.back().earlier;
  if (!earlier) earlier = lasting_carry("iterations", context_.number(0), depth() - 2);
  return *earlier + counter();
}

Carry& Nest::carry_of(NodeId variable) const {
  auto const [block, number] = *context_.graph[variable].as<Carried>();
  return context_.program.loops[context_.program.owners[block]].carries[number];
}

Array Nest::carry(std::string const& name, Array const& initial, int level) {
  Graph& graph = context_.graph;
  Loop& own = loop_at(level);
  auto const add = [&](NodeId first, bool is_side) {
    Carried const kind{own.body.first, static_cast<int>(own.carries.size())};
    NodeId const id = graph.add(kind, graph[first].type, graph[first].shape);
    own.carries.push_back({name, id, first, id, std::nullopt, is_side});
    return id;
  };
  Array carried = initial;
  carried.id = add(initial.id, false);
  if (initial.beyond != no_node) carried.beyond = add(initial.beyond, true);
  if (initial.stretch && !initial.stretch->is_promised)
    carried.stretch->when = add(initial.stretch->when, true);
  return carried;
}

Array Nest::lasting_carry(std::string const& name, Array const& initial, int level) {
  if (level == 0) return carry(name, initial, level);
  Array const outer = lasting_carry(name, initial, level - 1);
  return levels_[level].lasting.emplace_back(outer, carry(name, outer, level)).second;
}

void Nest::advance(Array const& carried, Array const& next) {
  Graph& graph = context_.graph;
  auto const set = [&](NodeId variable, NodeId value) {
    Node const& node = graph[variable];
    carry_of(variable).next = graph.broadcast(graph.cast(value, node.type), node.shape);
  };
  NodeId const zero = context_.number(false).id;
  set(carried.id, carried.beyond != no_node ? next.id : cast(next, carried.type()).id);
  if (carried.beyond != no_node) set(carried.beyond, next.beyond != no_node ? next.beyond : zero);
  if (!carried.stretch || carried.stretch->is_promised) return;
  set(carried.stretch->when, next.shape() != carried.shape() ? context_.number(true).id
                             : next.stretch                  ? next.stretch->when
                                                             : zero);
}

Array Nest::final_value(Array last) const {
  Graph& graph = context_.graph;
  Region const& body = loop().body;
  auto const finish = [&](NodeId& id, bool is_side) {
    if (id != no_node && body.holds(graph[id].block))
      id = graph.add(Final{body.last + 1, is_side}, graph[id].type, graph[id].shape, {id});
  };
  finish(last.id, false);
  finish(last.beyond, true);
  // A total that starts at zero has nearly always been added to by now.
  if (last.stretch && last.stretch->is_promised && last.stretch->is_zero) last.stretch.reset();
  if (last.stretch && !last.stretch->is_promised) finish(last.stretch->when, true);
  return last;
}

void Nest::record(Output output) {
  Array const chosen = context_.flow.chosen();
  Record record{std::move(output)};
  if (depth() == 1 && chosen.fact().first) {
    record.guard = chosen.is(true) ? no_node : chosen.id;
    record.breaks_before = static_cast<int>(loop().breaks.size());
  } else {
    count_rows(record, context_.flow.reached());
  }
  loop().records.push_back(std::move(record));
}

/// Records under one guard share their count, and one record of the iterations in which it holds.
void Nest::count_rows(Record& record, Array const& guard) {
  if (guard.is(true)) {
    record.row = iteration().id;
    record.rows = (iteration() + 1).id;
    return;
  }
  auto& records = loop().records;
  auto axis = std::find_if(records.begin(), records.end(), [&](Record const& other) {
    return other.is_axis && other.guard == guard.id;
  });
  if (axis == records.end()) {
    Array const row = lasting_carry("rows", context_.number(0)), rows = row + guard;
    advance(row, rows);
    for (NodeId id = row.id; context_.graph[id].is<Carried>(); id = carry_of(id).initial)
      carry_of(id).counts_rows = true;
    Output const iterations{"iteration", iteration().id, {}, record.line};
    axis = records.insert(axis, {iterations, guard.id, 0, row.id, rows.id, true});
  }
  std::tie(record.guard, record.row, record.rows) = std::tie(axis->guard, axis->row, axis->rows);
}

}  // namespace tally::graph::detail
