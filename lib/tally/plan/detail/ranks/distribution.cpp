#include <tally/plan/detail/ranks/distribution.hpp>

#include <tally/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <set>

namespace tally::plan::detail {
namespace {

/// The axis of a view that runs along all of an axis of its operand, in order.
Form through_view(Node const& view, Shape const& source, Form axis) {
  if (axis == whole) return whole;
  auto const [own, start, step] = view.as<graph::View>()->coordinates[axis];
  return own >= 0 && start == 0 && step == 1 && view.shape[own] == source[axis] ? own : whole;
}

Form through_reduction(unsigned axes, Form axis) {
  if (axis == whole || (axes >> axis & 1) != 0) return whole;
  return axis - std::popcount(axes & ((1U << axis) - 1));
}

}  // namespace

Distribution::Distribution(graph::Program const& program, std::span<NodeId const> live,
                           Rank const& rank)
    : program_(program), graph_(program.graph), rank_(rank), facts_(graph_.size()) {
  for (graph::Feed const& feed : program.inputs) {
    if (feed.external && feed.external->split) add_host_cut(feed);
  }
  add_reshape_cuts(live);
  for (NodeId const id : live) {
    if (element_count(graph_[id].shape) > 0) facts_[id] = deduce(graph_[id]);
  }
}

Form Distribution::first_long_axis(Shape const& shape) const {
  auto const found = std::find_if(shape.begin(), shape.end(), [](Index n) { return n > 1; });
  return is_large(shape) && found != shape.end() ? static_cast<Form>(found - shape.begin()) : whole;
}

void Distribution::add_host_cut(graph::Feed const& feed) {
  std::vector<Index> const& starts = feed.external->split->starts;
  std::string const& first = host_names_.try_emplace(starts.back(), feed.label).first->second;
  if (cuts_.try_emplace(starts.back(), starts).first->second == starts) return;
  throw InputError(fmt::format(
      "the Views '{}' and '{}' both have {} rows in all, but the ranks share them differently",
      first, feed.label, starts.back()));
}

// Where a reshape makes several rows of each, the finer axis is cut where the coarser one is.
void Distribution::add_reshape_cuts(std::span<NodeId const> live) {
  std::set<std::pair<Index, Index>> extents;
  for (NodeId const id : live) {
    Node const& node = graph_[id];
    if (node.is<graph::Reshape>() && is_large(node.shape))
      extents.insert(std::minmax(node.shape[0], graph_[node.operands[0]].shape[0]));
  }
  for (auto const& [coarse, fine] : extents) {
    if (coarse == 1 || coarse == fine || fine % coarse != 0) continue;
    std::vector<Index> starts = split({coarse}, 0).starts;
    for (Index& start : starts) start *= fine / coarse;
    cuts_.try_emplace(fine, std::move(starts));
  }
}

graph::Split Distribution::split(Shape const& shape, Form axis) const {
  auto const cut = cuts_.find(shape[axis]);
  return cut == cuts_.end() ? graph::Split::evenly(axis, shape[axis], rank_.count)
                            : graph::Split{axis, cut->second};
}

Form Distribution::through_reshape(Shape const& from, Shape const& to, Form axis) const {
  auto const places = [&](Shape const& shape, Form along) {
    std::vector<Index> starts = split(shape, along).starts;
    Index const stride = strides_of(shape)[along];
    for (Index& start : starts) start *= stride;
    return starts;
  };
  for (Form own = 0; axis != whole && own < std::ssize(to); ++own) {
    if (places(to, own) == places(from, axis)) return own;
  }
  return whole;
}

bool Distribution::picks(NodeId id) const {
  Node const& node = graph_[id];
  if (!node.is<graph::View>() || home(id) != whole || !is_spread(node.operands[0])) return false;
  // A shift that worked just below the limit on size would only fail on the real problem.
  Index const picked = element_count(distinct_shape(node));
  return element_count(node.shape) > 0 && picked < rank_.split_from &&
         2 * picked < element_count(graph_[node.operands[0]].shape);
}

Form Distribution::home_of_source(Node const& node) const {
  Form const axis = first_long_axis(node.shape);
  if (auto const* input = node.as<graph::Input>()) {
    auto const& external = program_.inputs[input->input].external;
    return (external ? external->split.has_value() : axis == 0) ? 0 : whole;
  }
  bool const follows_host =
      node.is<graph::Carried>() && !node.is_scalar() && host_names_.contains(node.shape[0]);
  return follows_host ? 0 : axis;
}

/// The largest split array decides, so that a broadcast vector gives way to a matrix.
Distribution::Facts Distribution::combine(std::span<NodeId const> alike) const {
  Facts result;
  for (NodeId const id : alike) {
    Facts const& facts = facts_[id];
    if (facts.home != whole &&
        std::pair(facts.weight, -facts.home) > std::pair(result.weight, -result.home)) {
      result.home = facts.home;
      result.weight = facts.weight;
    }
    result.anchored = result.anchored || facts.anchored;
  }
  return result;
}

Form Distribution::cheapest(std::span<NodeId const> alike) const {
  Facts const facts = combine(alike);
  return facts.home != whole || facts.anchored ? facts.home
                                               : first_long_axis(graph_[alike[0]].shape);
}

Distribution::Facts Distribution::deduce(Node const& node) const {
  if (node.is<graph::Position>()) return {};
  if (node.is<graph::Map>()) return combine(node.operands);
  if (node.is<graph::Gather>()) return facts_[node.operands[1]];
  if (node.rearranges()) {
    Facts facts = facts_[node.operands[0]];
    Shape const& source = graph_[node.operands[0]].shape;
    facts.home = node.is<graph::View>() ? through_view(node, source, facts.home)
                                        : through_reshape(source, node.shape, facts.home);
    return facts;
  }
  Form form = whole;
  if (auto const* reduce = node.as<graph::Reduce>()) {
    form = through_reduction(reduce->axes, cheapest(node.operands));
  } else if (auto const* scan = node.as<graph::Scan>()) {
    form = home(node.operands[0]) == scan->axis ? whole : home(node.operands[0]);
  } else if (node.is<graph::Final>()) {
    form = cheapest(node.operands);
  } else if (is_given(node) || node.is<graph::Random>()) {
    form = home_of_source(node);
  }
  return {form, element_count(node.shape), form == whole && is_large(node.shape)};
}

bool Distribution::is_spread(NodeId id) const {
  return home(id) != whole && is_large(graph_[id].shape) && graph_[id].shape[home(id)] > 1;
}

std::optional<std::vector<Form>> Distribution::operand_forms(NodeId id, Form axis) const {
  Node const& node = graph_[id];
  std::vector<Form> forms(node.operands.size(), whole);
  if (node.is<graph::Map>()) {
    for (std::size_t k = 0; k < forms.size(); ++k)
      forms[k] = graph_[node.operands[k]].is_scalar() ? whole : axis;
  } else if (node.is<graph::Gather>()) {
    forms[1] = axis;
  } else if (auto const* view = node.as<graph::View>()) {
    for (Form source = 0; source < std::ssize(view->coordinates); ++source) {
      if (view->coordinates[source].axis != axis) continue;
      if (through_view(node, graph_[node.operands[0]].shape, source) != axis) return std::nullopt;
      forms[0] = source;
    }
    // A view normalises an axis of extent one away.
    if (node.shape[axis] == 1 || picks(id)) return std::nullopt;
  } else if (node.is<graph::Reshape>()) {
    forms[0] = through_reshape(node.shape, graph_[node.operands[0]].shape, axis);
    if (forms[0] == whole) return std::nullopt;
  } else if (!node.is<graph::Position>()) {
    if (home(id) != axis) return std::nullopt;
    if (is_barrier(node) || node.is<graph::Final>())
      forms.assign(forms.size(), cheapest(node.operands));
  }
  return forms;
}

}  // namespace tally::plan::detail
