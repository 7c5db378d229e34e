// Views whose extent changes between steps.

#include "../run/trace.hpp"
#include "support.hpp"

#include <tally/run/job.hpp>

namespace tally::monitor_tests {
namespace {

/// Particle p is at (10 p, 10 p + 1, 10 p + 2).
template <class View = Left>
void bind_particles(Monitor& monitor, std::pair<int, int> const& own) {
  View const position = fill(View("position", own.second - own.first, 3), 10 * own.first);
  monitor.bind("position", position, Varying{"particles"});
  monitor.bind("x", Kokkos::subview(position, Kokkos::ALL, 0), Varying{"particles"});
}

TEST_F(AnyRanks, TheRoomDecidesNoBitOfReproducibleBins) {
  auto const bins_with = [&](Index room) {
    Monitor monitor = make_monitor({.engine = Monitor::Engine::interpreted, .reproducible = true});
    auto const [first, end] = share_of(300);
    Left const position = fill(Left("position", end - first, 1), 10 * first);
    monitor.bind("x", Kokkos::subview(position, Kokkos::ALL, 0), Varying{"particles", 0, room});
    monitor.load_text(R"(
x = external("x")
for i in steps():
    record(h=histogram(x, 40, (0, 3000), weights=sqrt(x + 1) / 7))
)");
    monitor.step();
    return monitor.latest_row("h").value();
  };
  EXPECT_EQ(bins_with(400), bins_with(100'000));
}

TEST_F(AnyRanks, StatisticsFollowACountThatOutgrowsItsRoom) {
  Monitor monitor = make_monitor();
  bind_particles(monitor, share_of(4));
  monitor.load_text(R"(
position, x = external("position"), external("x")
z = position[:, 2]
first = sum(x)
for i in steps():
    record(n=len(x), gain=sum(x) - first, far=sum(x > 15), some=sum(z[x < 25] - x[x < 25]))
    record(top=max(x, initial=-1), bins=histogram(x, 2, (-5, 35)), square=sum(position[:, 1] * x))
    record(powers=sum(2 ** (int64(z[z < 9]) - 1)))
    if len(x) > 0:
        record(centre=mean(position, axis=0), spread=var(x), place=argmax(x), low=min(z))
    total = running_sum(len(x))
save(total=total, z=z)
)");
  std::vector<Index> const counts{5, 0, 1, 700, 2, 3000, 3};
  for (Index const count : counts) {
    if (count % 2 == 0)
      bind_particles<Right>(monitor, share_of(static_cast<int>(count)));
    else
      bind_particles<Left>(monitor, share_of(static_cast<int>(count)));
    monitor.step(0.5 * static_cast<double>(monitor.steps()));
  }
  io::Results const results = monitor.results();
  if (rank > 0) return;
  EXPECT_EQ(values<Index>(results, "n"), counts);
  EXPECT_THAT(values(results, "gain"), ElementsAre(40, -60, -60, 2446440, -50, 44984940, -30));
  EXPECT_THAT(values<Index>(results, "far"), ElementsAre(3, 0, 0, 698, 0, 2998, 1));
  EXPECT_THAT(values(results, "some"), ElementsAre(6, 0, 2, 6, 4, 6, 6));
  EXPECT_THAT(values(results, "top"), ElementsAre(40, -1, 0, 6990, 10, 29990, 20));
  EXPECT_THAT(values<Index>(results, "bins"),
              ElementsAre(2, 2, 0, 0, 1, 0, 2, 2, 2, 0, 2, 2, 2, 1));
  EXPECT_EQ(values(results, "square")[6], 530);
  EXPECT_THAT(values(results, "centre"), ElementsAre(20, 21, 22, 0, 1, 2, 3495, 3496, 3497, 5, 6, 7,
                                                     14995, 14996, 14997, 10, 11, 12));
  EXPECT_THAT(times(results, "centre"), ElementsAre(0, 1, 1.5, 2, 2.5, 3));
  EXPECT_THAT(values<Index>(results, "powers"), ElementsAre(2, 0, 2, 2, 2, 2, 2));
  EXPECT_DOUBLE_EQ(values(results, "spread")[0], 200);
  EXPECT_THAT(values<Index>(results, "place"), ElementsAre(4, 0, 699, 1, 2999, 2));
  EXPECT_THAT(values(results, "low"), testing::Each(2));
  EXPECT_THAT(values<Index>(results, "total"), ElementsAre(3711));
  EXPECT_THAT(values(results, "z"), ElementsAre(2, 12, 22));
}

TEST_F(AnyRanks, OneRankMayOutgrowItsRoomAlongAnyAxis) {
  Right const grid = fill(Right("grid", 40, 128));
  Monitor monitor = make_monitor();
  monitor.bind("grid", grid);
  monitor.bind("v", Right("v", 2, 0), Varying{"particles", 1});
  monitor.load_text(R"(
v, u = external("v"), external("grid")
smooth = zeros(u.shape)
for i in steps():
    smooth = roll(smooth, 1, axis=0) + u
    record(sums=sum(v, axis=1), corner=smooth[0, 0])
)");
  monitor.step();
  monitor.bind("v", fill(Right("v", 2, rank == all.size() - 1 ? 100 : 0)));
  monitor.step();
  EXPECT_THAT(values(*monitor.latest_row("sums")), ElementsAre(4950, 5950));
  EXPECT_EQ(monitor.latest("corner"), 390);
}

TEST_F(AnyRanks, ANewPlanMayHoldTheStateOtherwise) {
  graph::Externals const none;
  graph::Program const program = graph::lower(R"(
v = arange(600.0).reshape(200, 3)
for i in steps():
    v = stack([v[:, 1], v[:, 2], v[:, 0] + 1], axis=1)
    record(last=v[199, 2])
)",
                                              "deck", {}, &none);
  engine::Device device;
  compile::Request request{Monitor::Engine::interpreted};
  run::Job earlier(program, request, all);
  request.disabled = {plan::Optimisation::split_components};
  request.rank.split_from = 1;
  run::Job later(program, request, all);
  for (run::Job* const job : {&earlier, &later}) {
    job->start(device);
    while (job->run().step()) {
    }
    if (job == &later) later.run().take_over(earlier.run());
    job->run().step_once();
  }
  io::Results const rows = later.run().take_rows();
  if (rank > 0) return;
  EXPECT_THAT(values(rows, "last"), ElementsAre(599));
}

TEST_F(AnyRanks, WhatAVaryingAxisCannotMeanIsRefused) {
  Monitor monitor = make_monitor();
  bind_particles(monitor, share_of(6));
  auto const load = [&](std::string const& before, std::string const& body,
                        std::string const& after = "") {
    return [=, &monitor] {
      monitor.load_text("x = external('x')\n" + before + "\nfor i in steps():\n  " + body + '\n' +
                        after);
    };
  };
  expect_error(load("start = x.copy()", "record(r=sum(x - start))"), "deck:", "beyond its step");
  expect_error(load("start = 2 * x", "record(r=sum(start * i))"), "deck:", "beyond its step");
  expect_error(load("last = x", "record(r=sum(last)); last = x"), "deck:", "beyond its step");
  expect_error(load("", "y = 2 * x", "save(y=y)"), "deck:", "beyond its step");
  expect_error(load("save(start=x)", "record(r=i)"), "deck:2:", "beyond its step");
  expect_error(load("", "record(r=running_max(x))"), "deck:4:", "'particles'");
  expect_error(load("", "record(r=x)"), "deck:4:", "'particles'");

  load("", "record(r=sum(x))")();
  monitor.bind("x", Kokkos::View<double*>("x", 9));
  expect_error([&] { monitor.step(); }, "'particles', but 'x' has 9");
  expect_error([&] { monitor.bind("position", Right("wide", 9, 4)), monitor.step(); }, "(9, 4)");
}

TEST(Varying, AStepWithinTheRoomOnlyLaunches) {
  Kokkos::View<double*> const x("x", 1000);
  Kokkos::deep_copy(x, 2);
  Monitor monitor(Space(), {.engine = Monitor::Engine::compiled});
  monitor.bind("x", Kokkos::subview(x, std::pair(0, 1)), Varying{"n", 0, 1000});
  monitor.load_text("for i in steps():\n  record(r=sum(external('x')) + external('time'))");
  run::Trace const trace = run::record_trace([&] {
    for (int count = 0; count <= 1000; count += 100) {
      monitor.bind("x", Kokkos::subview(x, std::pair(0, count)));
      monitor.step(count);
    }
  });
  EXPECT_EQ(trace.allocations + trace.copies + trace.fences, 0);
  EXPECT_EQ(trace.cuda_allocations + trace.cuda_copies + trace.cuda_fences, 0);
  EXPECT_EQ(monitor.latest("r"), 3000);
}

}  // namespace
}  // namespace tally::monitor_tests
