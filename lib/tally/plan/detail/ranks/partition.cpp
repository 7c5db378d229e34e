#include <tally/plan/detail/ranks/partition.hpp>

#include <tally/plan/detail/patches/boxes.hpp>
#include <tally/plan/detail/rewrites/rewrite.hpp>

#include <fmt/core.h>

#include <utility>

namespace tally::plan::detail {
namespace {

std::optional<Split> optional_of(Form const& form) {
  return form ? std::optional(*form) : std::nullopt;
}

}  // namespace

Partition::Partition(Plan& plan)
    : plan_(plan),
      program_(plan.program),
      graph_(program_.graph),
      live_(live_nodes(program_)),
      forms_(program_, live_, plan.options.rank),
      distribution_(program_, live_, plan.options, forms_),
      nodes_(program_, plan.options),
      mover_(program_, nodes_) {}

// In the graph's order, no call goes deeper than the nodes that are remade. What turns out not to
// be wanted is dead.
void Partition::run() {
  if (plan_.options.has(Optimisation::overlap_halos)) find_stencil_variables();
  for (NodeId const id : live_) {
    if (!graph_[id].is<graph::View>()) made(id, distribution_.home(id));
  }
  replace_roots();
  check_host_scalars();

  // A matrix that has been cut is needed no more.
  std::set<int> used;
  for (NodeId const id : live_nodes(program_)) {
    if (auto const* product = graph_[id].as<graph::Product>()) used.insert(product->sparse);
  }
  for (int k = 0; k < std::ssize(program_.matrices); ++k) {
    if (!used.contains(k))
      program_.matrices[k] = std::make_shared<io::SparseMatrix const>(
          io::SparseMatrix{.row_starts = {0}, .file = program_.matrices[k]->file});
  }
}

NodeId Partition::made(NodeId id, Form const& form) {
  if (auto const found = made_.find({id, form}); found != made_.end()) return found->second;
  Node const& node = graph_[id];
  graph_.set_line(node.line);
  bool const is_here = form == distribution_.home(id) || distribution_.is_remade(id);
  NodeId const result = !form ? make_whole(id)
                        : !has_any(*form)
                            ? graph_.broadcast(graph_.number(0, node.type), form->block)
                        : is_here ? make_part(id, form)
                                  : fetch(id, *form);
  // A view may turn out to be all of a block, which must be read before it changes.
  bool const expires = node.is<graph::View>() && is_updated_in_place(program_, result);
  return made_[{id, form}] = expires ? graph_.copy(result) : result;
}

std::vector<NodeId> Partition::operands_in(Node const& node, Form const& form) {
  std::vector<NodeId> operands;
  for (NodeId const id : node.operands)
    operands.push_back(made(id, graph_[id].is_scalar() ? nullptr : form));
  graph_.set_line(node.line);
  return operands;
}

NodeId Partition::fetch(NodeId id, Split const& split) {
  Form const& home = distribution_.home(id);
  NodeId const block = made(id, home);
  if (!home) return nodes_.window(block, Split::everywhere(split.whole, split.ranks()), split);
  if (!stencil_variables_.contains(id)) return mover_.move(block, *home, split);
  return mover_.move(block, *home, split, [&](Split const& slab) {
    // No variable of the deck has such a number.
    graph::Carried const kind{graph_[id].block,
                              ops::least<int>() + static_cast<int>(halos_.size())};
    auto const [entry, is_new] = halos_.try_emplace({id, slab});
    if (is_new) entry->second = graph_.add(kind, graph_[id].type, slab.block);
    return entry->second;
  });
}

NodeId Partition::make_whole(NodeId id) {
  Node const& node = graph_[id];
  if (element_count(node.shape) == 0 && !is_given(node))
    return graph_.broadcast(graph_.number(0, node.type), node.shape);
  if (Form const& home = distribution_.home(id))
    return mover_.send(made(id, home), *home, Split::everywhere(node.shape, home->ranks()));
  if (distribution_.is_offered(id)) return make_offer(node);
  if (distribution_.terms(id))
    return node.is<graph::Product>() ? make_call(id) : make_reduction(id);
  return graph_.with_operands(id, operands_in(node, nullptr));
}

NodeId Partition::make_part(NodeId id, Form const& form) {
  Node const& node = graph_[id];
  if (node.is<graph::Position>()) return nodes_.positions(*form);
  if (node.is<graph::Map>()) return make_map(node, form);
  if (node.is<graph::View>()) return make_view(node, *form);
  if (node.is<graph::Reshape>()) return make_reshape(node, *form);
  if (node.is<graph::Reduce>()) return make_reduction(id);
  if (node.is<graph::Bins>()) return make_stretch_of_bins(node, *form);
  if (is_call(node)) return make_call(id);
  if (node.is<graph::Gather>()) return make_gather(node, form);
  if (node.is<graph::Scatter>()) return make_scatter(node, form);
  graph::Kind kind = node.kind;
  if (auto* const random = std::get_if<graph::Random>(&kind)) random->split = form;
  if (auto const* input = node.as<graph::Input>()) program_.inputs[input->input].split = *form;
  return graph_.add(std::move(kind), node.type, form->block, operands_in(node, form));
}

// Under the mask of a slice, a value is wanted only there: `u[0] = u[1]` sends no row to all ranks.
NodeId Partition::make_map(Node const& node, Form const& form) {
  std::vector<NodeId> operands;
  for (NodeId const id : node.operands) {
    Form wanted = graph_[id].is_scalar() ? nullptr : form;
    bool const gathers = graph_[id].is<graph::Gather>() && distribution_.is_remade(id);
    if (node.is_map(ops::Operation::where) && !operands.empty() &&
        (graph_[id].is<graph::View>() || gathers) && wanted) {
      Bounds const bounds = bounds_of(graph_, node.operands[0], operands.size() == 1);
      Box box = Box::all_of(node.shape);
      for (int axis = 0; axis < std::ssize(bounds.intervals); ++axis) {
        if (!gathers && !form->divides(axis)) continue;
        box.first[axis] = bounds.intervals[axis].first;
        box.end[axis] = bounds.intervals[axis].end;
      }
      wanted = forms_.form_of(narrowed(*form, box));
    }
    operands.push_back(made(id, wanted));
  }
  graph_.set_line(node.line);
  return graph_.add(node.kind, node.type, form->block, std::move(operands));
}

NodeId Partition::make_view(Node const& node, Split const& split) {
  NodeId const operand = node.operands[0];
  Shape const& shape = graph_[operand].shape;
  if (element_count(shape) == 0) return graph_.broadcast(graph_.number(0, node.type), split.block);
  if (shape.empty()) return graph_.broadcast(made(operand, nullptr), split.block);
  Form const& home = distribution_.home(operand);
  unsigned undivided = 0;
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    undivided |= home && home->divides(axis) ? 0 : 1U << axis;
  Image image = image_of(node, split, shape, undivided);
  // What several ranks want all of, a collective gives to all.
  auto const takers = std::ranges::count(image.split.parts, false,
                                         [](auto const& part) { return part.box.is_empty(); });
  bool const is_whole = !divides_any(image.split) && takers > (home ? 1 : 0);
  NodeId const source = made(operand, is_whole ? nullptr : forms_.form_of(std::move(image.split)));
  graph_.set_line(node.line);
  return graph_.view(source, split.block, std::move(image.coordinates));
}

// If the cuts do not match, the elements are moved as one long row.
NodeId Partition::make_reshape(Node const& node, Split const& split) {
  NodeId const operand = node.operands[0];
  Shape const &shape = graph_[operand].shape, flat{element_count(shape)};
  auto const reshape = [&](NodeId x, Shape const& to) {
    return graph_.reshape(is_strided(graph_[graph_.source_of(x)]) ? graph_.copy(x) : x, to);
  };
  if (auto same = reshaped(split, shape))
    return reshape(made(operand, forms_.form_of(std::move(*same))), split.block);
  auto const by_rows = [&](Split const& any) {
    return reshaped(any, flat) ? any : *forms_.along(any.whole, first_long_axis(any.whole));
  };
  Split const from = by_rows(*distribution_.cheapest(node.operands)), to = by_rows(split);
  Split const line = reshaped(from, flat).value();
  NodeId const block = reshape(made(operand, forms_.form_of(from)), line.block);
  return mover_.move(reshape(mover_.move(block, line, reshaped(to, flat).value()), to.block), to,
                     split);
}

NodeId Partition::make_reduction(NodeId id) {
  Node const& node = graph_[id];
  Split const& terms = *distribution_.terms(id);
  std::vector<NodeId> operands = operands_in(node, distribution_.terms(id));
  if (Form const& home = distribution_.home(id))
    return graph_.add(node.kind, node.type, home->block, std::move(operands));

  if (auto const* bins = node.as<graph::Bins>()) {
    operands[0] = nodes_.without_padding(operands[0], terms, ~0U,
                                         graph_.number(-1, graph_[operands[0]].type));
    auto const reducer =
        bins->binning == graph::Binning::greatest ? graph::Reducer::maximum : graph::Reducer::sum;
    return graph_.add(graph::Merge{reducer, node.type}, node.type, node.shape,
                      {graph_.add(node.kind, node.type, node.shape, std::move(operands))});
  }
  graph::Reduce const& reduce = *node.as<graph::Reduce>();
  for (std::size_t k = 0; k < operands.size(); ++k) {
    operands[k] =
        nodes_.without_padding(operands[k], terms, reduce.axes,
                               graph_.neutral_term(reduce.reducer, graph_[operands[k]].type, k));
  }
  Split const results = on_axes(terms, node.shape, axes_outside(reduce.axes, terms.whole.size()));
  return nodes_.merge(reduce, node, operands,
                      divides_any(results) ? forms_.form_of(results) : nullptr);
}

void Partition::check_host_scalars() {
  for (NodeId const id : live_) {
    auto const* const input = graph_[id].as<graph::Input>();
    if (input == nullptr || !graph_[id].is_scalar()) continue;
    graph::Feed const feed = program_.inputs[input->input];
    if (!feed.external || feed.external->is_agreed) continue;
    graph_.set_line(graph_[id].line);
    program_.checks.push_back(
        {nodes_.differs(id),
         program_.diagnostic(
             graph_[id].line,
             fmt::format("the View '{}' has no axes, so it must hold the same value on "
                         "every rank, but does not; to give each rank's, bind a View "
                         "of one element",
                         feed.label))});
  }
}

/// Those that the next values read in other places than their own.
void Partition::find_stencil_variables() {
  for (graph::Loop const& loop : program_.loops) {
    std::vector<NodeId> nexts;
    for (graph::Carry const& carry : loop.carries) nexts.push_back(carry.next);
    auto const is_outside = [&](NodeId id) { return graph_[id].block < loop.body.first; };
    for (NodeId const id : reach(graph_, nexts, is_outside)) {
      if (!graph_[id].is<graph::View>() && !graph_[id].is<graph::Product>()) continue;
      NodeId const operand = graph_[id].operands.back();
      if (graph_[operand].is<graph::Carried>() && !is_outside(operand) &&
          !is_updated_in_place(program_, operand))
        stencil_variables_.insert(operand);
    }
  }
}

// A halo's next value is sent from the edges of its variable's, while the rest of that is computed.
void Partition::carry_halos(graph::Loop& loop, std::size_t index, NodeId variable) {
  graph::Carry const carry = loop.carries[index];
  graph_.set_line(graph_[carry.next].line);
  for (auto const& [halo, node] : halos_) {
    if (halo.variable != variable) continue;
    NodeId const next =
        carry.next == carry.variable ? node : mover_.send(carry.next, *carry.split, halo.slab);
    loop.carries.push_back({.name = "halo_of_" + carry.name,
                            .variable = node,
                            .initial = mover_.send(carry.initial, *carry.split, halo.slab),
                            .next = next,
                            .split = halo.slab,
                            .halo_of = static_cast<int>(index)});
  }
}

void Partition::replace_roots() {
  auto const hold = [&](NodeId& root, Form const& form, std::optional<Split>& split) {
    split = optional_of(form);
    root = made(root, form);
  };
  std::vector<graph::Output> saves = std::exchange(program_.saves, {});
  for (graph::Output& save : saves)
    hold(save.value, distribution_.cheapest({&save.value, 1}), save.split);
  for_each_result(program_, [&](NodeId& root, graph::Block) { root = made(root, nullptr); });
  program_.saves = std::move(saves);
  std::vector<std::tuple<graph::Loop*, std::size_t, NodeId>> variables;
  for (graph::Loop& loop : program_.loops) {
    for (graph::FinalValue& final : loop.finals)
      hold(final.value, distribution_.home(final.value), final.split);
    for (std::size_t index = 0; graph::Carry & carry : loop.carries) {
      variables.emplace_back(&loop, index++, carry.variable);
      Form const form = distribution_.home(carry.variable);
      for (NodeId* const root : {&carry.initial, &carry.next, &carry.variable})
        hold(*root, form, carry.split);
    }
  }
  for (auto const& [loop, index, variable] : variables) carry_halos(*loop, index, variable);
  std::vector<NodeId> const live = live_nodes(program_);
  for (graph::Loop& loop : program_.loops) {
    std::erase_if(loop.carries, [&](graph::Carry const& carry) {
      return !std::ranges::binary_search(live, carry.variable);
    });
    if (!loop.carries.empty() && loop.carries.back().halo_of >= 0)
      plan_.applied.insert(Optimisation::overlap_halos);
  }
}

// Carries and finals are settled first, so that a checkpoint suits any number of ranks.
bool partition(Draft& draft) {
  graph::Program& program = draft.plan.program;
  drop_unused_carries(program);
  std::vector<NodeId> finals = live_nodes(program);
  std::erase_if(finals, [&](NodeId id) { return !program.graph[id].is<graph::Final>(); });
  sort_for_checkpoints(program, finals);
  for (NodeId const id : finals) {
    auto const* final = program.graph[id].as<graph::Final>();
    program.loops[program.owners[final->block - 1]].finals.push_back({id, {}, final->is_side});
  }
  program.is_settled = true;
  // Any sooner, its sums would change what checkpoints of format 1 list.
  if (draft.plan.options.reproducible) make_products_reproducible(draft.plan);
  if (draft.plan.options.rank.count > 1) Partition(draft.plan).run();
  return true;
}

}  // namespace tally::plan::detail
