// A step allocates, copies and waits for nothing.

#include "../run/trace.hpp"
#include "views.hpp"

namespace tally::tests {
namespace {

struct Simulation {
  static constexpr Index n = 200, m = 300, steps = 5;
  Space space;
  Workspace<Space> workspace{space};
  Kokkos::View<float**> field{"field", n, m};
  History<> history{space, steps};
  Column<double, 0> total = history.add("total");
  Column<double, 1> profile = history.add("profile", n);
  Column<double, 1> load;

  explicit Simulation(Index bins) : load(history.add("load", bins)) {}

  void step(Index i) {
    auto const x = field;
    auto const totals = total;
    tally::reduce(
        space, workspace, range_of(x),
        KOKKOS_LAMBDA(Index, Index) {
          float const next = 1 + (i == 0 ? 0 : totals.view()(i - 1) / (n * m));
          return terms(next, next, weighted(next + 0.5, 2));
        },
        store(x), sum(total.row(i)), histogram(load.row(i), 0, load.view().extent(1)));
    reduce_along<1>(space, workspace, x, mean(profile.row(i)));
  }

  run::Trace trace(Index first, Index end) {
    return run::record_trace([&] {
      for (Index i = first; i < end; ++i) step(i);
    });
  }

  void expect_last_row() const {
    HostHistory const host = history.to_host();
    EXPECT_EQ(host[total](steps - 1), steps * n * m);
    EXPECT_EQ(host[profile](steps - 1, n - 1), steps);
    EXPECT_EQ(host[load](steps - 1, steps), 2 * n * m);
  }
};

void expect_only_launches(run::Trace const& trace, int launches) {
  EXPECT_EQ(trace.launches, launches);
  EXPECT_THAT((std::array{trace.allocations, trace.copies, trace.fences, trace.cuda_allocations,
                          trace.cuda_copies, trace.cuda_fences, trace.cuda_waits}),
              testing::Each(0));
  EXPECT_THAT(trace.labels, testing::Each(testing::StartsWith("tally::")));
}

TEST(Step, OnlyLaunches) {
  Simulation simulation(10);
  expect_only_launches(simulation.trace(0, Simulation::steps), 2 * Simulation::steps);
  simulation.expect_last_row();
}

TEST(Step, GrowsTheWorkspaceOnceForALargeTable) {
  Simulation simulation(600000);
  EXPECT_GT(simulation.trace(0, 1).allocations, 0);
  expect_only_launches(simulation.trace(1, Simulation::steps), 4 * (Simulation::steps - 1));
  simulation.expect_last_row();
}

}  // namespace
}  // namespace tally::tests
