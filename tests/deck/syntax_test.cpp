#include <tally/deck/limits.hpp>
#include <tally/deck/number.hpp>
#include <tally/deck/syntax.hpp>
#include <tally/error.hpp>

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace tally::deck {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Kind = Expression::Kind;

Block parse_text(std::string text) { return parse({"deck", std::move(text)}); }

std::string refusal(std::string text) {
  try {
    parse_text(std::move(text));
  } catch (DeckError const& error) {
    return error.what();
  }
  return "accepted";
}

std::string repeat(std::string const& text, int count) {
  std::string result;
  for (int k = 0; k < count; ++k) result += text;
  return result;
}

/// With brackets around every operation.
std::string show(Expression const& expression) {
  if (expression.kind == Kind::integer) return std::to_string(expression.integer);
  if (expression.operands.empty()) return expression.kind == Kind::none ? "_" : expression.text;
  std::string text = expression.text;
  for (std::size_t k = 0; k < expression.operands.size(); ++k) {
    if (k > 0 && !expression.operators.empty()) text += " " + expression.operators[k - 1].symbol;
    text += (text.empty() ? "" : " ") + show(expression.operands[k]);
  }
  return "(" + text + ")";
}

Expression value_of(std::string const& text) { return parse_text("v = " + text).at(0).value; }

TEST(Syntax, PrecedenceIsPythons) {
  std::pair<char const*, char const*> const cases[] = {
      {"a + b * c - d", "(a + (b * c) - d)"},
      {"-a ** -b ** c", "(- (a ** (- (b ** c))))"},
      {"a | b ^ c & d << e + f", "(a | (b ^ (c & (d << (e + f)))))"},
      {"a < b <= c | d", "(a < b <= (c | d))"},
      {"not a == b and c or d", "(((not (a == b)) and c) or d)"},
      {"a if b else c if d else e", "(b a (d c e))"},
      {"x.sum(axis=1)[::2, k]", "(((sum x) (axis 1)) ((_ _ 2) k))"},
      {"a, (b,), [c],", "(a (b) (c))"}};
  for (auto const& [text, tree] : cases) EXPECT_EQ(show(value_of(text)), tree) << text;
}

TEST(Syntax, NumbersHaveAllOfPythonsSpellings) {
  EXPECT_EQ(show(value_of("1_000, 0x_fF, 0o17, 0B101, 00, 0x1e+1")), "(1000 255 15 5 0 (30 + 1))");
  EXPECT_EQ(value_of("-9223372036854775808").integer, INT64_MIN);
  for (char const* text : {"1500.", "1.5e3", "15E+2", ".15e4", "1_5.0_0e0_2", "15000e-1"}) {
    EXPECT_EQ(value_of(text).real, 1500.0) << text;
  }
  EXPECT_EQ(read_real("1e999"), read_real("inf"));
  EXPECT_EQ(read_real("1e-999"), 0.0);
  for (char const* text : {"1__0", "1_", "1._5", "1e", "0x", "0b2", "1.2.3", "2x"}) {
    EXPECT_THAT(refusal(text), HasSubstr("is not a valid number")) << text;
  }
  for (char const* text : {"", "-", "--1", "1 ", "0x-1"}) {
    EXPECT_FALSE(read_integer(text) || read_real(text)) << text;
  }
}

TEST(Syntax, StringsJoinAndResolveEscapes) {
  EXPECT_EQ(value_of(R"('a\tb' "\x41\101\u00e9\d" r'\n' '''it's''')").text, "a\tbAAé\\d\\nit's");
}

TEST(Syntax, LayoutIsAsEditorsSaveIt) {
  Block const deck = parse_text(
      "\xEF\xBB\xBF\"\"\"Température\r\nin two lines\"\"\"\r\n"
      "import numpy as np\r\n"
      "α = 1; b = (2 +  # ☃\r\n 3) \\\r\n + 4;\r\n"
      "for i in range(3):\r\n"
      "\tif i: break\r\n"
      "  # a comment at any depth\r\n\r\n"
      "\telif b:\r\n\t\tpass\r\n"
      "\telse:\r\n\t\tb **= 2");
  ASSERT_EQ(deck.size(), 3U);
  EXPECT_EQ(deck[1].at.line, 4);
  EXPECT_EQ(deck[1].at.column, 8);
  EXPECT_EQ(show(deck[1].value), "((2 + 3) + 4)");
  Block const& branches = deck[2].body.at(0).body;
  ASSERT_EQ(branches.size(), 3U);
  EXPECT_EQ(branches[0].body.at(0).kind, Statement::Kind::stop);
  EXPECT_EQ(branches[2].body.at(0).text, "**");
  EXPECT_TRUE(parse_text("").empty());
}

TEST(Diagnostics, ShowTheLineWithACaret) {
  EXPECT_EQ(refusal("a = 1\né =\t2 +* 3 # why\n"),
            "deck:2:8: error: expected a value, found '*'\n"
            "    é = 2 +* 3 # why\n"
            "           ^");
}

TEST(Diagnostics, KeepControlCharactersFromTheTerminal) {
  EXPECT_THAT(refusal("a = \x1b[2J \xC2\x9B \xFF"), HasSubstr("a = ?[2J ? ?\n"));
}

TEST(Diagnostics, CutLongLines) {
  std::string const message = refusal("a = " + repeat("é + ", 5000) + "$" + repeat("é", 5000));
  EXPECT_THAT(message, StartsWith("deck:1:20005: error: unexpected character '$'"));
  EXPECT_LT(message.size(), 500U);
}

TEST(Diagnostics, NameTheMistakeAndWhatToWrite) {
  std::pair<char const*, char const*> const cases[] = {
      {"a = 010", "cannot start with 0"},
      {"a = 9223372036854775808", "does not fit int64"},
      {"a = 1 − 2", "(U+2212)"},
      {"# caf\xE9", "saved as UTF-8"},
      {"a = (1,\nb", "1:5: error: this '(' is never closed"},
      {"a = f(1\nb = 2", "inside the '(' of line 1"},
      {"a = (1]", "does not match"},
      {"a = 'b\n'", "never closed"},
      {"a = f(b=1, 2)", "cannot follow one with a name"},
      {"f(a) = 2", "cannot be assigned to"},
      {"if a = 1: pass", "compare with '=='"},
      {"if a:\nb = 1", "expected an indented block"},
      {"if a:\n\tb = 1\n    c = 2", "3:5: error: this indentation"},
      {"a = 1\n b = 2", "indented for no reason"},
      {"break", "outside a loop"},
      {"return 1", "outside a 'def'"}};
  for (auto const& [text, message] : cases) EXPECT_THAT(refusal(text), HasSubstr(message)) << text;
}

TEST(Limits, DeepNestingIsRefused) {
  for (char const* level : {"(", "[", "-", "not ", "a**", "f(", "a if b else "}) {
    EXPECT_THAT(refusal("v = " + repeat(level, 100'000)), HasSubstr("nested deeper")) << level;
  }
  EXPECT_THAT(refusal("v = a" + repeat(".T", 100'000)), HasSubstr("nested deeper"));
  std::string blocks;
  for (int k = 0; k <= max_nesting; ++k) blocks += fmt::format("{}if a:\n", repeat(" ", k));
  EXPECT_THAT(refusal(blocks), HasSubstr("nested deeper"));
  EXPECT_EQ(refusal("v = " + repeat("(", 90) + "1" + repeat(")", 90)), "accepted");
}

TEST(Limits, ChainsDoNotNest) {
  EXPECT_EQ(value_of("a" + repeat("+a", 20'000)).operands.size(), 20'001U);
  EXPECT_EQ(parse_text("if a: pass\n" + repeat("elif a: pass\n", 5000)).at(0).body.size(), 5001U);
}

TEST(Limits, ALargeDeckIsRefused) {
  EXPECT_THAT(refusal(std::string(max_bytes + 1, '#')), HasSubstr("larger than the limit"));
}

}  // namespace
}  // namespace tally::deck
