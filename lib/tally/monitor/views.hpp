#pragma once

// The Views that one rank has bound.

#include <tally/monitor/binding.hpp>
#include <tally/ops/shape.hpp>

#include <map>

namespace tally::monitor {

struct BoundView {
  Binding view;
  Placement placement;

  Box const* box() const { return std::get_if<Box>(&placement); }
  Varying const* varying() const { return std::get_if<Varying>(&placement); }
  /// Without its ghost cells.
  Binding interior() const;
};

using Views = std::map<std::string, BoundView>;

inline Shape shape_of(Binding const& view) { return {view.extents, view.extents + view.rank}; }
bool is_empty(Binding const& view);

/// Adds a View, or puts it in the place of its namesake, whose placement it keeps if it has none.
/// Throws InputError, and changes nothing, if it does not fit that or a deck that `is_loaded`.
BoundView const& bind_view(Views& views, std::string const& name, Binding const& view,
                           Placement const& placement, bool is_loaded);

/// Throws InputError unless the Views with a varying axis of one name agree on its extent.
void require_one_count(Views const& views);

/// All about the Views that must be the same on every rank.
std::vector<std::string> common_descriptions(Views const& views);

}  // namespace tally::monitor
