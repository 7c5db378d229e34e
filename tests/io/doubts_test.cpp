// Tables that can be read in two ways. Each message must name an argument that then works.

#include "files.hpp"

namespace tally::io::test {
namespace {

using testing::IsEmpty;
using testing::IsNan;

class Doubt : public Files {
 protected:
  Request table(std::string_view text, std::vector<Column> columns = {},
                TableLayout layout = {}) const {
    return {
        .path = write("table", text), .columns = std::move(columns), .layout = std::move(layout)};
  }

  static std::vector<double> calmly(Request const& request) {
    EXPECT_THAT(open_source(request)->description().warnings, IsEmpty());
    return values(load(request));
  }
};

TEST_F(Doubt, IsRefusedWithTheArgumentThatSettlesIt) {
  struct Case {
    char const *text, *advice;
    std::vector<Column> columns;
    TableLayout layout;
    std::vector<double> expected;
  };
  Case const cases[] = {
      {"sample,b\n#1,2\n#2,4\nblank,6\n", "comments=None", {"b"}, {.comment_mark = ""}, {2, 4, 6}},
      {"n,b\n#1,2\n#2,4\n", "comments=None", {"b"}, {.comment_mark = ""}, {2, 4}},
      {",0,1\n0,10.5,20.5\n1,30.5,40.5\n", "header=True", {2}, {.header = 0}, {20.5, 40.5}},
      {",2019\n5,1.5\n7,2.5\n", "header=False", {1}, {.header = -1}, {2019, 1.5, 2.5}},
      {"who,n\nA,1\nB,3\nAverage,2\n", "skipfooter=1", {"n"}, {.footer_lines = 1}, {1, 3}},
      {"who,n\nA,1\n\nMax,1\nMean (mm),1\n\n", "skipfooter=2", {"n"}, {.footer_lines = 2}, {1}},
      {"grade,n\nGood,1\nAverage,2\n", "skipfooter=0", {"n"}, {.footer_lines = 0}, {1, 2}},
      {"1 2\n3 4\n\nKey:\n1 = seen\n", "skipfooter=2", {}, {.footer_lines = 2}, {1, 2, 3, 4}},
      {"7235 35.1 -97.4\n1 2\n3 4\n", "skiprows=1", {}, {.skipped_lines = 1}, {1, 2, 3, 4}},
      {"7235 35.1\nlat lon\n1 2\n3 4\n", "skiprows=1", {}, {.skipped_lines = 1}, {1, 2, 3, 4}},
      {"7,1\n3,1,2\nx,y\n1,2\n3,4\n5,6\n", "skiprows=2", {1}, {.skipped_lines = 2}, {2, 4, 6}},
      {"a\tb\nx\t1\t2\ny\t3\t4\n", "header=True", {"a"}, {.header = 0}, {1, 3}},
      {"y,v\n1,1\n2,3\n3,5\nMean,3\nFrom ONS,\n",
       "skipfooter=2",
       {"v"},
       {.footer_lines = 2},
       {1, 3, 5}},
      {"d,p\nJan,mm\nFeb,2\n", "skiprows=[1]", {"p"}, {.omitted_lines = {1}}, {2}},
      {"d,t,s\nUTC,K,1\n2020-01-01,7,35\n", "skiprows=[1]", {"s"}, {.omitted_lines = {1}}, {35}},
      {"#\nid\tq\n5s\t14n\nA\t3\nB\t4\n", "skiprows=[2]", {"q"}, {.omitted_lines = {2}}, {3, 4}},
      {"1,234\t2\n", "decimal=", {}, {.decimal_mark = ','}, {1.234, 2}},
      {"1,234\t2\n", "decimal=", {}, {.decimal_mark = '.'}, {1234, 2}},
      {"299,85\n300,07\n", "delimiter=", {}, {.delimiter = ','}, {299, 85, 300, 7}},
      {"299,85\n300,07\n", "decimal=", {}, {.decimal_mark = ','}, {299.85, 300.07}}};
  for (Case const& own : cases) {
    SCOPED_TRACE(own.text);
    EXPECT_THAT(refusal([&] { load(table(own.text, own.columns)); }), HasSubstr(own.advice));
    EXPECT_EQ(calmly(table(own.text, own.columns, own.layout)), own.expected);
  }
}

TEST_F(Doubt, DrawsAWarningWhereTheUsualReadingIsLikelier) {
  std::pair<char const*, char const*> const cases[] = {
      {"a,b\n1.0,2.0\n,\n5.0,6.0\n", "line 3 has no values"},
      {"a\n1\n\n5\n", "skip_blank_lines=False"},
      {"tag,b\n#red,2\nblank,6\n", "line 2: '#red,2' may be a comment"},
      {"0,1,2\n1.5,2.5,3.5\n", "may be a header"},
      {"land,2019,2020\nPeru,7,5\n", "may be a header"},
      {",2.5\n7.5,3.5\n", "may be a header"},
      {"who,n\nAnn,1\nMax,2\n", "skipfooter=1"},
      {"0\n5.0\n6.5\n", "may be a header"},
      {"0,1,2\n15,25,3\n", "may be a header"},
      {"Exposure,0.5\nGain,2\n400,1.5\n401,1.7\n", "skiprows=2"},
      {"y,v\n1,1\n2,3\n,4\n", "skipfooter=1"},
      {"who,v\nTotal,4\nAnn,1\nBob,3\n", "line 2: 'Total,4' looks like a summary"},
      {"land,a,b\nAruba,..,..\nPeru,1,2\n", "na_values='..'"},
      {"id,time,salt\n,UTC,1e-3\nA,2020-01-01,35\n", "skiprows=[1]"},
      {"time,albedo\n,1\n2020-01-01,0.3\n", "skiprows=[1]"},
      {"a,b\n-,-\n1,2\n", "na_values='-'"},
      {"t,salt\ns,1\n0,35\n1,36\n", "skiprows=[1]"},
      {"# t a b\n0 1 2\n# t b a\n1 2 1\n", "line 3: it names the columns in another order"},
      {"what,v\nsalt,1\n% fat,2\n", "comments=None"},
      {"1700000000000000001\n", "dtype=int64"}};
  for (auto const& [text, warning] : cases)
    EXPECT_THAT(open_source(table(text, {-1}))->description().warnings,
                ElementsAre(HasSubstr(warning)))
        << text;
  for (char const* text : {"a,b\n\n1,2\n\n#3,4\n5,6\n\n", "1,2,3\n4,5,6\n", "1,2\n0.1,0.9\n",
                           "1\n2\n\n\n", "who,n\n# Bob,3\nAnn,1\n"})
    EXPECT_FALSE(calmly(table(text, {-1})).empty()) << text;
}

TEST_F(Doubt, AboutAnEmptyRowIsSettledEitherWay) {
  char const* const text = "a,b\n1.0,2.0\n,\n5.0,6.0\n\n";
  EXPECT_THAT(calmly(table(text, {"a"}, {.skips_empty_rows = false})), ElementsAre(1, IsNan(), 5));
  EXPECT_THAT(calmly(table(text, {"a"}, {.skips_empty_rows = true})), ElementsAre(1, 5));
}

TEST_F(Doubt, AboutAMissingValueIsSettledByNamingIt) {
  char const* const text = "#day rain wet\n#d mm -\n1 2.5 True\n2 T False\n3 -9999.0 <NA>\n";
  EXPECT_THAT(refusal([&] { load(table(text, {"rain"})); }), HasSubstr("na_values='T'"));
  EXPECT_THAT(calmly(table(text, {"rain", "wet"}, {.missing_marks = {"T", "-9999"}})),
              ElementsAre(2.5, 1, IsNan(), 0, IsNan(), IsNan()));
}

TEST_F(Doubt, AboutFirstRowsThatAreAllMissingIsSettledLikewise) {
  char const* const text = "day,t,p\n2020-01-01,M,M\n2020-01-02,M,T\n2020-01-03,3,4\n";
  EXPECT_THAT(refusal([&] { load(table(text, {"t"})); }), HasSubstr("na_values='M'"));
  EXPECT_THAT(calmly(table(text, {"t"}, {.missing_marks = {"M", "T"}})),
              ElementsAre(IsNan(), IsNan(), 3));
  EXPECT_THAT(calmly(table("None -nan(ind)\n-1.#IND00 2\n3 4\n")),
              ElementsAre(IsNan(), IsNan(), IsNan(), 2, 3, 4));
}

TEST_F(Doubt, AboutFlagsIsSettledByNumberingTheColumns) {
  for (char const* text : {"1.5 2 ok\n3.5 4 bad\n", "1.5 2\n3.5 4 bad\n", "1.5 2 E\n3.5 4\n"}) {
    EXPECT_THAT(refusal([&] { load(table(text)); }), HasSubstr("usecols=(0, 1)")) << text;
    EXPECT_THAT(calmly(table(text, {0, 1})), ElementsAre(1.5, 2, 3.5, 4)) << text;
  }
  EXPECT_THAT(refusal([&] { load(table("1 2\n", {2})); }), HasSubstr("numbered from 0"));
}

TEST_F(Doubt, AboutDigitsIsSettledByAType) {
  Request request = table("t,u\n1700000000000000001,1\n-9223372036854775808,\n1e3,2\n", {"t"});
  request.type = Type::int64;
  auto const array = load(request);
  EXPECT_EQ(detail::values_of<Index>(array), (Shape{1700000000000000001, INT64_MIN, 1000}));
  request.columns = {"u"};
  EXPECT_THAT(refusal([&] { load(request); }),
              HasSubstr("line 3, column 'u': '' is not an integer"));
}

TEST_F(Doubt, IsNoneInWhatRAndFortranWrite) {
  char const* const names = "\"a\" \"b\"\n\"1\" 10 20\n\"2\" 30 40\n";
  EXPECT_THAT(calmly(table(names, {"a"})), ElementsAre(10, 30));
  EXPECT_THAT(calmly(table(names)), ElementsAre(10, 20, 30, 40));
  EXPECT_THAT(calmly(table("0.25-101 -1.5+200\n")), ElementsAre(2.5e-102, -1.5e200));
  EXPECT_THAT(calmly(table(",0,1\n0,10.5,20.5\n1,30.5,40.5\n", {"0"})), ElementsAre(10.5, 30.5));
  EXPECT_THAT(calmly(table("# 1 2\n3 4\n", {"2"}, {.header = 0})), ElementsAre(4));
  EXPECT_THAT(refusal([&] { load(table("1\n2-101\n")); }), HasSubstr("not a number"));
}

}  // namespace
}  // namespace tally::io::test
