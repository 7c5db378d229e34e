#include <tally/plan/detail/ranks/forms.hpp>

#include <tally/plan/detail/ranks/index_digits.hpp>

#include <algorithm>
#include <set>

namespace tally::plan::detail {

Forms::Forms(graph::Program const& program, std::span<NodeId const> live, Rank const& rank)
    : graph_(program.graph), rank_(rank) {
  add_host_splits(program);
  add_reshape_cuts(live);
  for (NodeId const id : live) {
    if (graph_[id].is<graph::Gather>() || graph_[id].is<graph::Scatter>())
      add_picked_axes(graph_[id]);
  }
}

Form Forms::form_of(Split split) {
  if (split.is_repeated() && !divides_any(split) && !split.parts[0].box.is_empty()) return nullptr;
  Form& form = forms_[split];
  if (!form) form = std::make_shared<Split const>(std::move(split));
  return form;
}

Form Forms::first_with_its_boxes(Split split) {
  std::vector<Box> boxes;
  for (Split::Part const& part : split.parts) boxes.push_back(part.box);
  Form& form = by_boxes_[{split.whole, std::move(boxes)}];
  if (!form) form = form_of(std::move(split));
  return form;
}

void Forms::add_host_splits(graph::Program const& program) {
  for (graph::Feed const& feed : program.inputs) {
    if (!feed.external || !feed.external->split) continue;
    Split const& split = *feed.external->split;
    if (element_count(split.whole) == 0) continue;
    host_splits_.push_back(first_with_its_boxes(split));
    if (!divides_any(split, ~1U))
      cuts_.try_emplace(split.whole[0], on_axes(split, {split.whole[0]}, {0}));
  }
}

// Where a reshape makes several rows of each, the finer axis is cut where the coarser one is.
void Forms::add_reshape_cuts(std::span<NodeId const> live) {
  std::set<std::pair<Index, Index>> extents;
  for (NodeId const id : live) {
    Node const& node = graph_[id];
    if (node.is<graph::Reshape>() && is_large(node.shape))
      extents.insert(std::minmax(node.shape[0], graph_[node.operands[0]].shape[0]));
  }
  for (auto const& [coarse, fine] : extents) {
    if (coarse < rank_.count || coarse == fine || fine % coarse != 0) continue;
    if (auto cuts = reshaped(*along({coarse, fine / coarse}, 0), {fine}))
      cuts_.try_emplace(fine, std::move(*cuts));
  }
}

// A table that is used a row at a time, as in `t[month] += f`, is split within its rows.
void Forms::add_picked_axes(Node const& node) {
  Shape const &table = graph_[node.operands[0]].shape, &indices = graph_[node.operands[1]].shape;
  auto const digits =
      is_large(indices) ? digits_of(graph_, node, Box::all_of(indices)) : std::nullopt;
  unsigned const axes = digits ? picked_axes(graph_, *digits, indices) : 0;
  Shape row;
  for (int const axis : axes_outside(axes, table.size())) row.push_back(table[axis]);
  if (axes != 0 && is_large(row)) picked_.emplace(table, axes);
}

Form Forms::along(Shape const& shape, int axis) {
  Index const extent = shape[axis];
  auto const near = std::ranges::find_if(cuts_, [&](auto const& entry) {
    return are_near(entry.first, extent) &&
           std::abs(entry.first - extent) <= entry.second.block[0] / 2;
  });
  Split const line = cuts_.contains(extent) ? cuts_.at(extent)
                     : near != cuts_.end()
                         ? resized(near->second, {extent})
                         : cuts_[extent] = Split::evenly({extent}, 0, rank_.count);
  return first_with_its_boxes(on_axes(line, shape, places_of({axis}, shape.size())));
}

Form Forms::usual(Shape const& shape) {
  if (auto const picked = picked_.find(shape); picked != picked_.end()) {
    std::vector<int> const axes = axes_outside(picked->second, shape.size());
    Shape row;
    for (int const axis : axes) row.push_back(shape[axis]);
    return first_with_its_boxes(on_axes(*usual(row), shape, places_of(axes, shape.size())));
  }
  for (Form const& host : host_splits_) {
    if (std::ranges::equal(host->whole, shape, are_near))
      return first_with_its_boxes(resized(*host, shape));
  }
  auto const ample = std::ranges::find_if(shape, [&](Index extent) {
    return extent > short_extent && (extent >= 4 * rank_.count || cuts_.contains(extent));
  });
  auto const axis =
      (ample != shape.end() ? ample : std::ranges::max_element(shape)) - shape.begin();
  return along(shape, static_cast<int>(axis));
}

Form Forms::as_read(Shape const& shape) {
  Split const line =
      cuts_.try_emplace(shape[0], Split::evenly({shape[0]}, 0, rank_.count)).first->second;
  std::vector<Box> boxes;
  for (Split::Part& part : on_axes(line, shape, places_of({0}, shape.size())).parts)
    boxes.push_back(std::move(part.box));
  Split split = Split::of_boxes(shape, std::move(boxes));
  first_with_its_boxes(split);
  return form_of(std::move(split));
}

}  // namespace tally::plan::detail
