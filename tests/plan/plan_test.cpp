#include <tally/plan/plan.hpp>

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace tally::plan {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

Plan plan_of(std::string const& deck, std::set<Optimisation> const& disabled = {}) {
  return make_plan(graph::lower(deck, "deck.tally"), {gpu_machine, false, disabled});
}

Plan plan_of_input(std::string const& name, graph::Overrides const& overrides = {}) {
  return make_plan(graph::lower_file(TALLY_INPUTS "/" + name + ".tally", overrides), {gpu_machine});
}

Loop const& loop_of(Plan const& plan) { return *all<Loop>(plan.steps).at(0); }

Sweep const& first_sweep(Plan const& plan, Block const& block) {
  return std::get<Sweep>(plan.passes[block.passes.at(0)].work);
}

TEST(Plan, TwentySumsReadTheirVectorOnce) {
  Plan const plan = plan_of_input("twenty");
  ASSERT_THAT(loop_of(plan).last_block().passes, SizeIs(1));
  EXPECT_THAT(first_sweep(plan, loop_of(plan).last_block()).totals, SizeIs(20));
  EXPECT_NEAR(plan.passes[loop_of(plan).last_block().passes[0]].bytes, 4e6, 200);
}

TEST(Plan, ListsALoopsResultsAsTheMachineThatBeganTheRunDoes) {
  // Only a CPU's scratch has room for this table, so only a GPU's plan rewrites it.
  graph::Program const program = graph::lower(R"(
counts, k = arange(20000), arange(20000)
for i in range(3):
    counts = counts + bincount(k % 20000, minlength=20000)
    k = k * 3 + 1
save(counts=counts, k=k)
)",
                                              "deck.tally");
  auto const order = [&](Options const& options) {
    Plan const plan = make_plan(program, options);
    std::vector<graph::NodeId> births;
    for (graph::FinalValue const& final : plan.program.loops[0].finals)
      births.push_back(plan.program.graph[final.value].birth);
    return births;
  };
  ASSERT_NE(order({cpu_machine}), order({gpu_machine}));
  for (bool const interpreted : {false, true}) {
    EXPECT_EQ(order({.machine = cpu_machine, .interpreted = interpreted, .lists_as_gpu = true}),
              order({gpu_machine}));
    EXPECT_EQ(order({.machine = gpu_machine, .interpreted = interpreted, .lists_as_gpu = false}),
              order({cpu_machine}));
  }
}

TEST(Plan, IndependentElementsFuseIterationsInPlace) {
  Plan const plan = plan_of_input("logistic");
  EXPECT_EQ(loop_of(plan).fused.iterations, 32);
  EXPECT_THAT(loop_of(plan).fused.passes, SizeIs(1));
  EXPECT_EQ(plan.device_bytes(), 1048576 * 4 + 1024 * 8);
}

TEST(Plan, FeedbackIsOnePassAndRecomputesInsteadOfStoring) {
  Plan const plan = plan_of_input("feedback", {{"n", "16777216"}});
  Loop const& loop = loop_of(plan);
  EXPECT_THAT(loop.last_block().passes, SizeIs(1));
  double bytes = 0;
  for (int const pass : loop.fused.passes) bytes += plan.passes[pass].bytes;
  EXPECT_NEAR(bytes / loop.fused.iterations, 1.2 * 16777216 * 4, 100);
}

TEST(Plan, APassThatOnlyReadsKeepsAPartOfALargeArrayInTheCache) {
  auto const cached = [](std::string const& size) {
    Plan const plan = plan_of_input("sum", {{"rows", "1"}, {"columns", size}});
    Sweep const& sweep = first_sweep(plan, loop_of(plan).last_block());
    auto const load = std::ranges::find(sweep.elements, true, &Instruction::streams);
    return load == sweep.elements.end() ? 0 : 4 * sweep.accesses[load->slot].cached;
  };
  EXPECT_NEAR(cached("100000000"), gpu_machine.cache_bytes, 1000);
  EXPECT_EQ(cached("1000000"), 4000000);
  // One stores its array, and arithmetic bounds the other.
  for (char const* deck : {"logistic", "twenty"})
    EXPECT_FALSE(
        plan_of_input(deck, {{"n", "100000000"}}).applied.contains(Optimisation::keep_in_cache));
}

TEST(Plan, ALargeTableReadsItsWeightsAgainOnlyIfSomeAreOffItsScale) {
  Plan const plan =
      plan_of_input("bins", {{"n", "10000000"}, {"bins", "1000000"}, {"wide", "True"}});
  std::vector<bool> guarded;
  for (int const pass : loop_of(plan).last_block().passes) {
    Sweep const& sweep = std::get<Sweep>(plan.passes[pass].work);
    if (!sweep.tables.empty()) guarded.push_back(sweep.guard != none);
  }
  EXPECT_THAT(guarded, ElementsAre(false, true));
  for (Buffer const& buffer : plan.buffers)
    EXPECT_TRUE(buffer.role != Role::temporary || buffer.size <= 2000000) << buffer.label();
}

TEST(Plan, FeedbackThatFitsTheRegistersResides) {
  EXPECT_TRUE(loop_of(plan_of_input("feedback")).is_resident);
  EXPECT_FALSE(loop_of(plan_of_input("logistic")).is_resident);
}

TEST(Plan, TwoRowMeansAndTheirSumAreOnePassThatStoresNoMatrix) {
  Plan const plan = plan_of_input("row_means");
  EXPECT_THAT(plan.passes, SizeIs(1));
  EXPECT_EQ(plan.device_bytes(), 1024 * 8);
}

TEST(Plan, AStencilAndItsReductionsAreOnePassBetweenTwoBuffers) {
  Plan const plan = plan_of_input("heat");
  Loop const& loop = loop_of(plan);
  ASSERT_THAT(loop.last_block().passes, SizeIs(2));
  EXPECT_THAT(first_sweep(plan, loop.last_block()).totals, SizeIs(2));
  EXPECT_NE(std::get<Sweep>(plan.passes[loop.last_block().passes[1]].work).guard, none);
  EXPECT_EQ(plan.buffers[loop.states.at(0)].rows, 2);
  EXPECT_THAT(loop.fused.passes, SizeIs(1));
  EXPECT_TRUE(loop.fused.may_turn_back);
}

TEST(Plan, HoistsWhatTheLoopDoesNotChange) {
  std::string const deck =
      "x = uniform(1000)\nfor i in range(9):\n    record(a=sum(x * i) / max(exp(x)))\n";
  Plan const hoisted = plan_of(deck);
  EXPECT_THAT(first_sweep(hoisted, loop_of(hoisted).last_block()).totals, SizeIs(1));
  Plan const repeated = plan_of(deck, {Optimisation::hoist});
  EXPECT_THAT(first_sweep(repeated, loop_of(repeated).last_block()).totals, SizeIs(2));
}

TEST(Plan, DropsWhatNothingUses) {
  EXPECT_EQ(plan_of("x = uniform(10**9)\nfor i in range(4):\n    x = x * 2\n    record(j=i)\n")
                .device_bytes(),
            32);
}

TEST(Plan, SlicesAndTransposesAreStrides) {
  Plan const plan = plan_of(
      "x = uniform((60, 70))\nfor i in range(9):\n    record(a=sum(x.T[2:, ::2] + i, axis=0))\n");
  Sweep const& sweep = first_sweep(plan, loop_of(plan).last_block());
  EXPECT_THAT(sweep.extents, ElementsAre(30, 68));
  EXPECT_FALSE(sweep.across);
  EXPECT_THAT(sweep.accesses[0].strides, ElementsAre(140, 1));
}

TEST(Plan, ReusesBuffersWhoseLivesDoNotOverlap) {
  std::string deck = "x = uniform(1000)\n";
  for (int k = 0; k < 20; ++k) deck += "x = exp(x - mean(x))\n";
  deck += "save(x=sum(x))\n";
  EXPECT_LT(plan_of(deck).device_bytes(), 3 * 8000);
  EXPECT_GT(plan_of(deck, {Optimisation::reuse_buffers}).device_bytes(), 19 * 8000);
}

TEST(Plan, ManyRecordsTakeAsManyPassesAsTheRegistersNeed) {
  std::string deck = "x = uniform(1000)\nfor i in range(9):\n";
  for (int k = 0; k < 200; ++k)
    deck += fmt::format("    record(r{0}=sum(abs(x - i * {0}.5)))\n", k);
  EXPECT_THAT(loop_of(plan_of(deck)).last_block().passes, SizeIs(9));
}

TEST(Plan, TheHistoryOfALongLoopIsARing) {
  Plan const plan = plan_of(
      "x = 1.0\nfor i in range(10**9):\n    x = x / 2\n    record(x=x)\n    if x < 0.1:\n        "
      "break\n");
  EXPECT_LT(plan.device_bytes(), 64 << 20);
}

// A GPU may have queued calls past the break, and those run all the same.
TEST(Plan, ACallInALoopWritesNothingThatOutlivesIt) {
  Plan const plan = plan_of(R"(
a = uniform((90, 90))
x = ones((90, 90))
for i in range(99):
    y = a @ x
    x = y / max(y)
    if x[0, 0] < 0.3: break
save(y=y)
)");
  std::vector<Role> roles;
  for (int const pass : loop_of(plan).last_block().passes) {
    if (auto const* call = std::get_if<Call>(&plan.passes[pass].work))
      roles.push_back(plan.buffers[call->result.buffer].role);
  }
  EXPECT_THAT(roles, ElementsAre(Role::temporary));
}

TEST(Plan, EveryRankHasTheSamePassesOverItsShareOfTheMemory) {
  graph::Program const program =
      graph::lower_file(TALLY_INPUTS "/feedback.tally", {{"n", "1000001"}});
  Plan const first = make_plan(program, {.machine = gpu_machine, .rank = {0, 4}});
  EXPECT_NEAR(first.device_bytes(), 250001 * 4, 10000);
  EXPECT_EQ(explain(make_plan(program, {.machine = gpu_machine, .rank = {3, 4}})), explain(first));
}

TEST(Plan, AReproducibleSumIsOnePass) {
  Plan const plan = make_plan(graph::lower_file(TALLY_INPUTS "/feedback.tally"),
                              {.machine = gpu_machine, .reproducible = true});
  ASSERT_THAT(loop_of(plan).last_block().passes, SizeIs(1));
  EXPECT_EQ(first_sweep(plan, loop_of(plan).last_block()).totals.at(0).reducer,
            graph::Reducer::binned_sum);
}

TEST(Plan, ExplainsWhyPassesStayApart) {
  std::string const text = explain(plan_of("x = uniform(1000)\nm = mean(x)\nsave(a=max(x - m))\n"));
  EXPECT_THAT(text, HasSubstr("because it reads the finished result of line 2"));
}

}  // namespace
}  // namespace tally::plan
