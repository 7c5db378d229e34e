#pragma once

// The calls that queue kernels. On one process, none copies, allocates or waits. Each checks its
// extents first, and throws InputError with nothing queued. Each may begin with a label, for Kokkos
// Tools.
//
// `function` takes an Index for each axis of the range, and returns `terms(...)` with a term for
// each operation, or one term for all of them. It may be called more than once for an index, so it
// must have no side effect: `store` does the writing.

#include <tally/library/detail/call.hpp>
#include <tally/library/operations.hpp>

namespace tally {

/// Feeds the terms at all the indices of a range to the operations, in one pass.
template <class Space, class Mode, class Scope, detail::AnyRange Indices, class Function,
          class... Operations>
void reduce(std::string const& label, Space const& space, Workspace<Space, Mode, Scope>& workspace,
            Indices const& range, Function const& function, Operations const&... operations) {
  constexpr int rank = decltype(range_of(range))::rank;
  detail::call<detail::all_axes(rank)>(label, space, workspace, range_of(range), function,
                                       operations...);
}

/// Likewise with a View's elements as the terms.
template <class Space, class Mode, class Scope, detail::AnyView View, class... Operations>
void reduce(std::string const& label, Space const& space, Workspace<Space, Mode, Scope>& workspace,
            View const& view, Operations const&... operations) {
  tally::reduce(label, space, workspace, range_of(view), view, operations...);
}

template <class Space, class Mode, class Scope, class... Rest>
void reduce(Space const& space, Workspace<Space, Mode, Scope>& workspace, Rest const&... rest) {
  tally::reduce(std::string(), space, workspace, rest...);
}

/// Reduces only `Axes`. Each result has the range's other axes.
template <int... Axes, class Space, class Mode, class Scope, detail::AnyRange Indices,
          class Function, class... Operations>
void reduce_along(std::string const& label, Space const& space,
                  Workspace<Space, Mode, Scope>& workspace, Indices const& range,
                  Function const& function, Operations const&... operations) {
  constexpr int rank = decltype(range_of(range))::rank;
  static_assert(((0 <= Axes && Axes < rank) && ...), "the range has no such axis");
  constexpr unsigned reduced = ((1U << Axes) | ... | 0U);
  static_assert(reduced != 0 && std::popcount(reduced) == sizeof...(Axes),
                "name each reduced axis once, as in reduce_along<1>");
  detail::call<reduced>(label, space, workspace, range_of(range), function, operations...);
}

template <int... Axes, class Space, class Mode, class Scope, detail::AnyView View,
          class... Operations>
void reduce_along(std::string const& label, Space const& space,
                  Workspace<Space, Mode, Scope>& workspace, View const& view,
                  Operations const&... operations) {
  tally::reduce_along<Axes...>(label, space, workspace, range_of(view), view, operations...);
}

template <int... Axes, class Space, class Mode, class Scope, class... Rest>
void reduce_along(Space const& space, Workspace<Space, Mode, Scope>& workspace,
                  Rest const&... rest) {
  tally::reduce_along<Axes...>(std::string(), space, workspace, rest...);
}

/// Stores a term in each of the `results`.
template <class Space, class Mode, class Scope, detail::AnyRange Indices, class Function,
          detail::AnyView... Views>
void transform(std::string const& label, Space const& space,
               Workspace<Space, Mode, Scope>& workspace, Indices const& range,
               Function const& function, Views const&... results) {
  tally::reduce(label, space, workspace, range, function, tally::store(results)...);
}

template <class Space, class Mode, class Scope, class... Rest>
void transform(Space const& space, Workspace<Space, Mode, Scope>& workspace, Rest const&... rest) {
  tally::transform(std::string(), space, workspace, rest...);
}

}  // namespace tally
