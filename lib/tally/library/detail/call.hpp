#pragma once

// From a user's call to its launches; read it from the end. The layout and the extents decide
// whether the sweep goes along or across, and each such Form is a kernel of its own. The operations
// then become Tasks, and each launch gets its Geometry from the same function as a deck's pass.

#include <tally/kernels/queue.hpp>
#include <tally/library/detail/body.hpp>

#include <optional>
#include <tuple>

namespace tally::detail {

template <class Form, class Space, class Workspace, class Domain, class Function, class... Sinks>
void launch(std::string const& label, Space const& space, Workspace& workspace,
            Domain const& domain, Function const& function, Sinks... sinks) {
  using Kernel = FunctionBody<Space, Form, Function, PositionsOf<Sinks...>, Sinks...>;
  std::array<kernels::Table, (Sinks::most_tables + ...)> all_tables{};
  std::size_t used = 0;
  auto const each_table = [&](auto const& f) {
    used = 0;
    for (std::span<kernels::Table> const own : {sinks.tables()...}) {
      for (kernels::Table& table : own) f(table, all_tables[used++]);
    }
  };
  each_table([](auto const& own, auto& listed) { listed = own; });
  std::span<kernels::Table> const tables(all_tables.data(), used);

  // A sweep needs positive extents. Over nothing it visits no tile, and still writes its results.
  auto extents = domain.arranged(domain.extents);
  for (Index& extent : extents.along) extent = std::max<Index>(extent, 1);
  auto const scratch_bytes = [&](int threads) {
    Index words = (threads / kernels::warp_lanes + 1) * Kernel::Words::words;
    for (kernels::Table const& table : tables) words += scratch_words(table, threads);
    return words * Index{sizeof(Word)};
  };
  kernels::Tiling tiling = Kernel::tiling;
  if (kernels::is_gpu<Space>) tiling = fit_teams(tiling, team_scratch_bytes, scratch_bytes);
  kernels::Demand demand{extents.along, Kernel::kept, Kernel::across, tiling};
  demand.processors = kernels::processors_of(space);
  demand.words = Kernel::Words::words;
  demand.widest_total = Kernel::Words::widest;
  demand.tables = tables;
  kernels::Geometry geometry = kernels::choose_geometry(demand);
  if (domain.count(Domain::reduced_axes) == 0) geometry.division.chunks = 0;

  each_table([](auto& own, auto const& listed) { own = listed; });
  kernels::WorkspaceSize size;
  size.cover(geometry, tables);
  kernels::sweep<Kernel>(space, label, {geometry, workspace.for_sweep(space, size), {}},
                         {domain.arranged(domain.begin), {{sinks}...}, function});
}

/// What stays the same from a call's start to its launches.
template <class Space, class Workspace>
struct Site {
  Labels labels;
  Space const& space;
  Workspace& workspace;

  /// With at least so many words of notes and of states.
  Resources<Space, Workspace> resources(Index notes, Index states) const {
    Resources<Space, Workspace> made{{workspace.notes(space, notes)}};
    if constexpr (Workspace::across_ranks) made.states = {workspace.ledger().room(states)};
    return made;
  }
};

/// A rank without outputs launches nothing, but takes part in every merge.
template <class Form, class Site, class Resources, class Domain, class Function, class... Tasks>
void run_tasks(Site const& site, Resources& resources, Domain const& domain,
               Function const& function, Tasks&... tasks) {
  auto const& [labels, space, workspace] = site;
  bool const has_outputs = domain.count(Domain::kept_axes) > 0;
  std::optional<kernels::Region> region;
  if constexpr ((Tasks::may_survey || ...)) {
    if (has_outputs && (tasks.surveys || ...)) {
      region.emplace(labels.of("survey_and_reduce"));
      launch<Form>(labels.of("survey"), space, workspace, domain, function, tasks.survey...);
    }
    if constexpr (Resources::across_ranks && Resources::reproducible) {
      workspace.ledger().merge_survey(resources.surveyed,
                                      resources.notes.words.first(resources.notes.taken));
      (tasks.resume(), ...);
    }
  }
  if (has_outputs) {
    launch<Form>(labels.of_kernel(), space, workspace, domain, function, tasks.main...);
    (tasks.conclude(space, labels), ...);
  }
  if constexpr (Resources::across_ranks)
    workspace.ledger().post(std::move(resources.shares), resources.states.taken);
}

template <class Function, int... Axes>
auto result_of(Function const& function, std::integer_sequence<int, Axes...> /*axes*/)
    -> std::remove_cvref_t<decltype(function(Index{Axes}...))>;

template <bool Left, bool Across, class Site, class Domain, class Function, int... Positions,
          class... Operations>
void call_in_form(Site const& site, Domain domain, Function const& function,
                  std::integer_sequence<int, Positions...> positions,
                  Operations const&... operations) {
  constexpr Order order = order_axes(Domain::rank, Domain::reduced_axes, Left, Across);
  using Result = decltype(result_of(function, std::make_integer_sequence<int, Domain::rank>{}));
  domain.order = order;
  auto resources = site.resources(0, 0);
  // Braces prepare the operations in order, so that every compiler gives the same tables scratch.
  std::tuple tasks{operations.template prepare<TermFor<Positions, sizeof...(Positions), Result>>(
      domain, resources)...};
  if (resources.notes.is_short() || resources.states.is_short()) {
    site.resources(resources.notes.taken, resources.states.taken);
    return call_in_form<Left, Across>(site, domain, function, positions, operations...);
  }
  run_tasks<Form<Domain::rank, order, Domain::kept, Across>>(site, resources, domain, function,
                                                             std::get<Positions>(tasks)...);
}

template <bool Left, class Space, class Workspace, class Domain, class... Rest>
void call_in_layout(Site<Space, Workspace> const& site, Domain const& domain, Rest const&... rest) {
  if constexpr (Domain::kept > 0) {
    if (domain.goes_across(Left, kernels::machine_of<kernels::is_gpu<Space>>))
      return call_in_form<Left, true>(site, domain, rest...);
  }
  call_in_form<Left, false>(site, domain, rest...);
}

template <unsigned Reduced, class Space, class Workspace, int Rank, class Layout, class Function,
          class... Operations>
void call_at(Site<Space, Workspace> const& site, Range<Rank, Layout> const& range,
             Function const& function, Operations const&... operations) {
  static_assert(sizeof...(Operations) > 0, "a call needs an operation, such as tally::sum(result)");
  if constexpr (AnyView<Function>) {
    static_assert(Kokkos::SpaceAccessibility<Space, typename Function::memory_space>::accessible,
                  "the View must be in memory that the execution space can reach");
    require_covering("reduce", function, range.begin, range.end);
  }
  using Chosen = std::conditional_t<std::is_void_v<Layout>, typename Space::array_layout, Layout>;
  Domain<Rank, Reduced> const domain(range);
  PositionsOf<Operations...> const positions;
  if constexpr (std::is_same_v<Chosen, Kokkos::LayoutStride>) {
    if (range.leftmost_is_fastest)
      return call_in_layout<true>(site, domain, function, positions, operations...);
  }
  call_in_layout<std::is_same_v<Chosen, Kokkos::LayoutLeft>>(site, domain, function, positions,
                                                             operations...);
}

template <unsigned Reduced, class Space, class Workspace, class... Rest>
void call(std::string const& label, Space const& space, Workspace& workspace, Rest const&... rest) {
  Site<Space, Workspace> const site{{label}, space, workspace};
  if constexpr (Workspace::across_ranks) {
    workspace.ledger().channel()->guard("reduce", [&] {
      workspace.ledger().require_instance("reduce", space);
      call_at<Reduced>(site, rest...);
    });
  } else {
    call_at<Reduced>(site, rest...);
  }
}

}  // namespace tally::detail
