// What Kokkos Tools see of the library.

#include "views.hpp"

namespace tally::tests {
namespace {

std::vector<std::string> events;

/// The labels of tally's own Views, kernels and regions, in order, with "end" for a region's.
std::vector<std::string> events_of(std::function<void()> const& work) {
  namespace tools = Kokkos::Tools::Experimental;
  auto const before = tools::get_callbacks();
  events.clear();
  tools::set_allocate_data_callback(
      [](auto, char const* label, auto...) { events.emplace_back(label); });
  tools::set_begin_parallel_for_callback(
      [](char const* label, auto...) { events.emplace_back(label); });
  tools::set_push_region_callback([](char const* label) { events.emplace_back(label); });
  tools::set_pop_region_callback([] { events.emplace_back("end"); });
  work();
  tools::set_callbacks(before);
  std::erase_if(events, [](std::string const& label) { return label.starts_with("Kokkos::"); });
  return events;
}

TEST(Labels, NameEveryViewAndPhase) {
  Space const space;
  auto const x = on_device(small_numbers(100));
  std::optional<Workspace<Space, Reproducible>> workspace;
  EXPECT_THAT(
      events_of([&] { workspace.emplace(space); }),
      testing::IsSupersetOf({"tally::partials", "tally::tickets", "tally::bins", "tally::notes"}));

  History history(space, 1);
  Column<double, 0> spread;
  EXPECT_THAT(events_of([&] { spread = history.add("spread"); }),
              ElementsAre("tally::history::spread"));
  EXPECT_EQ(spread.name(), "spread");
  EXPECT_THAT(events_of([&] { tally::reduce(space, *workspace, x, mean(spread.row(0))); }),
              ElementsAre("tally::reduce"));
  EXPECT_THAT(events_of([&] { tally::reduce(space, *workspace, x, variance(spread.row(0))); }),
              ElementsAre("tally::survey_and_reduce", "tally::survey", "tally::reduce", "end"));
  EXPECT_THAT(
      events_of([&] { tally::reduce("own", space, *workspace, x, variance(spread.row(0))); }),
      ElementsAre("own::survey_and_reduce", "own::survey", "own", "end"));
  EXPECT_THAT(events_of([&] { tally::transform("copy", space, *workspace, range_of(x), x, x); }),
              ElementsAre("copy"));
  EXPECT_THAT(events_of([&] { history.to_host(); }),
              ElementsAre("tally::History::to_host", "tally::history::spread", "end"));
}

}  // namespace
}  // namespace tally::tests
