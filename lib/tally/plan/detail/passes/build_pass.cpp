// Turns a group of items into a pass. For a sweep, each item is written into the routine for
// elements or into the epilogue; then the instructions are ordered, the axes arranged and the
// tiling chosen.

#include <tally/plan/detail/patches/patch_writer.hpp>
#include <tally/plan/detail/patches/patches.hpp>

#include <algorithm>
#include <utility>

namespace tally::plan::detail {
namespace {

NodeId common_guard(Group const& group) {
  NodeId const first = group.items[0].guard;
  return std::ranges::count(group.items, first, &Item::guard) == std::ssize(group.items) ? first
                                                                                         : no_node;
}

Operand whole_buffer(Places& places, NodeId id) {
  Location const location = places.locate(id);
  return {location.buffer, location.turn};
}

Exchange build_exchange(Graph const& graph, Group const& group, Places& places) {
  Exchange exchange;
  for (Item const& item : group.items) {
    Exchange::Item& added =
        exchange.items.emplace_back(Exchange::Item{item.node, {}, whole_buffer(places, item.node)});
    for (NodeId const operand : graph[item.node].operands)
      added.operands.push_back(whole_buffer(places, operand));
  }
  return exchange;
}

Call build_call(Plan const& plan, NodeId id, Places& places) {
  Graph const& graph = plan.program.graph;
  Node const& node = graph[id];
  auto const operand = [&](NodeId of) { return whole_buffer(places, of); };
  Call call{.type = node.type, .right = operand(node.operands.back()), .result = operand(id)};
  Shape const& right = graph[node.operands.back()].shape;
  if (auto const* library = node.as<graph::Library>()) {
    call.kind = Call::Kind::routine;
    call.type = graph[node.operands[0]].type;
    call.library = *library;
    call.shape = right;
    call.k = std::ranges::max(right);
    return call;
  }
  if (auto const* scan = node.as<graph::Scan>()) {
    call.kind = Call::Kind::scan;
    call.k = right[scan->axis];
    call.n = strides_of(right)[scan->axis];
    call.m = element_count(right) / call.k / call.n;
    return call;
  }
  graph::Product const& product = *node.as<graph::Product>();
  call.matrix = product.sparse;
  call.transposes_left = product.transposes_left;
  call.transposes_right = product.transposes_right;
  call.kind = call.matrix == none ? Call::Kind::dense_product : Call::Kind::sparse_product;
  if (call.matrix == none) call.left = operand(node.operands[0]);
  call.k = call.matrix == none && !call.transposes_right ? right[0] : right.back();
  call.n = element_count(right) / call.k;
  call.m = element_count(node.shape) / call.n;
  return call;
}

Effects effects_of(Call const& call) {
  Effects effects{{call.left.buffer, call.right.buffer}, {call.result.buffer}};
  effects.reads.erase(none);
  return effects;
}

Effects effects_of(Exchange const& exchange) {
  Effects effects;
  for (Exchange::Item const& item : exchange.items) {
    for (Operand const& operand : item.operands) effects.reads.insert(operand.buffer);
    effects.writes.insert(item.result.buffer);
  }
  return effects;
}

Effects effects_of(Sweep const& sweep) {
  Effects effects;
  for (Routine const* routine : {&sweep.elements, &sweep.epilogue}) {
    for (Instruction const& instruction : *routine) {
      if (instruction.code == Code::load || instruction.code == Code::gather)
        effects.reads.insert(sweep.accesses[instruction.slot].buffer);
      if (instruction.writes()) effects.writes.insert(sweep.accesses[instruction.slot].buffer);
    }
  }
  for (Table const& table : sweep.tables)
    effects.writes.insert(sweep.accesses[table.access].buffer);
  return effects;
}

/// Of a call or an exchange, which moves all of each buffer.
double whole_bytes(Plan const& plan, Pass const& pass) {
  Index bytes = 0;
  if (auto const* call = std::get_if<Call>(&pass.work); call != nullptr && call->matrix != none)
    bytes = std::ssize(plan.program.matrices[call->matrix]->values) * 12 + call->m * 4;
  for (std::set<int> const* buffers : {&pass.effects.reads, &pass.effects.writes}) {
    for (int const buffer : *buffers) bytes += plan.buffers[buffer].row_bytes();
  }
  return static_cast<double>(bytes);
}

/// Loads of one row count once, since caches serve a stencil's neighbours.
double bytes_moved(Plan const& plan, Sweep const& sweep) {
  double bytes = 0;
  for (Routine const* routine : {&sweep.elements, &sweep.epilogue}) {
    std::map<std::tuple<int, int, bool>, Index> touched;
    for (Instruction const& instruction : *routine) {
      if (instruction.code == Code::scatter && routine == &sweep.elements)
        bytes += static_cast<double>(element_count(sweep.extents) * size_of(instruction.type));
      if (instruction.code != Code::load && instruction.code != Code::store) continue;
      if (instruction.guard != none && instruction.guard != sweep.guard) continue;
      Access const& access = sweep.accesses[instruction.slot];
      Buffer const& buffer = plan.buffers[access.buffer];
      Index& sum = touched[{access.buffer, instruction.row, instruction.code == Code::store}];
      sum = std::min(sum + footprint(sweep, access) * size_of(buffer.storage), buffer.row_bytes());
    }
    for (auto const& entry : touched) bytes += static_cast<double>(entry.second);
  }
  return bytes;
}

/// Uniform instructions come first, since they run once. A sweep may update a state in place, so
/// its loads must come before its stores. Compiled code has the loads early, and with them a few
/// others, so that a GPU has them in flight together. An interpreter has the stores late, so that
/// it holds few values at once. A scatter follows every gather.
void order(Routine& routine, Plan const& plan, Sweep const& sweep, std::vector<int*> references) {
  int early_loads = plan.options.machine.gpu ? 8 : 0;
  std::vector<int> ranks;
  for (Instruction const& instruction : routine) {
    auto const is_state = [&] {
      return plan.buffers[sweep.accesses[instruction.slot].buffer].role == Role::state;
    };
    bool const loads = instruction.code == Code::load && !instruction.is_uniform;
    bool const early = plan.options.interpreted ? instruction.code != Code::store || !is_state()
                                                : loads && (early_loads-- > 0 || is_state());
    ranks.push_back(instruction.is_uniform              ? 0
                    : instruction.code == Code::scatter ? 3
                    : early                             ? 1
                                                        : 2);
  }
  std::vector<int> renumbered(routine.size());
  Routine ordered;
  for (int rank = 0; rank < 4; ++rank) {
    for (int k = 0; k < std::ssize(routine); ++k) {
      if (ranks[k] != rank) continue;
      renumbered[k] = static_cast<int>(ordered.size());
      ordered.push_back(routine[k]);
    }
  }
  for (Instruction& instruction : ordered) {
    for (int& operand : instruction.operands) references.push_back(&operand);
    references.insert(references.end(), {&instruction.row, &instruction.guard});
  }
  for (int* reference : references) {
    if (*reference != none) *reference = renumbered[*reference];
  }
  routine = std::move(ordered);
}

class SweepBuilder {
 public:
  SweepBuilder(Plan const& plan, Group const& group, Places& places)
      : plan_(plan),
        graph_(plan.program.graph),
        group_(group),
        places_(places),
        reduced_(group.axes.value_or(graph::all_axes(group.domain))),
        elements_(group.in_patches
                      ? std::make_unique<PatchWriter>(plan, places, sweep_, group, own_)
                      : std::make_unique<RoutineWriter>(plan, places, sweep_,
                                                        graph::all_axes(group.domain), own_)),
        epilogue_(plan, places, sweep_, graph::all_axes(group.domain) & ~reduced_, own_) {
    sweep_.extents = group_.domain;
  }

  std::optional<Sweep> build_in_patches() {
    sweep_.patches.emplace();
    sweep_.across = reduced_ != graph::all_axes(group_.domain);
    try {
      write_items();
    } catch (PatchWriter::Unfit const&) {
      return std::nullopt;
    }
    sweep_.elements = elements_->finish();
    sweep_.epilogue = epilogue_.finish();
    order(sweep_.epilogue, plan_, sweep_, {});
    if (!shape_patches(sweep_, plan_, group_.may_deepen)) return std::nullopt;
    return std::move(sweep_);
  }

  Sweep build() {
    write_items();
    sweep_.guard = elements_->value(common_guard(group_));
    sweep_.elements = elements_->finish();
    sweep_.epilogue = epilogue_.finish();

    std::vector<int*> references{&sweep_.guard};
    for (Table& table : sweep_.tables)
      references.insert(references.end(), {&table.row, &table.guard});
    order(sweep_.elements, plan_, sweep_, references);
    order(sweep_.epilogue, plan_, sweep_, {});
    arrange_axes(sweep_, reduced_, plan_);
    sweep_.tiling = choose_tiling(sweep_, plan_);
    return std::move(sweep_);
  }

 private:
  void write_items() {
    assign_totals();
    for (bool const late : {false, true}) {
      for (Item const& item : group_.items) late ? write_epilogue(item) : write_elements(item);
    }
  }

  void assign_totals() {
    std::multimap<std::pair<graph::Reducer, Type>, NodeId> reductions;
    for (Item const& item : group_.items) {
      if (item.sink) continue;
      Node const& node = graph_[item.node];
      if (!node.is<graph::Scatter>()) own_[item.node] = none;
      if (auto const* reduce = node.as<graph::Reduce>(); reduce != nullptr && !item.is_row_total) {
        reductions.insert({{reduce->reducer, graph_[node.operands[0]].type}, item.node});
      }
    }
    // The words of one state are several nodes, but one total.
    std::map<std::pair<graph::Reducer, std::vector<NodeId>>, int> states;
    for (auto const& [kind, id] : reductions) {
      own_[id] = static_cast<int>(sweep_.totals.size());
      if (graph_[id].as<graph::Reduce>()->word >= 0) {
        auto const [state, is_new] =
            states.try_emplace({kind.first, graph_[id].operands}, own_[id]);
        own_[id] = state->second;
        if (!is_new) {
          followers_.insert(id);
          continue;
        }
      }
      sweep_.totals.push_back(
          {kind.first, kind.second, sweep_.words(), element_count(graph_[id].shape) == 1,
           graph_[graph_[id].operands[0]].shape, graph_[id].as<graph::Reduce>()->axes});
    }
  }

  void write_elements(Item const& item) {
    Node const& node = graph_[item.node];
    if (item.in_epilogue || (!item.sink && followers_.contains(item.node))) return;
    if (item.sink || !is_barrier(node) || item.is_row_total || node.is<graph::Scatter>())
      return write_store(*elements_, item);
    auto const* bins = node.as<graph::Bins>();
    if (bins == nullptr) return elements_->accumulate(node, own_[item.node], item.guard);

    Instruction instruction{.code = Code::bin,
                            .type = graph_[node.operands[0]].type,
                            .slot = static_cast<int>(sweep_.tables.size())};
    for (NodeId const operand : node.operands)
      instruction.operands.push_back(elements_->value(operand));
    instruction.guard = elements_->value(item.guard);
    Location const to = places_.locate(item.node);
    sweep_.tables.push_back({bins->binning, node.shape[0], elements_->whole(to.buffer),
                             elements_->row(to), instruction.guard, bins->is_rare,
                             is_summed_in_place(node)});
    elements_->emit(std::move(instruction));
  }

  void write_epilogue(Item const& item) {
    bool const is_wanted =
        !item.sink && !item.is_row_total && graph_[item.node].is<graph::Reduce>();
    if (item.in_epilogue || is_wanted) write_store(epilogue_, item);
  }

  void write_store(RoutineWriter& writer, Item const& item) {
    if (item.sink && item.sink->code != Code::store) {
      writer.emit({.code = item.sink->code,
                   .type = graph_[item.node].type,
                   .operands = {writer.value(item.node)},
                   .slot = item.sink->check});
    } else if (!item.sink && graph_[item.node].is<graph::Scatter>()) {
      writer.scatter(item.node, item.guard);
    } else if (item.sink || (item.is_stored && places_.has_home(item.node))) {
      writer.store(item.node, item.sink ? item.sink->to : places_.locate(item.node), item.guard);
    }
  }

  Plan const& plan_;
  Graph const& graph_;
  Group const& group_;
  Places& places_;
  unsigned reduced_;
  Sweep sweep_;
  std::unordered_map<NodeId, int> own_;
  std::unordered_set<NodeId> followers_;  ///< Reductions whose total another one feeds.
  std::unique_ptr<RoutineWriter> elements_;
  RoutineWriter epilogue_;
};

/// The passes that zero the tables which a pass sums in place, one for each length.
std::vector<Pass> clearings_for(Plan const& plan, Pass& pass) {
  auto const* sweep = std::get_if<Sweep>(&pass.work);
  std::map<Index, Sweep> clearings;
  for (Table const& table : sweep != nullptr ? sweep->tables : std::vector<Table>{}) {
    if (!table.is_in_place) continue;
    Sweep const blank{
        .extents = {table.length},
        .elements = {
            {.code = Code::literal, .value = ops::Scalar::of(Index{0}), .is_uniform = true}}};
    Sweep& own = clearings.try_emplace(table.length, blank).first->second;
    own.elements.push_back(
        {.code = Code::store, .operands = {0}, .slot = static_cast<int>(own.accesses.size())});
    own.accesses.push_back({sweep->accesses[table.access].buffer, 0, {1}});
  }
  std::vector<Pass> passes;
  for (auto& [length, own] : clearings) {
    own.tiling = choose_tiling(own, plan);
    passes.push_back({own, pass.lines, std::exchange(pass.apart, "its bins must be clear first"),
                      bytes_moved(plan, own), effects_of(own)});
  }
  return passes;
}

}  // namespace

std::optional<Pass> build_pass(Plan const& plan, Group const& group, Places& places) {
  Pass pass{.lines = group.lines, .apart = group.apart};
  std::sort(pass.lines.begin(), pass.lines.end());
  pass.lines.erase(std::unique(pass.lines.begin(), pass.lines.end()), pass.lines.end());
  std::erase(pass.lines, 0);
  Item const& first = group.items[0];
  pass.guard = common_guard(group);
  if (!first.sink && is_exchange(plan.program.graph[first.node]))
    pass.work = build_exchange(plan.program.graph, group, places);
  else if (!first.sink && is_call(plan.program.graph[first.node]))
    pass.work = build_call(plan, first.node, places);
  else if (!group.in_patches)
    pass.work = SweepBuilder(plan, group, places).build();
  else if (auto sweep = SweepBuilder(plan, group, places).build_in_patches())
    pass.work = std::move(*sweep);
  else
    return std::nullopt;
  pass.effects = std::visit([](auto const& work) { return effects_of(work); }, pass.work);
  // A pass that only copies or tests is named for what it writes, or else for what it reads.
  for (std::set<int> const* buffers : {&pass.effects.writes, &pass.effects.reads}) {
    if (pass.lines.empty() && !buffers->empty())
      pass.lines = {plan.buffers[*buffers->begin()].line};
  }
  if (pass.lines.empty()) pass.lines = {plan.program.graph[first.node].line};
  auto const* sweep = std::get_if<Sweep>(&pass.work);
  pass.bytes = sweep != nullptr ? bytes_moved(plan, *sweep) : whole_bytes(plan, pass);
  return pass;
}

std::vector<Pass> make_passes(Plan& plan, Homes const& earlier, graph::Block block,
                              std::vector<Sink> sinks) {
  Places places(plan, earlier, block);
  // A record whose guard comes too late fills its next row anyway, and the guard decides whether
  // that row is counted or overwritten.
  for (Sink& sink : sinks) {
    if (!is_known_at_start(plan.program.graph, places, sink.guard)) sink.guard = no_node;
  }
  Stored const stored = choose_stored(plan.program, sinks, places);
  std::vector<Group> groups = group_work(plan, sinks, stored, places);
  int const loop = plan.program.owners[block];
  bool const repeats = loop != graph::no_loop && plan.program.loops[loop].body.loops.empty();
  std::vector<Pass> passes;
  for (Pass& pass : join_in_patches(plan, std::move(groups), places, repeats)) {
    for (Pass& clearing : clearings_for(plan, pass)) passes.push_back(std::move(clearing));
    passes.push_back(std::move(pass));
  }
  return passes;
}

}  // namespace tally::plan::detail
