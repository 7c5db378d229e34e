#include "../run/trace.hpp"
#include "support.hpp"

#include <tally/engine/device.hpp>

#include <unistd.h>

namespace tally::monitor_tests {
namespace {

/// Calls `f` with an instance of its own: on another GPU than Kokkos's, if there is one.
template <class F>
void on_last_device(F const& f) {
#ifdef KOKKOS_ENABLE_CUDA
  int count = 0;
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaGetDeviceCount(&count), cudaSuccess);
  ASSERT_EQ(cudaSetDevice(count - 1), cudaSuccess);
  ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
  f(Space(stream));
  cudaStreamDestroy(stream);
#else
  f(Space());
#endif
}

class Engines : public testing::TestWithParam<Monitor::Engine> {};

TEST_P(Engines, ReadsAnyLayoutAndFollowsRebinding) {
  Monitor monitor(Space(), {.engine = GetParam()});
  monitor.bind("a", interior(fill(Right("a", 4, 5))));
  monitor.bind("b", interior(fill(Left("b", 4, 5))));
  monitor.load_text(R"(
a, b = external("a"), external("b")
for i in steps():
    record(rows=sum(a, axis=1), flat=b.reshape(-1), picked=b[i % 2, int32(a[0, 0]) % 3])
)");
  monitor.step();
  monitor.bind("a", interior(fill(Right("next", 4, 5), 1)));
  monitor.step();
  io::Results const results = monitor.results();
  EXPECT_THAT(values(results, "rows"), ElementsAre(36, 66, 39, 69));
  EXPECT_THAT(values(results, "flat"), ElementsAre(11, 12, 13, 21, 22, 23, 11, 12, 13, 21, 22, 23));
  EXPECT_THAT(values(results, "picked"), ElementsAre(13, 21));
  EXPECT_THAT(monitor.warnings(), IsEmpty());
}

TEST_P(Engines, AStepCanHoldLoops) {
  Monitor monitor(Space(), {.engine = GetParam()});
  Right const a = fill(Right("a", 2, 2));
  monitor.bind("a", a);
  monitor.load_text(R"(
a = external("a")
for i in steps():
    top = max(a)
    while top > 4:
        top = top / 2
        record(halved=top + a[0, 0])
    if top > 3:
        record(large=top)
    if i == 2: break
)");
  for (double const offset : {0, 5, 20, 99, 99}) {
    Space().fence();
    fill(a, offset);
    monitor.step();
  }
  io::Results const results = monitor.results();
  EXPECT_THAT(values(results, "halved"), ElementsAre(5.5, 2.75, 13, 9, 35.5, 27.75, 23.875));
  EXPECT_THAT(values(results, "large"), ElementsAre(4, 3.875));
  EXPECT_TRUE(monitor.has_stopped());
}

INSTANTIATE_TEST_SUITE_P(Monitor, Engines,
                         testing::Values(Monitor::Engine::interpreted, Monitor::Engine::compiled));

TEST(Monitor, ViewsFollowTheHostAndComputedValuesDoNot) {
  Right const u = fill(Right("u", 2, 2));
  Monitor monitor(Space(), interpreted);
  monitor.bind("u", u);
  monitor.load_text(R"(
u = external("u")
corner, start, doubled, mass = u[1, 1], u.copy(), 2 * u, sum(u)
last = u
for i in steps():
    record(corner=corner, drift=sum(u) - mass, moved=max(u - start), old=max(doubled))
    record(change=max(u - last))
    last = u
    peak = running_max(sum(u))
save(now=sum(u), last=sum(last), peak=peak)
)");
  EXPECT_THAT(values(monitor.results(), "drift"), IsEmpty());
  for (double const offset : {5, 2}) {
    fill(u, offset);
    monitor.step();
  }
  fill(u, 100);
  io::Results const results = monitor.results();
  EXPECT_THAT(values(results, "corner"), ElementsAre(16, 13));
  EXPECT_THAT(values(results, "drift"), ElementsAre(20, 8));
  EXPECT_THAT(values(results, "moved"), ElementsAre(5, 2));
  EXPECT_THAT(values(results, "old"), ElementsAre(22, 22));
  EXPECT_THAT(values(results, "change"), ElementsAre(5, -3));
  EXPECT_THAT(values(results, "now"), ElementsAre(422));
  EXPECT_THAT(values(results, "last"), ElementsAre(30));
  EXPECT_THAT(values(results, "peak"), ElementsAre(42));
}

TEST(Monitor, WhatNumPyCopiesDoesNotFollowTheHost) {
  Right const u = fill(Right("u", 2, 2));
  Monitor monitor(Space(), interpreted);
  monitor.bind("u", u);
  monitor.load_text(R"(
u = external("u")
copies = u[u > 5], array(u), u.astype(float64), u.flatten()
for i in steps():
    record(sums=stack([sum(each) for each in copies]))
)");
  fill(u, 100);
  monitor.step();
  EXPECT_THAT(values(monitor.results(), "sums"), ElementsAre(21, 22, 22, 22));
}

TEST(Monitor, GhostCellsAreCutOff) {
  Right const u = fill(Right("u", 4, 5));
  Monitor monitor(Space(), interpreted);
  expect_error([&] { monitor.bind("u", u, Box{.ghosts = {1}}); }, "(4, 5)", "1 axes");
  expect_error([&] { monitor.bind("u", u, Box{.ghosts = {1, 3}}); }, "5 cells", "3 and 3");
  monitor.bind("u", u, Box{.ghosts = {1, {0, 3}}});
  monitor.load_text("for i in steps():\n  record(u=external('u'))");
  monitor.step();
  monitor.bind("u", fill(Right("next", 4, 5), 100));
  monitor.step();
  expect_error([&] { monitor.bind("u", u, Box{.ghosts = {1, 1}}); }, "its box");
  expect_error([&] { monitor.bind("u", Right("long", 6, 5)); }, "tally::Varying");
  EXPECT_THAT(values(monitor.results(), "u"), ElementsAre(10, 11, 20, 21, 110, 111, 120, 121));
}

TEST(Monitor, AStepOnlyLaunchesAndALongHistoryIsWhole) {
  Right const u = fill(Right("u", 64, 64)), v = fill(Right("v", 64, 64), 1);
  Monitor monitor(Space(), interpreted);
  monitor.bind("u", u);
  // Rows this large make the ring short.
  monitor.load_text("for i in steps():\n  record(all=external('u') + i, index=2 * i)");
  int const steps = 2500;
  run::Trace const trace = run::record_trace([&] {
    for (int step = 0; step < steps; ++step) {
      monitor.bind("u", step % 2 == 0 ? u : v);
      monitor.step();
    }
  });
  EXPECT_EQ(trace.allocations + trace.copies + trace.fences, 0);
  EXPECT_EQ(trace.cuda_allocations + trace.cuda_copies + trace.cuda_fences, 0);
  io::Results const results = monitor.results();
  auto const all = values(results, "all");
  ASSERT_EQ(all.size(), steps * u.size());
  for (int step = 0; step < steps; ++step) ASSERT_EQ(all[step * u.size() + 1], 1 + step % 2 + step);
  EXPECT_EQ(values<Index>(results, "index").back(), 2 * (steps - 1));
}

TEST(Monitor, WritesAtAnyTimeUntilABreak) {
  auto const path =
      std::filesystem::path(testing::TempDir()) / ("monitor" + std::to_string(getpid()) + ".h5");
  Monitor monitor(Space(),
                  {.parameters = {{"limit", "3"}}, .engine = Monitor::Engine::interpreted});
  monitor.load_text(R"(
limit = param(9)
x = arange(3)
for i in steps():
    x = roll(x, 1)
    record(head=x[0])
    if i == limit: break
save(x=x)
)");
  monitor.step();
  monitor.write(path);
  EXPECT_THAT(values<Index>(io::read_results(path), "x"), ElementsAre(2, 0, 1));
  EXPECT_FALSE(monitor.has_stopped());
  for (int step = 0; step < 9; ++step) monitor.step();
  monitor.write(path);
  io::Results const results = io::read_results(path);
  std::filesystem::remove(path);
  EXPECT_TRUE(monitor.has_stopped());
  EXPECT_EQ(results.status, "stopped");
  EXPECT_THAT(values<Index>(results, "head"), ElementsAre(2, 1, 0, 2));
  EXPECT_THAT(values<Index>(results, "x"), ElementsAre(2, 0, 1));
}

TEST(Monitor, WarnsOfAliasesAndOfRecordsThatAreNotFinite) {
  Monitor monitor(Space(), interpreted);
  monitor.load_text("x = y = ones(2)\nfor i in steps():\n  y += 1\n  record(r=x / (2 - i))");
  for (int step = 0; step < 4; ++step) monitor.step();
  monitor.results();
  EXPECT_THAT(monitor.warnings(), ElementsAre(HasSubstr("deck:3:3: warning: in NumPy"),
                                              HasSubstr("'r' turns to infinity at iteration 2")));
}

TEST(Monitor, KeepsToItsInstance) {
  on_last_device([](Space const& space) {
    Right const u(Kokkos::view_alloc(space, std::string("u")), 300, 300);
    Kokkos::deep_copy(space, u, 2.0);
    Monitor monitor(space, interpreted);
    monitor.bind("u", u);
    monitor.load_text("u = external('u')\nfor i in steps():\n  record(r=sum(cumsum(u * i, 1)))");
    for (int step = 0; step < 2; ++step) monitor.step();
    EXPECT_THAT(values(monitor.results(), "r"), ElementsAre(0, 300 * 300 * 301));
  });
}

TEST(Monitor, MistakesThrow) {
  Monitor monitor(Space(), interpreted);
  monitor.bind("rho", Right("rho", 3, 4));
  expect_error([&] { monitor.step(); }, "call load()");
  expect_error([&] { monitor.load_text("x = external('roh')"); }, "deck:1:5", "'roh'");
  expect_error([&] { monitor.load_text("save(x=external('rho'))"); }, "steps()");
  expect_error([&] { monitor.load("absent.tally"); }, "absent.tally");
  monitor.load_text("for i in steps():\n  record(x=external('rho')[i, 0])");
  expect_error([&] { monitor.bind("rho", Right("wide", 3, 5)); }, "(3, 4)", "(3, 5)");
  expect_error([&] { monitor.bind("rho", Kokkos::View<float**, Space>("f", 3, 4)); }, "float64",
               "float32");
  expect_error([&] { monitor.bind("rho", Left("left", 3, 4)); }, "(4, 1)", "(1, 3)");
  expect_error([&] { monitor.bind("new", Right("new", 3, 4)); }, "'new'");
  for (int step = 0; step < 4; ++step) monitor.step();
  EXPECT_THAT([&] { monitor.results(); }, ThrowsMessage<RunError>(HasSubstr("deck:2:")));
}

}  // namespace
}  // namespace tally::monitor_tests

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  tally::run::prepare_tracing();
  tally::ranks::World const world;
  tally::engine::Runtime const runtime;
  return RUN_ALL_TESTS();
}
