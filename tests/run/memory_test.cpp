// The checking mode must show the mistakes that it is for, so these tests make them.

#include <tally/compile/choice.hpp>
#include <tally/error.hpp>
#include <tally/run/job.hpp>

#include <gmock/gmock.h>

#include <cmath>

namespace tally::run {
namespace {

plan::Plan checked_plan(std::string const& deck) {
  return compile::plan_for(graph::lower(deck, "deck"),
                           {.engine = compile::EngineChoice::interpreted,
                            .disabled = {plan::Optimisation::reuse_buffers},
                            .checks_memory = true});
}

plan::Buffer& first_with(plan::Plan& plan, plan::Role role) {
  return *std::find_if(plan.buffers.begin(), plan.buffers.end(), [&](plan::Buffer const& buffer) {
    return buffer.role == role && buffer.allocation != plan::none;
  });
}

double last_value_of(plan::Plan const& plan) {
  engine::Device device;
  Run run(device, plan);
  while (run.step()) {
  }
  return run.take_results().results.back().array.elements<double>().back();
}

TEST(MemoryCheck, FindsAnInputThatIsOverwrittenBeforeItsFirstUse) {
  plan::Plan plan = checked_plan("save(r=cumsum(arange(3.0) * 2) + array([1.0, 2, 3]))");
  EXPECT_EQ(last_value_of(plan), 9);
  first_with(plan, plan::Role::temporary).allocation =
      first_with(plan, plan::Role::input).allocation;
  EXPECT_THAT([&] { last_value_of(plan); },
              testing::ThrowsMessage<RunError>(testing::HasSubstr("was overwritten")));
}

TEST(MemoryCheck, PoisonsABufferWhoseLifeIsTooShort) {
  for (char const* deck : {"save(r=cumsum(arange(3.0) * 2))",
                           "for i in range(9):\n  record(r=cumsum(arange(3.0) * i / 4))"}) {
    plan::Plan plan = checked_plan(deck);
    EXPECT_EQ(last_value_of(plan), 6) << deck;
    plan::Life& life = first_with(plan, plan::Role::temporary).life;
    life.last = life.first;
    EXPECT_TRUE(std::isnan(last_value_of(plan))) << deck;
  }
}

TEST(MemoryCheck, PoisonsWhatALoopLeavesBehind) {
  plan::Plan plan =
      checked_plan("x = arange(3.0)\nfor i in range(4):\n  x = x + 1\nsave(r=x * 1.5)");
  EXPECT_EQ(last_value_of(plan), 9);
  first_with(plan, plan::Role::state).life.last = plan::all<plan::Loop>(plan.steps)[0]->end() - 1;
  EXPECT_TRUE(std::isnan(last_value_of(plan)));
}

TEST(MemoryCheck, PoisonsABufferBeforeItsLife) {
  plan::Plan plan = checked_plan("save(r=cumsum(arange(3.0) * 2))");
  std::vector<int>& passes = plan::all<plan::Block>(plan.steps)[0]->passes;
  passes.erase(passes.begin());
  EXPECT_TRUE(std::isnan(last_value_of(plan)));
}

/// The history's first buffer, on a device with this much room for it.
plan::Buffer history_of(std::string const& deck, Index bytes) {
  plan::Plan plan = checked_plan(deck);
  plan::size_rings(plan, bytes);
  EXPECT_LE(plan.history_bytes(),
            std::max(bytes, 4 * first_with(plan, plan::Role::history).row_bytes()));
  return first_with(plan, plan::Role::history);
}

TEST(History, IsWholeIfItFits) {
  constexpr Index row = Index{1} << 27;
  std::string const record = "record(r=cumsum(arange(2**24) + i))\n";
  for (char const* tail : {"", "  if i == 7: break\n"}) {
    std::string const deck = "for i in range(200):\n  " + record + tail;
    EXPECT_FALSE(history_of(deck, 200 * row).ring);
    EXPECT_TRUE(history_of(deck, 199 * row).ring);
    EXPECT_EQ(history_of(deck, 0).rows, 4);
  }
  plan::Buffer const sparse =
      history_of("for i in range(10**5):\n  if i % 1000 == 0:\n    " + record, 200 * row);
  EXPECT_FALSE(sparse.ring);
  EXPECT_EQ(sparse.rows, 101);
}

TEST(History, LeavesTheDeviceToOthersIfItsRowsMayNeverCome) {
  plan::Buffer const buffer =
      history_of("for i in range(10**9):\n  record(r=i)\n  if i == 7: break", Index{1} << 36);
  EXPECT_LE(buffer.bytes(), 32 << 20);
}

TEST(History, TakesItsBudgetFromTheDevice) {
  engine::Device const device;
  plan::Plan plan = checked_plan("for i in range(10**7):\n  record(r=arange(2**17) + i)");
  size_histories(device, plan, std::nullopt, {});
  EXPECT_LT(plan.history_bytes(), device.free_bytes());
  if (engine::Device::is_gpu()) {
    EXPECT_GT(plan.history_bytes(), device.free_bytes() / 8);
  }
}

}  // namespace
}  // namespace tally::run
