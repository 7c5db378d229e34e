// An iteration allocates, copies and waits for nothing. Kokkos Tools must agree and, since they
// miss what Kokkos does behind their back, so must a trace of CUDA's own calls.

#include "trace.hpp"

#include <tally/compile/choice.hpp>
#include <tally/run/run.hpp>

#include <gmock/gmock.h>

#include <fstream>
#include <regex>

namespace tally::run {
namespace {

using compile::EngineChoice;
using plan::Optimisation;

class Events : public testing::TestWithParam<std::tuple<std::string, EngineChoice>> {
 protected:
  /// The events of a whole run but for its set-up, for a deck with its loop cut to some length.
  static Trace trace_run(Index iterations, std::set<Optimisation> const& disabled) {
    graph::Program program =
        graph::lower_file(TALLY_INPUTS "/" + std::get<0>(GetParam()) + ".tally");
    program.loops.at(0).count = iterations;
    plan::Plan const plan = compile::plan_for(program, {std::get<1>(GetParam()), disabled});
    std::optional<compile::Compilation> compilation;
    if (!plan.options.interpreted) compilation.emplace(plan);
    engine::Device device;
    run::Run run(device, plan, compilation ? &*compilation : nullptr);
    Trace trace = record_trace([&] {
      while (run.step()) {
      }
    });
    EXPECT_EQ(run.progress().iterations, iterations);
    return trace;
  }

  static void expect_only_launches_differ(Trace const& few, Trace const& many) {
    EXPECT_EQ(many.allocations, 0);
    EXPECT_EQ(many.copies, few.copies);
    EXPECT_EQ(many.fences, few.fences);
    EXPECT_EQ(many.cuda_allocations, 0);
    EXPECT_EQ(many.cuda_copies, few.cuda_copies);
    EXPECT_EQ(many.cuda_fences, few.cuda_fences);
    // The host waits for an older batch, and batches double in length.
    EXPECT_LE(many.cuda_waits, few.cuda_waits + 12);
  }
};

TEST(Trace, SeesEachKindOfEvent) {
  engine::Device const device;
  Trace const trace = record_trace([&] {
    engine::Memory const memory = device.allocate("tally::test", 2);
    device.copy(memory.get(), memory.get() + 1, 1);
  });
  EXPECT_GT(trace.allocations, 0);
  EXPECT_GT(trace.copies, 0);
  Trace const fenced = record_trace([&] { device.fence(); });
  EXPECT_EQ(fenced.fences, 1);
  EXPECT_EQ(fenced.cuda_fences, traces_cuda() ? 1 : 0);
}

// Kokkos 3 tells its tools of no fence, so tally's must all be the one that does so itself.
TEST(Trace, SeesEveryFence) {
  std::regex const direct(R"((Kokkos::|[sS]pace\w*(\(\))?\.|kernels\.|copies\.)fence\()");
  int files = 0;
  for (auto const& entry : std::filesystem::recursive_directory_iterator(TALLY_INPUTS "/../lib")) {
    if (!entry.is_regular_file() || entry.path().filename() == "kokkos_ext.hpp") continue;
    ++files;
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      EXPECT_FALSE(line.find("fence") != line.npos && std::regex_search(line, direct))
          << entry.path() << ": " << line;
    }
  }
  EXPECT_GT(files, 100);
}

TEST(Replay, IsOnForAGpuUnlessAToolIsLoaded) {
  EXPECT_EQ(engine::Device::can_replay(), engine::Device::is_gpu());
  record_trace([] { EXPECT_FALSE(engine::Device::can_replay()); });
}

/// All of a deck's run, with its set-up.
Trace trace_deck(std::string const& deck) {
  plan::Plan const plan =
      compile::plan_for(graph::lower(deck, "deck"), {EngineChoice::interpreted});
  engine::Device device;
  return record_trace([&] {
    run::Run run(device, plan);
    while (run.step()) {
    }
  });
}

TEST(Waits, AWhileHasNoMoreThanABreak) {
  std::string const start = "x = uniform(99) + 1\n",
                    step = "  x = x * 0.999\n  record(m=mean(x))\n";
  Trace const breaks =
      trace_deck(start + "for i in range(10**9):\n" + step + "  if max(x) <= 0.01: break");
  Trace const whiles =
      trace_deck("top = 2.0\n" + start + "while top > 0.01:\n" + step + "  top = max(x)");
  EXPECT_LE(whiles.fences, breaks.fences + 2);
  EXPECT_LT(whiles.fences, 50);  // Of over 5000 iterations.
  EXPECT_LE(whiles.cuda_waits, 2 * breaks.cuda_waits);
}

TEST(Waits, CountedLoopsInAWhileAddNone) {
  auto const fences = [](char const* least) {
    return trace_deck(std::string("x = uniform(99) + 1\nwhile max(x) > ") + least +
                      ":\n  for k in range(3):\n    x = x * 0.99\n    record(m=mean(x))")
        .fences;
  };
  EXPECT_EQ(fences("1e-9"), fences("1e-1"));
}

TEST(Labels, NameTheDecksLines) {
  Trace const trace = trace_deck(
      "x = uniform((9, 9))\nfor i in range(4):\n  while x[0, 0] < 9:\n    x = x + 1\n"
      "  record(rows=mean(x * i, axis=1))");
  EXPECT_THAT(trace.regions, testing::IsSupersetOf(
                                 {"tally::loop::line_2", "tally::loop::line_3", "tally::drain"}));
  EXPECT_THAT(trace.views,
              testing::IsSupersetOf({"tally::history::rows::line_5", "tally::state::x::line_3"}));
  EXPECT_THAT(trace.labels,
              testing::Each(testing::AnyOf(testing::ContainsRegex("^tally::pass_.::lines_[1-5]_to"),
                                           "tally::wind_clock", "tally::fill",
                                           testing::StartsWith("Kokkos::"))));
  EXPECT_THAT(trace.labels, testing::Contains(testing::EndsWith("_to_5")));
}

class OnePass : public Events {};

// Both counts are even, since an odd one ends with one copy between a state's two buffers.
TEST_P(Events, AnIterationOnlyLaunches) {
  expect_only_launches_differ(trace_run(4, {Optimisation::fuse_iterations}),
                              trace_run(10, {Optimisation::fuse_iterations}));
}

TEST_P(OnePass, IsOneLaunchAnIteration) {
  std::set const plain{Optimisation::fuse_iterations, Optimisation::reside_loops,
                       Optimisation::replay_graphs};
  Trace const few = trace_run(10, plain);
  Trace const many = trace_run(210, plain);
  expect_only_launches_differ(few, many);
  EXPECT_EQ(many.launches - few.launches, 200);
  EXPECT_EQ(many.cuda_launches - few.cuda_launches, traces_cuda() ? 200 : 0);
  EXPECT_THAT(many.labels, testing::Each(testing::StartsWith("tally::pass_")));
}

auto const engines = testing::Values(EngineChoice::interpreted, EngineChoice::compiled);

INSTANTIATE_TEST_SUITE_P(Inputs, Events,
                         testing::Combine(testing::ValuesIn(std::vector<std::string>{
                                              "iterate", "twenty", "bins", "feedback", "heat",
                                              "conjugate_gradient", "power_iteration", "lorenz",
                                              "option_price"}),
                                          engines));
INSTANTIATE_TEST_SUITE_P(
    Inputs, OnePass,
    testing::Combine(testing::ValuesIn(std::vector<std::string>{"iterate", "twenty"}), engines));

}  // namespace
}  // namespace tally::run

int main(int count, char** words) {
  testing::InitGoogleTest(&count, words);
  tally::run::prepare_tracing();
  tally::engine::Runtime const runtime;
  tally::run::unload_tools();
  return RUN_ALL_TESTS();
}
