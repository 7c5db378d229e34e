#include "support.hpp"

#include <fstream>

#ifdef TALLY_HAS_MPI
namespace tally::monitor_tests {
namespace {

/// For three ranks.
class Ranks : public AnyRanks {
 protected:
  void SetUp() override {
    AnyRanks::SetUp();
    if (all.size() != 3) GTEST_SKIP() << "this needs mpirun";
  }

  Monitor make_loaded() const {
    Monitor monitor = make_monitor();
    monitor.bind("u", fill(Right("u", 2, 2)));
    monitor.load_text("for i in steps():\n  record(total=sum(external('u')))");
    return monitor;
  }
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

/// The cells of a grid whose element (i, j) is `10 * i + j`, among ghosts that are NaN.
Left box_of_grid(int i, int j, int rows, int columns) {
  Left view("box", rows + 2, columns + 3);
  Kokkos::deep_copy(view, std::nan(""));
  Kokkos::deep_copy(Kokkos::subview(view, std::pair(1, rows + 1), std::pair(2, columns + 2)),
                    fill(Left("cells", rows, columns), 10 * i + j));
  return view;
}

TEST_F(Ranks, BoxesInAnyOrderAreOneGrid) {
  auto const [i, j, rows, columns] =
      std::array<std::array<int, 4>, 3>{{{1, 2, 3, 3}, {0, 0, 4, 2}, {0, 2, 1, 3}}}[rank];
  Monitor monitor = make_monitor();
  monitor.bind("u", box_of_grid(i, j, rows, columns), Box{{i, j}, {1, {2, 1}}});
  monitor.load_text(R"(
u = external("u")
for i in steps():
    record(rows=sum(u, axis=1), place=argmax(u), across=max(abs(u[:, 1:] - u[:, :-1])))
    record(bend=sum(abs(u[2:] - 2 * u[1:-1] + u[:-2])), corner=u[0, 0])
save(u=u)
)");
  monitor.step();
  monitor.bind("u", box_of_grid(i + 10, j, rows, columns));
  monitor.step();
  EXPECT_EQ(monitor.latest("corner"), 100);
  EXPECT_THAT(monitor.warnings(), IsEmpty());
  io::Results const results = monitor.results();
  if (rank > 0) return;
  EXPECT_THAT(values(results, "rows"), ElementsAre(10, 60, 110, 160, 510, 560, 610, 660));
  EXPECT_THAT(values<Index>(results, "place"), ElementsAre(19, 19));
  EXPECT_THAT(values(results, "across"), ElementsAre(1, 1));
  EXPECT_THAT(values(results, "bend"), ElementsAre(0, 0));
  EXPECT_EQ(find(results, "u").array.shape, (Shape{4, 5}));
  EXPECT_EQ(values(results, "u")[13], 123);
}

TEST_F(Ranks, BoxesMustTileTheGrid) {
  auto const load = [&](std::array<Index, 3> const& is, std::array<Index, 3> const& js) {
    Monitor monitor = make_monitor();
    monitor.bind("u", Right("u", 2, 3), Box{{is[rank], js[rank]}});
    monitor.load_text("for i in steps():\n  record(x=i)");
  };
  expect_error([&] { load({0, 2, 3}, {0, 0, 0}); }, "'u'", "ranks 1 and 2 both have [3:4, 0:3]");
  expect_error([&] { load({0, 2, 0}, {0, 0, 3}); }, "no rank has [2:4, 3:6] of (4, 6)");
}

TEST_F(Ranks, TrimmingJoinedRowsIsWarnedOf) {
  for (bool const has_widths : {false, true}) {
    Right const u("u", 6, 4);
    Kokkos::deep_copy(u, 1);
    Monitor monitor = make_monitor();
    monitor.bind("u", u, has_widths ? Box{.ghosts = {1, 0}} : Box{});
    monitor.load_text(
        "u = external('u')\nfor i in steps():\n  record(all=sum(u), probe=u[3:5])\n"
        "  record(inner=sum(sum(u * u, axis=1)[1:-1]))");
    monitor.step();
    EXPECT_EQ(monitor.latest("all"), has_widths ? 48 : 72);
    EXPECT_EQ(monitor.latest("inner"), has_widths ? 40 : 64);
    if (has_widths)
      EXPECT_THAT(monitor.warnings(), IsEmpty());
    else
      EXPECT_THAT(monitor.warnings(),
                  ElementsAre(AllOf(HasSubstr("deck:4:3: warning"), HasSubstr("ghost widths"))));
  }
}

TEST_F(Ranks, AFailedBindIsThrownOnAllByAnyCall) {
  Monitor monitor = make_loaded();
  monitor.append_to(path);
  std::function<void()> const calls[] = {
      [&] { monitor.step(); },          [&] { monitor.flush(); },
      [&] { monitor.checkpoint(); },    [&] { monitor.restart(0); },
      [&] { monitor.latest("total"); }, [&] { monitor.has_stopped(); },
      [&] { monitor.results(); },       [&] { monitor.write(path); },
      [&] { monitor.append_to(path); }, [&] { monitor.load_text(""); }};
  for (auto const& call : calls) {
    if (rank == 1) monitor.bind("u", Right("wide", 2, 3));
    expect_error(call, "cannot bind 'u'", "(on rank 1)");
  }
  monitor.step();
  EXPECT_EQ(monitor.latest("total"), 66);
}

TEST_F(Ranks, TheirCallsMustAgree) {
  Monitor monitor = make_loaded();
  expect_error([&] { monitor.step(rank == 2 ? 0.25 : 0.5); }, "step(0.5)", "step(0.25)");
  expect_error([&] { rank == 0 ? void(monitor.results()) : monitor.step(); }, "results()",
               "step()");
  expect_error([&] { monitor.append_to(folder / std::to_string(rank)); }, "/0\", 100)",
               "/1\", 100)");
  expect_error([&] { monitor.step(rank == 1 ? HUGE_VAL : 1); }, "finite", "(on rank 1)");
  EXPECT_EQ(monitor.steps(), 0);
}

TEST_F(Ranks, TheirDecksAndOptionsMustAgree) {
  std::string const deck = "n = param(1)\nfor i in steps():\n  record(x=n)";
  expect_error([&] { make_monitor().load_text(deck + (rank == 2 ? "  " : "")); }, "decks",
               "line 3");
  expect_error(
      [&] {
        make_monitor({{{"n", rank == 1 ? "2" : "3"}}}).load_text(deck);
      },
      "n=3", "n=2");
  expect_error([&] { make_monitor({.reproducible = rank == 2}).load_text(deck); }, "options",
               "reproducible");
  if (rank == 0) std::ofstream(folder / "0.tally") << deck;
  expect_error([&] { make_monitor().load(folder / (std::to_string(rank) + ".tally")); }, "1.tally",
               "(on rank 1)");
}

TEST_F(Ranks, TheirScalarsMustAgree) {
  Kokkos::View<double> const dt("dt");
  Monitor monitor = make_monitor();
  monitor.bind("dt", dt);
  monitor.load_text("for i in steps():\n  record(x=2 * external('dt'))");
  Kokkos::deep_copy(dt, 3);
  monitor.step();
  EXPECT_EQ(monitor.latest("x"), 6);
  Kokkos::deep_copy(dt, rank == 1 ? 4 : 3);
  expect_error<RunError>([&] { monitor.step(), monitor.results(); }, "'dt'");
}

TEST_F(Ranks, AFileThatCannotBeWrittenIsAnErrorOnAll) {
  Monitor monitor = make_loaded();
  expect_error([&] { monitor.write(folder / "absent/out.h5"); }, "does not exist");
  expect_error([&] { monitor.append_to(folder); }, "directory");
}

TEST_F(Ranks, NoneWaitsForOneThatHasThrown) {
  auto const simulate = [&] {
    Monitor monitor = make_loaded();
    monitor.append_to(path, 2);
    for (int step = 0; step < 9; ++step) {
      if (rank == 1 && step == 3) throw RunError("rank 1 has a fault of its own");
      monitor.step();
    }
  };
  expect_error<RunError>(simulate, "rank 1 has", rank == 1 ? "its own" : "destroyed its Monitor");
  meet();
  EXPECT_THAT(values(io::read_results(path), "total"), ElementsAre(66, 66));
}

}  // namespace
}  // namespace tally::monitor_tests
#endif
