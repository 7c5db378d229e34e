// What valid decks become. The numbers that they compute are tested end to end.

#include "lowering.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace tally::graph {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

std::string form_of(Node const& node) { return name_of(node.type) + to_string(node.shape); }

Program saving(std::string const& expression) {
  return lower_text(fmt::format("{}save(result={})", arrays, expression));
}

Node const& saved(Program const& program, int number = 0) {
  return program.graph[program.saves.at(number).value];
}

/// The nodes of one kind that `root` is computed from.
template <class K>
std::vector<Node const*> find_all(Graph const& graph, NodeId root) {
  std::vector<Node const*> found;
  std::set<NodeId> needed{root};
  for (NodeId id = root; id >= 0; --id) {
    if (!needed.contains(id)) continue;
    needed.insert(graph[id].operands.begin(), graph[id].operands.end());
    if (graph[id].is<K>()) found.push_back(&graph[id]);
  }
  return found;
}

template <class K>
std::size_t count_in(std::string const& expression) {
  Program const program = saving(expression);
  return find_all<K>(program.graph, program.saves[0].value).size();
}

std::vector<std::string> carries_of(std::string const& text) {
  Program const program = lower_text(arrays + text);
  std::vector<std::string> carries;
  for (Carry const& carry : program.loops.back().carries) {
    std::string const form = form_of(program.graph[carry.variable]);
    EXPECT_EQ(form_of(program.graph[carry.initial]), form);
    EXPECT_EQ(form_of(program.graph[carry.next]), form);
    carries.push_back(carry.name + " " + form);
  }
  return carries;
}

TEST(Folding, ConstantsFollowPython) {
  Cases const cases = {{"-5**2", "-25"},
                       {"3**2**3", "6561"},
                       {"4**-1.0", "0.25"},
                       {"2**-2", "0.25"},
                       {"-7 % 3", "2"},
                       {"7 % -3", "-2"},
                       {"-7 // 2", "-4"},
                       {"-7 / 2", "-3.5"},
                       {"5 % 0", "0"},
                       {"-9223372036854775808 // -1", "-9223372036854775808"},
                       {"True + True", "2"},
                       {"~True", "False"},
                       {"1 < 2 <= 2 != 3", "True"},
                       {"0 or 3", "3"},
                       {"0 and unknown", "0"},
                       {"1 if 'a' == 'b' else 2", "2"},
                       {"int32(1e10)", "2147483647"},
                       {"len(d) * d.size + d.T.shape[-1]", "39"},
                       {"(d.shape + (5,))[1:] == (4, 5)", "True"},
                       {"np.floor(np.pi)", "3"},
                       {"sum(zeros(0))", "0"},
                       {"unravel_index(7, d.shape)[1]", "3"}};
  for (auto const& [expression, value] : cases) {
    Program const program = saving(expression);
    ASSERT_TRUE(saved(program).is<Constant>()) << expression;
    EXPECT_EQ(ops::to_string(saved(program).as<Constant>()->value), value) << expression;
  }
}

TEST(Values, HaveNumPysTypesAndShapes) {
  Cases const cases = {{"f * 2.5", "float32(3, 4)"},
                       {"f - mean(d)", "float32(3, 4)"},
                       {"f - d[0, 0]", "float64(3, 4)"},
                       {"f + k", "float64(3, 4)"},
                       {"k + 1", "int32(3, 4)"},
                       {"k / 2", "float64(3, 4)"},
                       {"m + 1", "int64(3, 4)"},
                       {"k < 2**40", "bool(3, 4)"},
                       {"sqrt(k)", "float64(3, 4)"},
                       {"where(m, f, 0)", "float32(3, 4)"},
                       {"sum(f)", "float64()"},
                       {"f.sum(axis=-1)", "float32(3,)"},
                       {"sum(m, 0, keepdims=True)", "int64(1, 4)"},
                       {"mean(k, axis=0)", "float64(4,)"},
                       {"nanargmax(f, axis=1)", "int64(3,)"},
                       {"average(f, 1, v)", "float64(3,)"},
                       {"cumsum(f)", "float32(12,)"},
                       {"arange(0, 1, 0.3)", "float64(4,)"},
                       {"linspace(0, 1)", "float64(50,)"},
                       {"array([[1, 2], [3, max(k)]])", "int64(2, 2)"},
                       {"full_like(k, 2.5)", "int32(3, 4)"},
                       {"histogram(f, 5, (0, 1), f)", "float64(5,)"},
                       {"histogram2d(d, v, (2, [0, 1, 3, 4]), ((0, 1), None))", "int64(2, 3)"},
                       {"d[None, ::-2, ..., 1]", "float64(1, 2)"},
                       {"d[:, k]", "float64(3, 3, 4)"},
                       {"zeros((2, 3, 5))[0, :, [1, 2]]", "float64(2, 3)"},
                       {"d.reshape(2, -1)", "float64(2, 6)"},
                       {"stack([f, d], axis=1)", "float64(3, 2, 4)"},
                       {"concatenate((v, v[1:]))", "float64(7,)"},
                       {"f @ f.T", "float32(3, 3)"},
                       {"v @ k.T", "float64(3,)"},
                       {"k @ k[0]", "int32(3,)"}};
  for (auto const& [expression, form] : cases) {
    EXPECT_EQ(form_of(saved(saving(expression))), form) << expression;
  }
}

TEST(Nodes, CommonCasesCostNothingExtra) {
  EXPECT_TRUE(saved(saving("uniform(5, 0, 1)")).is<Random>());
  EXPECT_TRUE(saved(saving("arange(5)")).is<Position>());
  EXPECT_TRUE(saved(saving("d ** 2")).is_map(ops::Operation::multiply));
  EXPECT_TRUE(saved(saving("d.T[::2, None, 1]")).is<View>());
  EXPECT_TRUE(saved(saving("d @ v")).is<Product>());
  EXPECT_EQ(count_in<Input>("zeros(9) + linspace(0, 1, 9)"), 0U);
  EXPECT_EQ(count_in<Gather>("histogram(roll(f, 1, 0), 10, (0, 1))"), 0U);
  EXPECT_EQ(count_in<Reduce>("sum(f) + mean(f)"), 1U);
  EXPECT_EQ(saving("array([1, 2]) + [1, 2]").inputs.size(), 1U);
}

TEST(Nodes, IntegerSumsSplitOnlyIfTheyCouldOverflow) {
  EXPECT_EQ(count_in<Reduce>("sum(k)"), 1U);
  EXPECT_EQ(count_in<Reduce>("sum(w % 1000)"), 1U);
  EXPECT_EQ(count_in<Reduce>("sum(w)"), 2U);
  EXPECT_EQ(count_in<Reduce>("sum(int64(uniform(2**33)))"), 3U);
  EXPECT_EQ(saving("sum(k)").checks.size(), 0U);
  EXPECT_EQ(saving("mean(w)").checks.size(), 0U);
  EXPECT_THAT(saving("sum(w)").checks.at(0).message,
              HasSubstr("deck:2:13: error: this sum does not fit"));
}

TEST(Nodes, RandomCallsAreNumberedInTheOrderOfTheText) {
  Program const program =
      lower_text("if False: a = normal(2)\nsave(b=uniform(len(np.normal(3))), c=normal(3))");
  EXPECT_EQ(saved(program, 0).as<Random>()->call, 1);
  EXPECT_EQ(saved(program, 1).as<Random>()->call, 3);
}

TEST(Parameters, AreNeverLiterals) {
  Program const program = lower_text("n = param(2)\nsave(a=n + 1, b=len(zeros(3)), c=2 + 1)");
  EXPECT_FALSE(saved(program, 0).as<Constant>()->literal);
  EXPECT_FALSE(saved(program, 1).as<Constant>()->literal);
  EXPECT_TRUE(saved(program, 2).as<Constant>()->literal);
}

TEST(Parameters, TakeTheTypeOfTheirDefault) {
  Program const program =
      lower_text("n = param(1); r = param(0.5); b = param(False); s = param('')",
                 {{"n", "1e6"}, {"r", "2"}, {"b", "true"}, {"s", "a\"\n"}});
  EXPECT_THAT(program.parameters, ElementsAre(Pair("n", "1000000"), Pair("r", "2.0"),
                                              Pair("b", "true"), Pair("s", R"("a\"\n")")));
}

TEST(Loops, PlainNumbersStartAsWhatTheLoopMakesOfThem) {
  EXPECT_THAT(carries_of("a = b = c = 0\nfor i in range(3):\n b += a; a += f; c += 0.5"),
              ElementsAre("a float32(3, 4)", "b float32(3, 4)", "c float64()"));
  EXPECT_THAT(carries_of("s = (v, 0)\nfor i in range(3): s = (s[0] + 1, s[1] + k)"),
              ElementsAre("s float64(4,)", "s int32(3, 4)"));
}

TEST(Loops, CarryOnlyWhatTheyMust) {
  EXPECT_THAT(carries_of("for i in range(3):\n v = d * i; t = v\n if False: f = f + 1\nsave(v=v)"),
              ElementsAre());
  EXPECT_THAT(carries_of("for i in range(3): a = running_mean(f)"),
              ElementsAre("running_mean float64(3, 4)"));
  EXPECT_THAT(carries_of("for i in range(3):\n if i > 0: a = running_mean(v)"),
              ElementsAre("a float64(4,)", "a is assigned bool()", "running_mean float64(4,)",
                          "running_mean float64()"));
}

TEST(Loops, RecordsKnowTheirGuardsAndBreaks) {
  Program const program = lower_text(arrays +
                                     "for i in range(10, 0, -3):\n"
                                     "  record(a=i)\n"
                                     "  if sum(v) > i: break\n"
                                     "  if i % 2 == 0: record(b=v)\n"
                                     "  elif False: record(c=v)\n"
                                     "save(i=i)");
  Loop const& loop = program.loops.at(0);
  EXPECT_EQ(std::tuple(loop.count, loop.start, loop.step), std::tuple(4, 10, -3));
  ASSERT_EQ(loop.records.size(), 2U);
  EXPECT_EQ(std::pair(loop.records[0].guard, loop.records[0].breaks_before), std::pair(no_node, 0));
  EXPECT_EQ(loop.records[1].breaks_before, 1);
  EXPECT_TRUE(program.graph[loop.records[1].guard].is_map(ops::Operation::equal));
  EXPECT_TRUE(saved(program).is<Final>());
}

TEST(Loops, WithoutIterationsChangeNothing) {
  Program const program = lower_text(arrays + "for i in range(0): v = v[k[0]]\nsave(v=v)");
  EXPECT_TRUE(saved(program).is<Random>());
  EXPECT_TRUE(program.checks.empty());
}

TEST(Checks, AreMadeOnlyWhereTheyCanFail) {
  auto const checks = [](std::string const& text) {
    return lower_text(arrays + text).checks.size();
  };
  EXPECT_EQ(checks("for i in range(4): record(a=v[i], b=k + i, c=v[argmax(v)])"), 0U);
  EXPECT_EQ(checks("t = 0\nfor i in range(5): t += d * v[i] * v[i]"), 1U);
  EXPECT_EQ(checks("for i in range(2**32): k = k + i"), 1U);
  EXPECT_EQ(checks("for i in range(5):\n if i % 2 == 0: a = v\nsave(a=a)"), 0U);
  EXPECT_EQ(checks("for i in range(5):\n if i % 2 == 1: a = v\nsave(a=a)"), 1U);
}

TEST(Labels, BinsKeepTheirEdgesThroughArithmeticAndSlices) {
  Program const program = lower_text(arrays +
                                     "h = histogram2d(d, f, (2, arange(4) ** 2), ((0, 1), None))\n"
                                     "save(a=h.T / 2, b=sum(h, axis=1), c=h[0, 1:])");
  auto const centres = [&](int output, int axis) {
    auto const values = program.saves[output].axes.at(axis)->coordinate.value().elements<double>();
    return std::vector(values.begin(), values.end());
  };
  EXPECT_THAT(centres(0, 0), ElementsAre(0.5, 2.5, 6.5));
  EXPECT_THAT(centres(1, 0), ElementsAre(0.25, 0.75));
  EXPECT_THAT(centres(2, 0), ElementsAre(2.5, 6.5));
  EXPECT_EQ(program.saves[0].axes[1], program.saves[1].axes[0]);
}

TEST(Files, AreFoundBesideTheDeckAndOpenedOnceForEachUse) {
  auto const folder =
      std::filesystem::path(testing::TempDir()) / fmt::format("tally_lower_{}", getpid());
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "table.csv") << "1,2\n3,4\n5,6\n";
  std::ofstream(folder / "a.mtx")
      << "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 1 5\n";
  std::ofstream(folder / "deck.tally")
      << "path = param('table.csv')\n"
         "save(y=load('a.mtx') @ load(path) + load(path)[0])\n"
         "rows = frames(path)\n"
         "for row in rows: mean = running_mean(row)\n"
         "for i, (row, j) in enumerate(zip(rows, range(len(rows))), 1):\n"
         "  record(anomaly=row - mean)\n";
  Program const program = lower_file(folder / "deck.tally");
  EXPECT_EQ(form_of(saved(program)), "float64(2, 2)");
  ASSERT_EQ(program.inputs.size(), 3U);
  EXPECT_NE(program.inputs[1].frames, program.inputs[2].frames);
  EXPECT_THAT(program.loops.at(1).frames, ElementsAre(2));
  EXPECT_EQ(std::pair(program.loops[1].count, program.loops[1].start),
            std::pair(Index{3}, Index{1}));
  EXPECT_THROW(lower_file(folder / "deck.tally", {{"path", "table.csv"}}), DeckError);
  EXPECT_THROW(lower_file(folder / "absent.tally"), InputError);
  EXPECT_THROW(lower_file(folder), InputError);
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace tally::graph
