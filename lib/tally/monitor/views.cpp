#include <tally/monitor/views.hpp>

#include <tally/error.hpp>
#include <tally/graph/external.hpp>
#include <tally/unicode.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace tally::monitor {
namespace {

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InputError(printable(fmt::format(format, std::forward<Arguments>(arguments)...)));
}

std::string describe(Binding const& view) {
  auto const external = graph::strided_external(view.storage, shape_of(view),
                                                {view.strides, view.strides + view.rank});
  return fmt::format("{} of shape {} and strides {}", name_of(view.storage),
                     to_string(shape_of(view)), to_string(external.strides));
}

void check_box(Binding const& view, Box const& box) {
  for (Index const given : {std::ssize(box.first), std::ssize(box.ghosts)}) {
    if (given != 0 && given != view.rank)
      refuse("the View has the shape {}, but its box is for {} axes", to_string(shape_of(view)),
             given);
  }
  if (std::ranges::any_of(box.first, [](Index at) { return at < 0 || at > max_elements; }))
    refuse("its box begins at {}, outside any grid", to_string(box.first));
  for (int axis = 0; axis < std::ssize(box.ghosts); ++axis) {
    auto const [before, after] = box.ghosts[axis];
    Index const extent = view.extents[axis];
    if (before < 0 || after < 0 || (extent > 0 && before > extent - after))
      refuse("axis {} has {} cells, so its ghost widths cannot be {} and {}", axis, extent, before,
             after);
  }
}

void check_varying(Binding const& view, Varying const& varying) {
  if (varying.name.empty()) refuse("a varying axis needs a name");
  if (varying.axis < 0 || varying.axis >= view.rank)
    refuse("the shape {} has no axis {} to vary", to_string(shape_of(view)), varying.axis);
  if (varying.room < 0 || varying.room > max_elements)
    refuse("'{}' cannot have room for {}", varying.name, varying.room);
}

/// A plan has a View's strides, unless that is copied because it varies.
void check_successor(BoundView const& known, Binding const& view) {
  Binding const& old = known.view;
  Varying const* const varying = known.varying();
  bool const same_type = old.storage == view.storage && old.rank == view.rank;
  bool same_shape = true, same_strides = true;
  for (int axis = 0; same_type && axis < old.rank; ++axis) {
    if (varying != nullptr && axis == varying->axis) continue;
    same_shape = same_shape && old.extents[axis] == view.extents[axis];
    same_strides =
        same_strides && (old.extents[axis] <= 1 || old.strides[axis] == view.strides[axis]);
  }
  if (same_type && same_shape && (same_strides || varying != nullptr)) return;
  refuse("it is {}, but the new View is {}{}", describe(old), describe(view),
         same_shape || varying != nullptr
             ? ""
             : "; if an extent changes between steps, bind it with tally::Varying before load()");
}

}  // namespace

Binding BoundView::interior() const {
  Binding inside = view;
  Index offset = 0;
  for (int axis = 0; box() != nullptr && axis < std::ssize(box()->ghosts); ++axis) {
    auto const [before, after] = box()->ghosts[axis];
    inside.extents[axis] = std::max<Index>(view.extents[axis] - before - after, 0);
    offset += before * view.strides[axis];
  }
  if (!is_empty(inside))
    inside.data = static_cast<std::byte const*>(view.data) + offset * size_of(view.storage);
  return inside;
}

bool is_empty(Binding const& view) {
  return std::count(view.extents, view.extents + view.rank, 0) > 0;
}

BoundView const& bind_view(Views& views, std::string const& name, Binding const& view,
                           Placement const& placement, bool is_loaded) try {
  auto const known = views.find(name);
  bool const keeps = known != views.end() && std::holds_alternative<std::monostate>(placement);
  Placement const& own = keeps ? known->second.placement : placement;
  if (view.data == nullptr && !is_empty(view)) refuse("the View has no memory");
  if (is_loaded) {
    if (known == views.end()) refuse("no View had that name when the deck was loaded");
    if (own != known->second.placement)
      refuse("its box or varying axis is not the one that it had at load()");
    check_successor(known->second, view);
    known->second.view = view;
    return known->second;
  }
  if (auto const* box = std::get_if<Box>(&own)) check_box(view, *box);
  if (auto const* varying = std::get_if<Varying>(&own)) check_varying(view, *varying);
  return views[name] = BoundView{view, own};
} catch (InputError const& error) {
  refuse("cannot bind '{}': {}", name, error.what());
}

void require_one_count(Views const& views) {
  for (auto own = views.begin(); own != views.end(); ++own) {
    Varying const* const varying = own->second.varying();
    if (varying == nullptr) continue;
    auto const first = std::find_if(views.begin(), own, [&](auto const& other) {
      return other.second.varying() != nullptr && other.second.varying()->name == varying->name;
    });
    Index const count = own->second.view.extents[varying->axis],
                others = first->second.view.extents[first->second.varying()->axis];
    if (count == others) continue;
    refuse("the View '{}' has {} '{}', but '{}' has {}: bind both again when their number changes",
           first->first, others, varying->name, own->first, count);
  }
}

std::vector<std::string> common_descriptions(Views const& views) {
  std::vector<std::string> texts;
  for (auto const& [name, bound] : views) {
    Binding const view = bound.interior();
    bool const is_box = bound.box() != nullptr && !bound.box()->first.empty();
    Varying const* const varying = bound.varying();
    std::string& text = texts.emplace_back(fmt::format("{}: {}", name, name_of(view.storage)));
    for (int axis = 0; axis < view.rank; ++axis) {
      text += varying != nullptr && axis == varying->axis ? '[' + varying->name + ']'
              : is_box                                    ? "[box]"
              : varying == nullptr && axis == 0           ? "[:]"
                                                          : fmt::format("[{}]", view.extents[axis]);
    }
  }
  texts.emplace_back("no more");
  return texts;
}

}  // namespace tally::monitor
