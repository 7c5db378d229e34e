#include <tally/plan/detail/ranks/distribution.hpp>

#include <algorithm>
#include <utility>

namespace tally::plan::detail {
namespace {

constexpr int most_remade = 64;  ///< Bounds the planner's recursion.

int first_divided(Split const& split) {
  int axis = 0;
  while (axis < std::ssize(split.whole) && !split.divides(axis)) ++axis;
  return axis;
}

/// The elements of its operand that a view reads.
Index count_read(Node const& view, Shape const& operand) {
  Index count = 1;
  for (auto extent = operand.begin();
       auto const& [axis, start, step] : view.as<graph::View>()->coordinates) {
    Index const last = axis < 0 ? start : start + step * (view.shape[axis] - 1);
    Index const span =
        std::min(std::max(start, last), *extent++ - 1) - std::max<Index>(std::min(start, last), 0);
    count *= std::max<Index>(span, 0) / std::max<Index>(std::abs(step), 1) + 1;
  }
  // A shift loses a little at the ends, which must not make it give way to a lesser array.
  return 2 * count > element_count(operand) ? element_count(operand) : count;
}

}  // namespace

Distribution::Distribution(graph::Program const& program, std::span<NodeId const> live,
                           Options const& options, Forms& forms)
    : program_(program),
      graph_(program.graph),
      options_(options),
      forms_(forms),
      facts_(graph_.size()) {
  for (NodeId const id : live) {
    if (graph_[id].is<graph::Input>()) facts_[id] = deduce(id);
  }
  if (std::ranges::any_of(facts_, &Facts::pinned)) follow_pinned_arrays(live);
  for (NodeId const id : live) facts_[id] = deduce(id);
}

// With the variables left open, their next values show which pinned array each meets.
void Distribution::follow_pinned_arrays(std::span<NodeId const> live) {
  for (NodeId const id : live) facts_[id] = graph_[id].is<graph::Carried>() ? Facts{} : deduce(id);
  for (graph::Loop const& loop : program_.loops) {
    for (graph::Carry const& carry : loop.carries) {
      Index const size = element_count(graph_[carry.variable].shape);
      for (NodeId const value : {carry.next, carry.initial}) {
        Facts const& facts = facts_[value];
        if (facts.home && facts.pinned && 2 * facts.weight >= size)
          follows_.try_emplace(carry.variable, Facts{facts.home, size, false, true});
      }
    }
  }
}

std::optional<std::vector<Digit>> Distribution::local_digits(Node const& gather,
                                                             Split const& split) const {
  Form const& table = home(gather.operands[0]);
  if (!table) return std::nullopt;
  Box all = split.parts[0].box;
  for (Split::Part const& part : split.parts) all = enclose(all, part.box);
  auto digits = digits_of(graph_, gather, all);
  if (!digits) return std::nullopt;
  Split const reach = reach_of(graph_, *digits, split, table->whole);
  return divides_any(reach) && !reach.is_repeated() ? digits : std::nullopt;
}

/// The largest split array decides, so that a broadcast vector gives way to a matrix. Of equal
/// ones, that moves which need move only once.
Distribution::Facts Distribution::combine(std::span<NodeId const> alike) const {
  auto const claim = [&](NodeId id) {
    Facts const& facts = facts_[id];
    return std::tuple(facts.weight, facts.pinned, graph_[id].block, -first_divided(*facts.home));
  };
  NodeId best = no_node;
  Facts result;
  for (NodeId const id : alike) {
    if (home(id) && (best == no_node || (home(id) != home(best) && claim(id) > claim(best))))
      best = id;
    result.anchored = result.anchored || facts_[id].anchored;
    result.depth = std::max(result.depth, facts_[id].depth);
  }
  for (NodeId const id : alike) {
    if (best == no_node || home(id) != home(best)) continue;
    result.home = home(id);
    result.weight = std::max(result.weight, facts_[id].weight);
    result.pinned = result.pinned || facts_[id].pinned;
  }
  return result;
}

Form Distribution::cheapest(std::span<NodeId const> alike) {
  Facts const facts = combine(alike);
  Shape const& shape = graph_[alike[0]].shape;
  return facts.home || facts.anchored || !forms_.is_large(shape) ? facts.home : forms_.usual(shape);
}

/// Of a node that is made in one form, and moved to any other.
Distribution::Facts Distribution::made_in(Node const& node, Form const& home) const {
  bool const pinned =
      std::ranges::any_of(node.operands, [&](NodeId id) { return facts_[id].pinned; });
  return {home, element_count(node.shape), !home && forms_.is_large(node.shape), home && pinned};
}

Distribution::Facts Distribution::deduce(NodeId id) {
  Node const& node = graph_[id];
  Index const size = element_count(node.shape);
  if (size == 0) return {};
  if (node.is<graph::Position>()) return {.depth = 1};
  if (node.is<graph::Input>()) return deduce_input(node);
  if (node.is<graph::View>()) return deduce_view(node);
  if (node.is<graph::Reshape>()) return deduce_reshape(node);
  if (node.is<graph::Reduce>() || node.is<graph::Bins>()) return deduce_reduction(node);
  // A library's order of work follows the shapes, so only the whole gives one process's bits.
  if (is_call(node) && is_float(node.type) && options_.reproducible) return made_in(node, nullptr);
  if (node.is<graph::Product>()) return deduce_product(node);
  if (node.is<graph::Scan>()) return made_in(node, home_of_scan(node));
  if (node.is<graph::Library>()) return made_in(node, home_of_routine(node));
  if (node.is<graph::Final>()) return made_in(node, cheapest(node.operands));
  if (node.is<graph::Scatter>()) return made_in(node, home(node.operands[0]));
  if (follows_.contains(id)) return follows_.at(id);
  if (!node.is<graph::Map>() && !node.is<graph::Gather>()) {
    Facts facts = made_in(node, forms_.is_large(node.shape) ? forms_.usual(node.shape) : nullptr);
    facts.depth = node.is<graph::Random>() ? 1 : 0;
    return facts;
  }
  if (auto const own = node.is<graph::Gather>() ? deduce_gather(node) : std::nullopt) return *own;
  Facts facts = combine(std::span(node.operands).subspan(node.is<graph::Gather>() ? 1 : 0));
  bool const is_too_deep = ++facts.depth > most_remade;
  if (is_too_deep && !facts.home)
    return made_in(
        node, facts.anchored || !forms_.is_large(node.shape) ? nullptr : forms_.usual(node.shape));
  if (is_too_deep || node.is_scalar() || (facts.home && 2 * facts.weight > size)) facts.depth = 0;
  return facts;
}

/// Unless it goes where its indices are, as a Map does.
std::optional<Distribution::Facts> Distribution::deduce_gather(Node const& node) {
  NodeId const table = node.operands[0];
  if (!is_spread(table) || is_spread(node.operands[1])) return std::nullopt;
  if (Form const even = forms_.is_large(node.shape) ? forms_.usual(node.shape) : nullptr;
      even && local_digits(node, *even)) {
    Facts facts = made_in(node, even);
    facts.depth = std::min(facts_[node.operands[1]].depth + 1, most_remade);
    return facts;
  }
  if (2 * element_count(node.shape) > element_count(graph_[table].shape)) return std::nullopt;
  return Facts{.anchored = forms_.is_large(node.shape), .is_offered = true};
}

Distribution::Facts Distribution::deduce_input(Node const& node) {
  graph::Feed const& feed = program_.inputs[node.as<graph::Input>()->input];
  Form home;
  if (feed.external && feed.external->split) {
    home = forms_.form_of(*feed.external->split);
  } else if (!feed.external && forms_.is_large(node.shape) && node.shape[0] > 1) {
    home = forms_.as_read(node.shape);
  }
  return {home, element_count(node.shape), !home && forms_.is_large(node.shape),
          home && !feed.source};
}

Distribution::Facts Distribution::deduce_view(Node const& node) {
  NodeId const operand = node.operands[0];
  Facts const& given = facts_[operand];
  Facts facts{.anchored = given.anchored, .depth = given.depth + 1};
  if (!given.home) return facts;
  Shape const& source = graph_[operand].shape;
  Index const read = count_read(node, source);
  bool keeps_split = !node.is_scalar();
  for (int axis = 0; axis < std::ssize(source); ++axis) {
    graph::Coordinate const& own = node.as<graph::View>()->coordinates[axis];
    keeps_split = keeps_split && (!given.home->divides(axis) ||
                                  (own.axis >= 0 && are_near(source[axis], node.shape[own.axis])));
  }
  if (!keeps_split && !forms_.is_large(distinct_shape(node))) {
    facts.is_offered = is_spread(operand) && 2 * read <= element_count(source);
    return facts;
  }
  // A view that overhangs by much, or repeats one rank's elements, would not fit where those are.
  Split split = split_of_view(node, *given.home);
  Index const fair =
      std::max(element_count(given.home->block), element_count(node.shape) / split.ranks());
  facts.home = keeps_split || element_count(split.block) <= 2 * fair
                   ? forms_.first_with_its_boxes(std::move(split))
                   : forms_.usual(node.shape);
  facts.weight = std::min(given.weight, read);
  facts.pinned = given.pinned;
  return facts;
}

Distribution::Facts Distribution::deduce_reshape(Node const& node) {
  Form const given = cheapest(node.operands);
  if (!given) return {.anchored = facts_[node.operands[0]].anchored};
  auto split = reshaped(*given, node.shape);
  // Components that are made once had better go where a loop will want them.
  bool const parts_components = split && forms_.is_large(node.shape) &&
                                program_.owners[node.block] == graph::no_loop &&
                                first_divided(*split) == 0 && node.shape[0] <= short_extent;
  if (split && !parts_components) return made_in(node, forms_.form_of(std::move(*split)));
  return made_in(node, forms_.is_large(node.shape) ? forms_.usual(node.shape) : nullptr);
}

Distribution::Facts Distribution::deduce_reduction(Node const& node) {
  Form const terms = cheapest(node.operands);
  // Of a long table of terms that all ranks have, each makes its own stretch.
  Form home = !terms && node.is<graph::Bins>() && forms_.is_large(node.shape)
                  ? forms_.usual(node.shape)
                  : nullptr;
  if (auto const* reduce = node.as<graph::Reduce>();
      terms && reduce != nullptr && !node.is_scalar() && !divides_any(*terms, reduce->axes))
    home = forms_.form_of(
        on_axes(*terms, node.shape, axes_outside(reduce->axes, terms->whole.size())));
  Facts facts = made_in(node, home);
  facts.terms = terms;
  return facts;
}

// Of the splits of the terms that leave a factor or the result where it is, that moves least.
Distribution::Facts Distribution::deduce_product(Node const& node) {
  auto const is_big = [&](NodeId id) {
    return forms_.is_large(graph_[id].shape) && cheapest({&id, 1});
  };
  if (!forms_.is_large(node.shape) && std::ranges::none_of(node.operands, is_big))
    return made_in(node, nullptr);
  if (node.operands.size() == 1)
    return made_in(node, forms_.along(node.shape, static_cast<int>(node.shape.size()) - 1));

  ProductAxes const axes(node);
  Shape const& left = graph_[node.operands[0]].shape;
  Shape const domain{left[0], left[1], element_count(node.shape) / left[0]};
  std::vector<Split> choices;
  for (std::size_t k = 0; k < 2; ++k) {
    if (Form const form = cheapest({&node.operands[k], 1}))
      choices.push_back(on_axes(*form, domain, places_of(k == 0 ? axes.left : axes.right, 3)));
  }
  choices.push_back(on_axes(*forms_.usual(node.shape), domain, places_of(axes.result, 3)));
  auto const moved = [&](Split const& terms) {
    Index count = terms.divides(1) ? element_count(node.shape) : 0;
    for (std::size_t k = 0; k < 2; ++k) {
      NodeId const factor = node.operands[k];
      Split const wanted = on_axes(terms, graph_[factor].shape, k == 0 ? axes.left : axes.right);
      if (home(factor) ? !lies_within(wanted, *home(factor))
                       : !divides_any(wanted) && is_big(factor))
        count += element_count(wanted.block);
    }
    return count;
  };
  Form const terms = forms_.form_of(std::ranges::min(choices, {}, moved));
  Facts facts = made_in(
      node, terms->divides(1) ? nullptr : forms_.form_of(on_axes(*terms, node.shape, axes.result)));
  facts.terms = terms;
  return facts;
}

// Along a divided axis, each rank goes on from the sum of those before it.
Form Distribution::home_of_scan(Node const& node) {
  Form given = cheapest(node.operands);
  int const axis = node.as<graph::Scan>()->axis;
  if (!given || !given->divides(axis)) return given;
  if (!forms_.is_large(node.shape)) return nullptr;
  Index reached = 0;
  bool const is_in_order = std::ranges::all_of(given->parts, [&](Split::Part const& part) {
    return part.box.is_empty() ||
           std::exchange(reached, part.box.end[axis]) == part.box.first[axis];
  });
  return is_in_order && !divides_any(*given, ~(1U << axis))
             ? given
             : forms_.form_of(Split::evenly(node.shape, axis, options_.rank.count));
}

// The ranks share a batch of lines or matrices, and each does all of a single one.
Form Distribution::home_of_routine(Node const& node) {
  graph::Library const& library = *node.as<graph::Library>();
  int const worked = library.routine == ops::Routine::argsort ? 1
                     : library.routine < ops::Routine::solve  ? library.axes + 1
                                                              : 2;
  Shape const batch(node.shape.begin(), node.shape.end() - worked);
  Form given = cheapest(node.operands);
  if (!given || !divides_any(*given, ~graph::all_axes(batch))) return given;
  if (!forms_.is_large(node.shape) || element_count(batch) == 1) return nullptr;
  return forms_.along(node.shape,
                      static_cast<int>(std::ranges::max_element(batch) - batch.begin()));
}

}  // namespace tally::plan::detail
