// What each phase of the planner leaves, and that the verifier sees what it is there to see.

#include <tally/plan/plan.hpp>

#include <gmock/gmock.h>

namespace tally::plan {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char const* nest = R"(
x = uniform(1000)
for i in range(50):
    y = exp(x)
    while sum(y) > 1:
        y = roll(y, 1) / 2
        record(top=max(y))
    x = x + y
save(x=x)
)";

Plan after(std::string_view phase, std::string const& deck) {
  return make_plan(graph::lower(deck, "deck.tally"),
                   {gpu_machine, false, {Optimisation::fuse_stencils}}, phase);
}

TEST(Phases, EveryOptimisationIsOneOrPartOfOne) {
  std::vector<std::string> names = phase_names();
  names.insert(names.end(), {"sample-weights", "overlap-halos", "fuse-stencils", "hold-rows"});
  EXPECT_THAT(names, testing::IsSupersetOf(optimisation_names));
}

TEST(Phases, LoweringGivesRegions) {
  EXPECT_EQ(dump(after("lower", R"(
n = 1
for i in range(3):
    while n < i:
        n = int64(n) * 2
save(n=n)
)")),
            R"(%0 = 1 : int64
%1 = 2 : int64
loop of line 3, count 3
  %2 = counter : int64
  %3 = carried : int64
  %4 = less %3 %2 : bool
  loop of line 4 if %4
    %5 = carried : int64
    %6 = multiply %5 %1 : int64
    %7 = less %6 %2 : bool
    carry n in %5: first %3, next %6
    go on if %7
  %8 = final %6 : int64
  %9 = where %4 %8 %3 : int64
  carry n in %3: first %0, next %9
%10 = final %9 : int64
save n = %10
)");
}

TEST(Phases, AMeanIsCarriedAcrossTheEdge) {
  std::string const deck = "x = uniform(99)\nfor i in range(9):\n    x = x - mean(x)\nsave(x=x)";
  EXPECT_THAT(dump(after("legalise", deck)), Not(HasSubstr("carry reduction")));
  EXPECT_THAT(dump(after("share-across-edge", deck)), HasSubstr("carry reduction"));
}

TEST(Phases, StepsSayWhatTheyReadAndWrite) {
  EXPECT_EQ(dump(after("reuse-buffers", nest)),
            R"(b0: tally::state::x::line_3, 1 x 1000 float64, in memory 2
b1: tally::state::iterations::line_3, 1 x 1 int64, in memory 3
b2: tally::history::top::line_7, 1048576 x 1 float64, in memory 0
b3: tally::count::top::line_7, 1 x 1 int64, in memory 1
b4: tally::state::y::line_5, 2 x 1000 float64, in memory 4
b5: tally::kept::line_5, 1 x 1 int64, in memory 7
b6: tally::kept::line_4, 1 x 1000 float64, in memory 5
b7: tally::kept::line_5, 1 x 1 bool, in memory 6
Once:
  pass 1, sweep of (1000,): 1 store
    line 2; moves 8.01 kB; reads nothing; writes b0 b1
Loop at line 3, 50 iterations, 2 passes and 1 loop each; reads b0 b1 b4 b5 b6 b7; writes b0 b1 b2 b3 b4 b5 b6 b7:
  pass 2, sweep of (1000,): 1 load, 2 stores, 1 reduction
    lines 4-5; moves 24.0 kB; reads b0; writes b4 b6 b7
  Loop at line 5, until it stops, 1 pass each; reads b1 b2 b4; writes b2 b3 b4 b5:
    pass 3, sweep of (1000,): 2 loads, 1 store, 2 reductions
      lines 5-7; moves 16.0 kB; reads b1 b4; writes b2 b3 b4 b5
  pass 4, sweep of (1000,): 3 loads, 1 store
    lines 5, 8; moves 32.0 kB; reads b0 b1 b4 b5 b6 b7; writes b0 b1
Device memory: 8.42 MB in 8 buffers
Optimisations: hoist, fuse-passes, update-in-place
)");
}

TEST(Phases, AShortInnerLoopIsOneLaunch) {
  Plan const plan = after(
      "",
      "x = uniform(99)\nfor i in range(99):\n for k in range(5): x = sin(x)\n record(m=mean(x))");
  auto const loops = all<Loop>(plan.steps);
  EXPECT_EQ(plan.cost_of(*loops.at(1), 5).launches, 1);
  EXPECT_TRUE(loops[0]->may_replay);
}

std::string fault_after(std::function<void(Plan&)> const& damage) {
  Plan plan = after("", nest);
  verify(plan);
  damage(plan);
  try {
    verify(plan);
  } catch (std::logic_error const& error) {
    return error.what();
  }
  return "";
}

Buffer& state_of(Plan& plan, int loop) {
  return plan.buffers[all<Loop>(plan.steps).at(loop)->states.at(0)];
}

TEST(Verifier, FindsEachKindOfFault) {
  EXPECT_THAT(fault_after([](Plan& plan) {
                plan.program.loops[0].carries[0].next = plan.program.loops[1].carries[0].next;
              }),
              HasSubstr("which is in block 2"));
  EXPECT_THAT(fault_after([](Plan& plan) {
                plan.program.loops[0].carries[0].next = plan.program.loops[0].counter;
              }),
              HasSubstr("'x' changes its form"));
  EXPECT_THAT(fault_after([](Plan& plan) { plan.passes[0].effects.writes.clear(); }),
              HasSubstr("before it is written"));
  EXPECT_THAT(fault_after([](Plan& plan) { state_of(plan, 0).life.last = 1; }),
              HasSubstr("is not alive"));
  EXPECT_THAT(
      fault_after([](Plan& plan) { state_of(plan, 0).allocation = state_of(plan, 1).allocation; }),
      HasSubstr("shares its memory"));
}

}  // namespace
}  // namespace tally::plan
