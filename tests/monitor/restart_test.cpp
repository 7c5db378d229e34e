// Appending to a file, times, and restarts.

#include "support.hpp"

#include <fstream>

namespace tally::monitor_tests {
namespace {

constexpr char const* stateful_deck = R"(
u, t = external("u"), external("time")
start, mass = u.copy(), sum(u)
save(first=max(u))
for k in range(2):
    mass = mass + max(u)
    record(warming=mass)
due = 1.0
for i in steps():
    record(gain=sum(u) - mass, moved=max(u - start), odd=i % 2 == 1, noise=uniform(2))
    if i % 3 == 0:
        record(rows=sum(u, axis=1))
    if t >= due:
        record(time=t + 1)
        due = due + 1
    if max(u) < 0:
        record(never=u)
    top = u[0, 0]
    while top > 4:
        top = top / 3
        record(third=top)
        if top > 5:
            record(large=top)
    usual, last = running_mean(u), std(u)
    if i == 17: break
    record(late=i)
save(usual=usual, last=last, since=sum(u - start), end=t)
)";

constexpr char const* stateless_deck = R"(
u = external("u")
for i in steps():
    record(total=sum(u))
    if i % 3 == 1:
        record(index=i)
    if u[0, 0] > 10:
        record(high=max(u))
    low = min(u)
save(low=low)
)";

/// Its grid and its time follow from the step.
struct Simulation {
  Simulation(Monitor made, std::pair<int, int> rows, char const* deck, Index step = 0)
      : monitor(std::move(made)), first(rows.first), u("u", rows.second - rows.first, 4) {
    set(step);
    monitor.bind("u", u);
    monitor.load_text(deck);
  }

  void set(Index step) const {
    Space().fence();
    fill(u, static_cast<double>(10 * first + step * step % 23));
  }

  void run_to(Index end) {
    while (monitor.steps() < end) {
      set(monitor.steps() + 1);
      monitor.step(0.3 * static_cast<double>(monitor.steps() + 1));
    }
  }

  Monitor monitor;
  int first;
  Right u;
};

Monitor::Options const exact{.engine = Monitor::Engine::interpreted, .reproducible = true};

io::Results uninterrupted(char const* deck, Index steps) {
  Simulation alone(Monitor(Space(), exact), {0, 5}, deck);
  alone.run_to(steps);
  return alone.monitor.results();
}

TEST_F(AnyRanks, RowsAreInTheFileOnceTheyAreFlushed) {
  {
    Simulation simulation(make_monitor(exact), share_of(5), stateless_deck);
    simulation.run_to(1);
    simulation.monitor.append_to(path, 3);
    simulation.run_to(8);
    io::Results const flushed = io::read_results(path);
    EXPECT_EQ(flushed.steps, 6);
    EXPECT_THAT(values<Index>(flushed, "index"), ElementsAre(1, 4));
    EXPECT_THAT(times(flushed, "index"), ElementsAre(0.3 * 2, 0.3 * 5));
    EXPECT_THAT(values(flushed, "high"), ElementsAre(59, 56));
    io::Results const all_rows = simulation.monitor.results();
    if (rank == 0) expect_same(all_rows, uninterrupted(stateless_deck, 8));
  }
  EXPECT_EQ(io::read_results(path).steps, 8);
  meet();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(AnyRanks, AnotherEngineTakesUpTheState) {
  char const* const deck = R"(
u = external("u")
rolled = zeros(u.shape)
for i in steps():
    rolled = rolled + roll(u, 1, 1)
    spread = running_std(u)
save(spread=spread, rolled=rolled)
)";
  {
    Simulation earlier(make_monitor(exact), share_of(5), deck);
    earlier.monitor.append_to(path, 1);
    earlier.run_to(3);
    earlier.monitor.checkpoint();
  }
  Simulation later(make_monitor({.engine = Monitor::Engine::compiled, .reproducible = true}),
                   share_of(5), deck, 3);
  later.monitor.append_to(path, 1);
  later.monitor.restart(3);
  later.run_to(4);
  io::Results const results = later.monitor.results();
  if (rank == 0) expect_same(results, uninterrupted(deck, 4));
}

TEST_F(AnyRanks, ARestartGivesTheUninterruptedResults) {
  if (rank == 0) {
    Simulation earlier(Monitor(Space(), exact), {0, 5}, stateful_deck);
    earlier.monitor.append_to(path, 4);
    for (Index const step : {0, 7, 10, 13}) earlier.run_to(step), earlier.monitor.checkpoint();
    earlier.run_to(15);
    earlier.monitor.write(path);
  }
  meet();
  // Before the break, at it, and after it.
  for (auto const& [from, to] : {std::pair<Index, Index>(7, 12), {12, 18}, {18, 20}, {20, 21}}) {
    Simulation later(make_monitor(exact), share_of(5), stateful_deck, from);
    later.monitor.append_to(path, 5);
    later.monitor.restart(from);
    EXPECT_EQ(io::read_results(path).steps, from);
    EXPECT_EQ(later.monitor.has_stopped(), from > 17);
    EXPECT_EQ(later.monitor.latest("late"), std::min<Index>(from - 1, 16));
    io::Results const before = later.monitor.results();
    if (rank == 0) expect_same(before, uninterrupted(stateful_deck, from));
    later.run_to(to);
    later.monitor.checkpoint(2);
    io::Results const after = later.monitor.results();
    if (rank == 0) expect_same(after, uninterrupted(stateful_deck, to));
    EXPECT_THAT(later.monitor.warnings(), IsEmpty());
  }
  Simulation last(make_monitor(exact), share_of(5), stateful_deck);
  last.monitor.append_to(path);
  expect_error([&] { last.monitor.restart(10); }, "only for the steps 20, 21");
}

TEST_F(AnyRanks, ARestartMayChangeTheEngine) {
  constexpr char const* deck =
      "u = external('u')\nstart = 2 * u\nfor i in steps():\n  record(r=running_sum(sum(start - "
      "u)))";
  for (auto const engine : {Monitor::Engine::interpreted, Monitor::Engine::compiled}) {
    Index const from = engine == Monitor::Engine::compiled ? 3 : 0;
    Simulation simulation(make_monitor({{}, engine, true}), share_of(5), deck, from);
    simulation.monitor.append_to(path);
    simulation.monitor.restart(from);
    simulation.run_to(from + 3);
    simulation.monitor.checkpoint();
  }
  expect_same(io::read_results(path), uninterrupted(deck, 6));
}

TEST_F(AnyRanks, ADeckWithNoStateGoesBackToAnyFlushedStep) {
  Simulation simulation(make_monitor(exact), share_of(5), stateless_deck);
  simulation.monitor.append_to(path, 4);
  simulation.monitor.flush();
  simulation.run_to(10);
  expect_error([&] { simulation.monitor.restart(9); }, "only 8 steps");
  simulation.monitor.restart(5);
  EXPECT_EQ(simulation.monitor.latest("high"), 59);
  expect_error([&] { simulation.monitor.step(); }, "had a time");
  EXPECT_EQ(simulation.monitor.results().results.size(), rank == 0 ? 3 : 0);
  simulation.run_to(14);
  simulation.monitor.write(path);
  expect_same(io::read_results(path), uninterrupted(stateless_deck, 14));
  simulation.run_to(16);
  EXPECT_EQ(values(io::read_results(path), "total").size(), 16);
}

TEST_F(AnyRanks, NoOtherFileIsLost) {
  for (Index const steps : {3, 2}) {
    Simulation simulation(make_monitor(), share_of(5), stateful_deck);
    simulation.monitor.append_to(path);
    simulation.run_to(steps);
    simulation.monitor.checkpoint();
    EXPECT_EQ(simulation.monitor.warnings().size(), rank == 0 && steps == 2 ? 1 : 0);
  }
  EXPECT_EQ(io::read_results(folder / "history.earlier.h5").steps, 3);
  EXPECT_TRUE(fs::exists(folder / "history.earlier.h5.states/step_3.h5"));
  {
    Simulation other(make_monitor(), share_of(5), stateless_deck);
    if (rank == 0) std::ofstream(folder / "notes.h5") << "notes";
    expect_error([&] { other.monitor.append_to(folder / "notes.h5"); }, "not a tally output");
    expect_error([&] { other.monitor.restart(1); }, "append_to()");
    other.monitor.append_to(path);
    expect_error([&] { other.monitor.restart(2); }, "step 2", "the deck has changed");
  }
  EXPECT_EQ(io::read_results(path).steps, 2);
}

TEST_F(AnyRanks, RowsOutliveAFlushThatFails) {
  Simulation simulation(make_monitor(exact), share_of(5), stateless_deck);
  if (rank == 0) fs::create_directory(folder / "here");
  simulation.monitor.append_to(folder / "here/history.h5", 0);
  simulation.run_to(3);
  simulation.monitor.flush();
  simulation.run_to(5);
  if (rank == 0) fs::rename(folder / "here", folder / "there");
  expect_error<RunError>([&] { simulation.monitor.flush(); }, "cannot write");
  if (rank == 0) fs::rename(folder / "there", folder / "here");
  simulation.run_to(7);
  simulation.monitor.write(folder / "here/history.h5");
  expect_same(io::read_results(folder / "here/history.h5"), uninterrupted(stateless_deck, 7));
}

TEST_F(AnyRanks, TheLatestRowIsOnEveryRank) {
  Simulation simulation(make_monitor(), share_of(5), stateful_deck);
  Monitor& monitor = simulation.monitor;
  EXPECT_FALSE(monitor.latest_row("rows"));
  simulation.run_to(3);
  EXPECT_THAT(values(*monitor.latest_row("rows")), ElementsAre(10, 50, 90, 130, 170));
  EXPECT_EQ(monitor.latest("moved"), 9);
  monitor.results();
  EXPECT_EQ(monitor.latest("odd"), 0);
  simulation.run_to(4);
  EXPECT_EQ(monitor.latest("odd"), 1);
  expect_error([&] { monitor.latest("rows"); }, "(5,)");
  expect_error([&] { monitor.latest("never"); }, "no row");
  expect_error([&] { monitor.latest("usual"); }, "no record 'usual'", "'gain'");
}

TEST(Time, IsKnownOnlyFromAStepThatHasOne) {
  Monitor monitor(Space(), interpreted);
  expect_error(
      [&] { monitor.load_text("t = external('time') + 1\nfor i in steps():\n  record(t=t)"); },
      "deck:1:", "before the first step");
  monitor.load_text("for i in steps():\n  record(t=external('time'))");
  expect_error([&] { monitor.step(); }, "step(time)");
}

}  // namespace
}  // namespace tally::monitor_tests
