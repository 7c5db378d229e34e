#include <tally/plan/detail/patches/patches.hpp>

#include <algorithm>

namespace tally::plan::detail {
namespace {

constexpr std::size_t most_groups = 64;
constexpr Index least_columns = 4, most_extent = Index{1} << 30;

/// What a group is to a sweep in patches over some domain.
enum class Part { apart, scalars, slices, elements, rows, columns, row_values };

bool is_guarded(Group const& group) {
  return std::ranges::all_of(group.items, [](Item const& item) { return item.guard != no_node; });
}

/// Keeps the work of some iterations from parting that of all, as far as nothing waits for it.
void put_guarded_last(std::vector<Group>& groups) {
  for (auto group = groups.end(), end = group; group != groups.begin();) {
    auto const is_read = [&](Item const& item) {
      return std::any_of(group + 1, end,
                         [&](Group const& later) { return later.reads.contains(item.node); });
    };
    if (is_guarded(*--group) && std::ranges::none_of(group->items, is_read))
      std::rotate(group, group + 1, end--);
  }
}

/// Whether a GPU's teams would take longer to merge their columns than to read them again.
bool merges_slowly(Sweep const& sweep) {
  constexpr Index cached_elements = Index{1} << 20;
  Index const elements = element_count(sweep.extents);
  return sweep.across && sweep.tiling.threads > 1 && elements > sweep.tiling.lone_elements &&
         elements < cached_elements;
}

class Joiner {
 public:
  Joiner(Plan const& plan, std::span<Group const> groups, Places& places, bool repeats)
      : plan_(plan),
        graph_(plan.program.graph),
        groups_(groups),
        places_(places),
        repeats_(repeats) {
    for (std::size_t k = 0; k < groups.size(); ++k) {
      for (NodeId const id : groups[k].reads) last_reader_[id] = k;
    }
  }

  std::vector<Pass> run() {
    std::vector<Pass> passes;
    for (std::size_t first = 0; first < groups_.size();) {
      std::optional<Pass> pass;
      std::size_t count = longest_run(first);
      for (; count > 0 && !(pass = try_run(first, first + count)); count -= 1 + count / 8) {
      }
      passes.push_back(pass ? std::move(*pass) : *build_pass(plan_, groups_[first], places_));
      first += std::max<std::size_t>(count, 1);
    }
    return passes;
  }

 private:
  /// Whether an item stores a point, a line or a window of an array that a run may compute.
  bool is_slice(Item const& item, Shape const& domain) const {
    Node const& node = graph_[item.node];
    auto const* view = node.as<graph::View>();
    if (!item.sink || item.sink->code != Code::store || view == nullptr || graph_.overhangs(node) ||
        distinct_shape(node) != node.shape || is_near(squeeze(node.shape), domain))
      return false;
    Node const& source = graph_[node.operands[0]];
    return source.is<graph::Map>() && !places_.is_earlier(node.operands[0]) &&
           is_near(squeeze(source.shape), domain) &&
           std::ranges::all_of(view->coordinates,
                               [](auto const& own) { return own.axis < 0 || own.step == 1; });
  }

  Part part_of(Group const& group, Shape const& domain) const {
    for (Item const& item : group.items) {
      Node const& node = graph_[item.node];
      // All of a patch's threads run the epilogue, so they may write there but not also read.
      bool const only_writes = node.is<graph::Scatter>() && item.in_epilogue &&
                               graph_[node.operands[1]].is_scalar() && item.readers.empty();
      if (!item.sink && is_barrier(node) && !node.is<graph::Reduce>() && !only_writes)
        return Part::apart;
    }
    if (group.domain.empty()) return Part::scalars;
    if (is_guarded(group)) return Part::apart;
    if (std::ranges::all_of(group.items, [&](Item const& item) { return is_slice(item, domain); }))
      return Part::slices;
    unsigned const all = graph::all_axes(group.domain);
    unsigned const axes = group.axes.value_or(all);
    if (axes == all && is_near(group.domain, domain)) return Part::elements;
    if (!plan_.options.has(Optimisation::hold_rows) || domain.size() == 1) return Part::apart;
    if (axes == all && group.domain == Shape(domain.begin(), domain.end() - 1))
      return Part::row_values;
    if (group.domain != domain) return Part::apart;
    return axes == all >> 1 ? Part::columns : axes == all - (all >> 1) ? Part::rows : Part::apart;
  }

  std::size_t longest_run(std::size_t first) const {
    Shape const& domain = groups_[first].domain;
    if (!has_patches(plan_.options) || domain.empty() || domain.size() > 3 ||
        domain.back() < least_columns || std::ranges::max(domain) > most_extent)
      return 0;
    std::size_t count = 0;
    while (count < most_groups && first + count < groups_.size() &&
           part_of(groups_[first + count], domain) != Part::apart)
      ++count;
    return count;
  }

  /// The least that holds every array of about the first group's shape that a run computes or
  /// reads.
  Shape domain_of(std::span<Group const> run) const {
    Shape domain = run[0].domain;
    for (Group const& group : run) {
      for (Shape const& shape : group.shapes) {
        if (!is_near(shape, run[0].domain)) continue;
        std::ranges::transform(domain, shape, domain.begin(),
                               [](Index a, Index b) { return std::max(a, b); });
      }
    }
    return domain;
  }

  /// Whether a node that a run makes must be in memory afterwards.
  bool is_wanted(NodeId id, std::size_t end) const {
    auto const reader = last_reader_.find(id);
    return places_.has_home(id) &&
           (plan_.buffers[places_.locate(id).buffer].role != Role::temporary ||
            (reader != last_reader_.end() && reader->second >= end));
  }

  std::optional<Pass> try_run(std::size_t first, std::size_t end) {
    auto const run = groups_.subspan(first, end - first);
    Group joined{.domain = domain_of(run), .apart = run[0].apart, .in_patches = true};
    joined.axes = graph::all_axes(joined.domain);
    bool has_rows = false;
    for (Group const& group : run) {
      Part const part = part_of(group, joined.domain);
      if (part == Part::apart) return std::nullopt;
      if (part == Part::columns) joined.axes = group.axes;
      has_rows = has_rows || part == Part::rows;
      for (Item item : group.items) {
        item.is_row_total =
            part == Part::rows && !item.sink && graph_[item.node].is<graph::Reduce>();
        item.is_slice = is_slice(item, joined.domain);
        item.in_epilogue = item.in_epilogue && part != Part::rows && !item.is_slice;
        item.is_stored = item.sink || is_wanted(item.node, end);
        joined.items.push_back(item);
      }
      joined.lines.insert(joined.lines.end(), group.lines.begin(), group.lines.end());
    }
    if (!has_sound_epilogue(joined) || reads_its_update(run)) return std::nullopt;
    joined.may_deepen =
        repeats_ && first == 0 && std::ranges::all_of(groups_.subspan(end), is_guarded);
    std::optional<Pass> pass = build_pass(plan_, joined, places_);
    if (!pass) return std::nullopt;

    // It pays if it shifts, or if it saves a pass over the whole domain.
    bool const shifts = std::get<Sweep>(pass->work).patches->shifts();
    auto const whole = std::ranges::count(run, joined.domain, &Group::domain);
    bool const pays = shifts ? plan_.options.has(Optimisation::fuse_stencils)
                             : has_rows && whole > 1 && !merges_slowly(std::get<Sweep>(pass->work));
    return pays ? pass : std::nullopt;
  }

  bool reads_its_update(std::span<Group const> run) const {
    return std::ranges::any_of(run.subspan(1), [&](Group const& group) {
      return std::ranges::any_of(group.reads,
                                 [&](NodeId id) { return graph_[id].is<graph::Scatter>(); });
    });
  }

  /// The epilogue has the totals, but not the elements, and only its own outputs of those.
  bool has_sound_epilogue(Group const& joined) const {
    std::unordered_map<NodeId, bool> is_late;
    for (Item const& item : joined.items) {
      if (!item.sink)
        is_late[item.node] =
            item.in_epilogue || (is_barrier(graph_[item.node]) && !item.is_row_total);
    }
    auto const is_made = [&](NodeId id) {
      return is_late.contains(id) || places_.is_earlier(id) || places_.has_home(id);
    };
    for (Item const& item : joined.items) {
      if (!item.in_epilogue) continue;
      auto const is_leaf = [&](NodeId id) { return (item.sink || id != item.node) && is_made(id); };
      Node const& node = graph_[item.node];
      auto const roots = !item.sink && node.is<graph::Scatter>()
                             ? std::span(node.operands).subspan(1)
                             : std::span(&item.node, 1);
      for (Leaf const& leaf : measure(graph_, roots, is_leaf).leaves) {
        auto const found = is_late.find(leaf.node);
        if (found != is_late.end() && !(found->second && leaf.aligned)) return false;
      }
    }
    return true;
  }

  Plan const& plan_;
  Graph const& graph_;
  std::span<Group const> groups_;
  Places& places_;
  bool repeats_;
  std::unordered_map<NodeId, std::size_t> last_reader_;
};

}  // namespace

std::vector<Pass> join_in_patches(Plan const& plan, std::vector<Group> groups, Places& places,
                                  bool repeats) {
  if (has_patches(plan.options)) put_guarded_last(groups);
  return Joiner(plan, groups, places, repeats).run();
}

}  // namespace tally::plan::detail
