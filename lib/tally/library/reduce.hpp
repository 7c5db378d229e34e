#pragma once

// The calls that queue kernels. None copies, allocates or waits. Each checks its extents first, and
// throws InputError with nothing queued.
//
// `function` takes an Index for each axis of the range, and returns `terms(...)` with a term for
// each operation, or one term for all of them. It may be called more than once for an index, so it
// must have no side effect: `store` does the writing.

#include <tally/library/detail/call.hpp>
#include <tally/library/operations.hpp>

namespace tally {

/// Feeds the terms at all the indices of a range to the operations, in one pass.
template <class Space, class Mode, int Rank, class Layout, class Function, class... Operations>
void reduce(Space const& space, Workspace<Space, Mode>& workspace, Range<Rank, Layout> const& range,
            Function const& function, Operations const&... operations) {
  detail::call<detail::all_axes(Rank)>(space, workspace, range, function, operations...);
}

/// Likewise with a View's elements as the terms.
template <class Space, class Mode, detail::AnyView View, class... Operations>
void reduce(Space const& space, Workspace<Space, Mode>& workspace, View const& view,
            Operations const&... operations) {
  tally::reduce(space, workspace, range_of(view), view, operations...);
}

/// Reduces only `Axes`. Each result has the range's other axes.
template <int... Axes, class Space, class Mode, int Rank, class Layout, class Function,
          class... Operations>
void reduce_along(Space const& space, Workspace<Space, Mode>& workspace,
                  Range<Rank, Layout> const& range, Function const& function,
                  Operations const&... operations) {
  static_assert(((0 <= Axes && Axes < Rank) && ...), "the range has no such axis");
  constexpr unsigned reduced = ((1U << Axes) | ... | 0U);
  static_assert(reduced != 0 && std::popcount(reduced) == sizeof...(Axes),
                "name each reduced axis once, as in reduce_along<1>");
  detail::call<reduced>(space, workspace, range, function, operations...);
}

template <int... Axes, class Space, class Mode, detail::AnyView View, class... Operations>
void reduce_along(Space const& space, Workspace<Space, Mode>& workspace, View const& view,
                  Operations const&... operations) {
  tally::reduce_along<Axes...>(space, workspace, range_of(view), view, operations...);
}

/// Stores a term in each of the `results`.
template <class Space, class Mode, int Rank, class Layout, class Function, detail::AnyView... Views>
void transform(Space const& space, Workspace<Space, Mode>& workspace,
               Range<Rank, Layout> const& range, Function const& function,
               Views const&... results) {
  tally::reduce(space, workspace, range, function, tally::store(results)...);
}

}  // namespace tally
