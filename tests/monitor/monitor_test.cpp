#include "../run/trace.hpp"

#include <tally/engine/device.hpp>
#include <tally/monitor.hpp>
#include <tally/ranks/world.hpp>

#include <gmock/gmock.h>

#include <unistd.h>

namespace tally {
namespace {

using Space = Monitor::Space;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Right = Kokkos::View<double**, Kokkos::LayoutRight, Space>;
using Left = Kokkos::View<double**, Kokkos::LayoutLeft, Space>;

/// Sets element (i, j) to `10 * i + j + offset`.
template <class View>
View fill(View view, double offset = 0) {
  auto const host = Kokkos::create_mirror_view(view);
  for (std::size_t i = 0; i < view.extent(0); ++i) {
    for (std::size_t j = 0; j < view.extent(1); ++j)
      host(i, j) = static_cast<double>(10 * i + j) + offset;
  }
  Kokkos::deep_copy(view, host);
  return view;
}

template <class View>
auto interior(View const& view) {
  auto const inside = [&](int axis) { return std::pair<int, int>(1, view.extent_int(axis) - 1); };
  return Kokkos::subview(view, inside(0), inside(1));
}

template <class T = double>
std::vector<T> values(io::Results const& results, std::string const& name) {
  for (io::Result const& result : results.results) {
    auto const elements = result.array.elements<T>();
    if (result.name == name) return {elements.begin(), elements.end()};
  }
  throw std::out_of_range("no result is called " + name);
}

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

Monitor::Options const interpreted{.engine = Monitor::Engine::interpreted};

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
  auto const expect = [](std::function<void()> const& call, char const* a, char const* b = "") {
    EXPECT_THAT(call, ThrowsMessage<InputError>(AllOf(HasSubstr(a), HasSubstr(b))));
  };
  expect([&] { monitor.step(); }, "call load()");
  expect([&] { monitor.load_text("x = external('roh')"); }, "deck:1:5", "'roh'");
  expect([&] { monitor.load_text("save(x=external('rho'))"); }, "steps()");
  expect([&] { monitor.load("absent.tally"); }, "absent.tally");
  monitor.load_text("for i in steps():\n  record(x=external('rho')[i, 0])");
  expect([&] { monitor.bind("rho", Right("wide", 3, 5)); }, "(3, 4)", "(3, 5)");
  expect([&] { monitor.bind("rho", Kokkos::View<float**, Space>("f", 3, 4)); }, "float64",
         "float32");
  expect([&] { monitor.bind("rho", Left("left", 3, 4)); }, "(4, 1)", "(1, 3)");
  expect([&] { monitor.bind("new", Right("new", 3, 4)); }, "'new'");
  for (int step = 0; step < 4; ++step) monitor.step();
  EXPECT_THAT([&] { monitor.results(); }, ThrowsMessage<RunError>(HasSubstr("deck:2:")));
}

#ifdef TALLY_HAS_MPI
/// This rank of three, if they run the tests.
class Ranks : public testing::Test {
 protected:
  void SetUp() override {
    if (ranks::launched_rank() < 0) GTEST_SKIP() << "this needs mpirun";
  }
  int const rank = ranks::launched_rank();
};

TEST_F(Ranks, UnequalViewsAreTheRowsOfOneArray) {
  int const rows[] = {3, 0, 2}, first[] = {0, 3, 3};
  Monitor monitor(Space(), MPI_COMM_WORLD, interpreted);
  monitor.bind("u", interior(fill(Left("u", rows[rank] + 2, 4), 10 * first[rank] - 11)));
  monitor.load_text(R"(
u = external("u")
for i in steps():
    record(rows=sum(u, axis=1), columns=mean(u, axis=0), place=argmax(u), spread=var(u[:, 0]))
    record(moment=sum(u * arange(len(u))[:, None]), above=sum(u > mean(u) + 10 * i))
save(u=u)
)");
  monitor.step();
  monitor.results();
  monitor.step();
  io::Results const results = monitor.results();
  if (rank > 0) {
    EXPECT_THAT(results.results, IsEmpty());
    return;
  }
  EXPECT_THAT(values(results, "u"), ElementsAre(0, 1, 10, 11, 20, 21, 30, 31, 40, 41));
  EXPECT_THAT(values(results, "rows"), ElementsAre(1, 21, 41, 61, 81, 1, 21, 41, 61, 81));
  EXPECT_THAT(values(results, "columns"), ElementsAre(20, 21, 20, 21));
  EXPECT_THAT(values<Index>(results, "place"), ElementsAre(9, 9));
  EXPECT_THAT(values(results, "spread"), ElementsAre(200, 200));
  EXPECT_THAT(values(results, "moment"), ElementsAre(610, 610));
  EXPECT_THAT(values<Index>(results, "above"), ElementsAre(5, 3));
}

TEST_F(Ranks, AProbeReadsAStridedView) {
  Monitor monitor(Space(), MPI_COMM_WORLD, interpreted);
  monitor.bind("u", interior(fill(Left("u", 42 + rank, 102), 1000 * rank)));
  monitor.load_text("u = external('u')\nfor i in steps():\n  record(probes=u[39:82:21, 5])");
  monitor.step();
  io::Results const results = monitor.results();
  if (rank > 0) return;
  EXPECT_THAT(values(results, "probes"), ElementsAre(406, 1216, 2016));
}

TEST_F(Ranks, AllThrowIfTheirViewsDisagree) {
  Monitor monitor(Space(), MPI_COMM_WORLD, interpreted);
  monitor.bind("u", Right("u", 2, rank == 2 ? 5 : 4));
  EXPECT_THAT([&] { monitor.load_text("for i in steps():\n  record(x=i)"); },
              ThrowsMessage<InputError>(AllOf(HasSubstr("[4]"), HasSubstr("[5]"))));
}
#endif

}  // namespace
}  // namespace tally

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  tally::run::prepare_tracing();
  tally::ranks::World const world;
  tally::engine::Runtime const runtime;
  return RUN_ALL_TESTS();
}
