// Decks that parse but are wrong, or too large.

#include "lowering.hpp"

#include <tally/deck/limits.hpp>
#include <tally/graph/detail/builtins/signatures.hpp>

namespace tally::graph {
namespace {

using testing::HasSubstr;

void expect_refusals(Cases const& cases) {
  for (auto const& [text, message] : cases) {
    EXPECT_THAT(refusal(arrays + text), HasSubstr(message)) << text;
  }
}

/// The pattern for each number from 1, which is its `{0}`; `{1}` is the number before.
std::string numbered(std::string_view pattern, int count) {
  std::string text;
  for (int k = 1; k <= count; ++k) text += fmt::format(fmt::runtime(pattern), k, k - 1);
  return text;
}

TEST(Refusals, Names) {
  expect_refusals(
      {{"total = 1; a = totla", "2:16: error: unknown name 'totla': did you mean 'total'?"},
       {"a = maen(d)", "unknown function 'maen': did you mean 'mean'?"},
       {"a = d.shap", "did you mean 'shape'?"},
       {"a = v(1)", "'v' is a variable"},
       {"a = np.random.rand(3)", "write uniform(shape)"},
       {"print(d)", "write record(name=value)"},
       {"import collections; a = collections.defaultdict(int)", "only in tally.jit"},
       {"a = load(f'run_{len(d):03d}_{1 / 2}_{2.5:.2f}.npy')", "_0.5_2.50.npy"},
       {"a = external('u')", "needs a host program"},
       {"for i in steps(): pass", "needs a host program"}});
}

TEST(Refusals, Arguments) {
  expect_refusals({{"a = sum(d, axes=0)",
                    "2:12: error: sum(x, axis=None, *, keepdims=False, where=True) has no argument "
                    "'axes': did you mean 'axis'?"},
                   {"a = sqrt(d, d)", "too many arguments for sqrt(x)"},
                   {"a = sum(d, 0, axis=1)", "given twice"},
                   {"a = sum(d, axis=2)", "axis 2 is out of range"},
                   {"a = sum(d, where=k)", "must be of bools"},
                   {"a = max(d, f)", "maximum(a, b)"},
                   {"a = min(zeros((0, 3)), axis=0)", "no elements"},
                   {"a = zeros(1e6)", "must be an integer"},
                   {"a = histogram(d, 10, (1, 0))", "finite and increasing"},
                   {"a = histogram(d, 10, (1, 1 + 1e-15))", "too narrow"},
                   {"a = histogram(d, [0, 2, 1])", "but 1 follows 2"},
                   {"a = load('absent.h5')", "deck:2:5: error: "}});
}

TEST(Refusals, ShapesAndTypes) {
  expect_refusals({{"a = d + d.T", "2:7: error: shapes (3, 4) and (4, 3) do not broadcast"},
                   {"a = d @ d", "4 columns meet 3 rows"},
                   {"a = d.reshape(5, -1)", "cannot be reshaped"},
                   {"a = array([v, 1])", "one shape"},
                   {"a = k + 2**31", "2147483648 does not fit int32"},
                   {"a = k ** -1", "no negative powers"},
                   {"a = 0 < d & d < 1", "put comparisons in brackets"},
                   {"a = 0 < d < 1", "(a < x) & (x < b)"},
                   {"a = m and m", "any() or all()"},
                   {"a = v[4]", "index 4 is out of range"},
                   {"a = v[0, 0]", "too many indices"},
                   {"v[1:] = v", "shape (4,) does not broadcast to shape (3,)"},
                   {"a, b = v", "cannot be unpacked"}});
}

TEST(Refusals, Statements) {
  expect_refusals({{"record(a=1)", "belongs in a loop"},
                   {"save(d)", "needs a name"},
                   {"save(iteration=1)", "cannot be called"},
                   {"sum(d)", "not used"},
                   {"a = running_sum(d)", "put it in a loop"},
                   {"a = 2 * param(1)", "an assignment of its own"},
                   {"a, b = param(1), param(2)", "an assignment of its own, to one name"},
                   {"def g(x): return g(x)\na = g(1)", "recursion"},
                   {"def g(): return uniform(1)\na = g()", "inside a 'def'"},
                   {"def g(x): return x + v\na = g(d.T)", "in the call on line 3"}});
}

TEST(Refusals, Loops) {
  std::string const loop = "for i in range(3):\n  ";
  expect_refusals(
      {{loop + "save(a=1)", "cannot be in a loop"},
       {loop + "record(a=1)\nsave(a=1)", "used already, on line 3"},
       {loop + "f = f + d; record(i=i)", "3:3: error: 'f' changes from a float32 array"},
       {loop + "f = f + d; record(i=i)", "cast it with float32() here"},
       {loop + "v = v[1:]; record(i=i)", "one shape throughout"},
       {loop + "a += 1", "give it a value before the loop"},
       {loop + "for j in range(0, 9, i): record(j=j)", "known before the run"},
       {loop + "if i == 1: v = d\n  record(v=v)", "depending on the iteration"},
       {"for i in range(0): a = 1\nsave(a=a)", "runs no iteration"}});
}

TEST(Refusals, Parameters) {
  std::string const deck = "size = param(1); fast = param(True)";
  EXPECT_EQ(refusal(deck, {{"sise", "1"}}),
            "unknown parameter 'sise' (the deck has size, fast): did you mean 'size'?");
  EXPECT_THAT(refusal(deck, {{"size", "2.7"}}), HasSubstr("size=2.7 is not an integer"));
  EXPECT_THAT(refusal(deck, {{"size", "1e30"}}), HasSubstr("not an integer"));
  EXPECT_THAT(refusal(deck, {{"fast", "maybe"}}), HasSubstr("not True or False"));
}

TEST(Refusals, AwkwardArgumentsGiveNoOtherException) {
  char const* const values[] = {"-1", "0.5", "None", "i", "(0, 1)", "[]", "[[True]]"};
  for (auto const& entry : detail::builtins()) {
    for (char const* first : values) {
      for (char const* second : values) {
        std::string const call = second == std::string_view("None")
                                     ? fmt::format("{}({})", entry.first, first)
                                     : fmt::format("{}({}, {})", entry.first, first, second);
        EXPECT_NO_THROW(refusal("for i in range(2): a = " + call)) << call;
      }
    }
  }
}

TEST(Limits, EachIsNamedWhenItIsPassed) {
  expect_refusals(
      {{"a = zeros((1,) * 7)", "the limit is 6"},
       {"a = d[None, None, None, None, None]", "the limit is 6"},
       {"a = zeros((2**40, 2**40))", "the limit is 2**48"},
       {"a = arange(2**30)[:, None] + arange(2**30)", "the limit is 2**48"},
       {"a = bincount(k, length=2**40)", "more than the limit"},
       {"a = histogram2d(d, d, 2**14, ((0, 1), (0, 1)))", "more than the limit"},
       {"t = ()\n" + numbered("t = (t,)\n", 200), "nested deeper"},
       {"t = ()\n" + numbered("t = (t, t)\n", 60), "larger than the limit"},
       {"s = 'a'\n" + numbered("s += s\n", 60), "longer than the limit"},
       {numbered("save(a{0}=1)\n", deck::max_outputs + 1), "more outputs"},
       {"for i in range(99):\n" + numbered(" if i == {0}: break\n", 99), "more breaks"},
       {"def g0(): return 1\n" + numbered("def g{0}(): return g{1}()\n", 2000) + "a = g2000()",
        "nested deeper"},
       {"def g0(): return (1,) * 999\n" +
            numbered("def g{0}(): return len((g{1}(), g{1}()))\n", 60) + "a = g60()",
        "larger than the limit"}});
}

TEST(Limits, LongChainsNeedNoDeepStack) {
  Program const program = lower_text(arrays + "save(a=sum(k" + numbered(" + k", 20'000) + "))");
  EXPECT_GT(program.graph.size(), 20'000);
}

}  // namespace
}  // namespace tally::graph
