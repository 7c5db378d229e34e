// Text tables and Matrix Market files.

#include "files.hpp"

#include <tally/io/source.hpp>
#include <tally/unicode.hpp>

#include <cmath>

namespace tally::io::test {
namespace {

using namespace std::string_literals;
using testing::IsNan;

class Table : public Files {
 protected:
  std::vector<double> read(std::string_view text, std::optional<std::string> column = {}) const {
    return values(load({write("table", text), std::move(column)}));
  }
};

TEST_F(Table, GivesTheSameNumbersHoweverItIsSaved) {
  std::string utf16 = "\xff\xfe";
  for (char const c : "a\tb\r\n1.5\t-2\r\n3\t1500"s) utf16 += {c, '\0'};
  std::string const spellings[] = {
      "1.5,-2\n3,1500\n",
      "\ufeff1.5, -2\r\n3, 1.5e3",
      "a;b\r1,5;-2\r3;1500\r",
      utf16,
      "  1.5   -2.\n +3   1.5D3\n",
      "1,5 -2\n3,0 1500\n",
      "1.5\t\t-2\n3\t1500\n",
      "\"a\",\"b\nc\"\n\"1,5\",\"-2\"\n\"3\",\"1500\"\n",
      "a;b\n1,5;−2\n3;1.500,0\n",
      "a,b\n1.5,-2\n3,\"1,500\"\n",
      "sep=;\n1.5;-2\n3;1500\n",
      "a,b,\n1.5,-2,\n,,\n\n3,1500,\n",
      ",Title,\n,a,b\n,1.5,-2\n,3,1500\n",
      "# a b\n1.5 -2 # first\n# more\n3 1500\n",
      "Run 7 of 12, \"cold\n2 columns follow\n\na  b\n-- --\n1.5 -2\n3 1500\n",
      "Temp\xe9rature\na,b\nm,s\n1.5,-2\n3,1500\n"};
  for (std::string const& text : spellings) {
    SCOPED_TRACE(printable(text));
    Array const array = load({write("table", text)});
    EXPECT_EQ(array.shape, (Shape{2, 2}));
    EXPECT_THAT(values(array), ElementsAre(1.5, -2, 3, 1500));
  }
}

TEST_F(Table, IsReadInEveryEncoding) {
  auto const encoded = [](auto const& text, bool is_big_endian) {
    std::string bytes;
    for (std::uint32_t const unit : text)
      for (int i = 0, size = sizeof text[0]; i < size; ++i)
        bytes += static_cast<char>(unit >> 8 * (is_big_endian ? size - 1 - i : i));
    return bytes;
  };
  for (bool const is_big_endian : {false, true}) {
    for (std::u16string const& mark : {u""s, u"\ufeff"s}) {
      EXPECT_THAT(read(encoded(mark + u"a,é😀\n1,2\n", is_big_endian), "é😀"), ElementsAre(2));
      // Half of a pair must not take the line end with it.
      EXPECT_THAT(read(encoded(mark + u"cut \xd83d\n1\n2\n", is_big_endian)), ElementsAre(1, 2));
    }
    EXPECT_THAT(read(encoded(U"\ufeffa,é😀\n1,2\n"s, is_big_endian), "é😀"), ElementsAre(2));
  }
  EXPECT_THAT(read("a,\xe9\n1,2\n", "é"), ElementsAre(2));
  EXPECT_THAT(refusal([&] { read(encoded(u"\ufeff1\n"s, false) + '2'); }), HasSubstr("truncated"));
}

TEST_F(Table, TakesABareCommaForADelimiter) {
  EXPECT_THAT(read("\ufeff7,1\n3,5\n"), ElementsAre(7, 1, 3, 5));
  EXPECT_THAT(read("x\n7,1\n3,5\n", "x"), ElementsAre(7.1, 3.5));
}

TEST_F(Table, GivesOneColumnAsAVector) {
  EXPECT_EQ(load({write("table", "Count: 3\n\nx1\n1\n2\n3\n")}).shape, Shape{3});
}

TEST_F(Table, ReadsMissingValuesAsNan) {
  EXPECT_THAT(read("a,b\nNA,***\n1,\n#N/A,2\n"),
              ElementsAre(IsNan(), IsNan(), 1, IsNan(), IsNan(), 2));
  EXPECT_THAT(read("a\tb\n1\t\n2\t3\n\t4\n"), ElementsAre(1, IsNan(), 2, 3, IsNan(), 4));
  EXPECT_THAT(read("a\n\"\"\n1\n"), ElementsAre(IsNan(), 1));
}

TEST_F(Table, FindsAColumnWhateverTheOthersHold) {
  EXPECT_THAT(read("day,city, Rain \n2024-01-05,\"Paris, FR\",1.5\n6 Jan,New York,2\n", "rain"),
              ElementsAre(1.5, 2));
  EXPECT_THAT(read("t,T\ns,K\n1,2\n", "T"), ElementsAre(2));
  EXPECT_THAT(read("# x y\n1 2\n", "y"), ElementsAre(2));
  EXPECT_THAT(read("time  wind speed\n1  2\n", "wind speed"), ElementsAre(2));
  EXPECT_THAT(read("land,2019,2020\nPeru,1,2\nChad,3,4\n", "2020"), ElementsAre(2, 4));
  EXPECT_THAT(refusal([&] { read("1;2;;;x;\n3;4;;;\n5;6;;;\n7;8\n", "x"); }),
              HasSubstr("line 4: '7;8' has 2 cells"));
  EXPECT_THAT(refusal([&] { read("a,b\n1,2\n", "c"); }), HasSubstr("on line 1 has a, b"));
  EXPECT_THAT(refusal([&] { read("who,n\nAnn,x1\nBob,2\n", "n"); }), HasSubstr("line 2: 'x1'"));
  EXPECT_THAT(refusal([&] { read("a,a\n1,2\n", "a"); }), HasSubstr("both called"));
  EXPECT_THAT(refusal([&] { read("who,n\nAnn,1\nTotal,1\n", "n"); }), HasSubstr("line 3"));
}

TEST_F(Table, NamesTheLineOfATypoOrADoubt) {
  std::pair<char const*, char const*> const cases[] = {
      {"1,2\n3,4x\n5,6\n", "line 2, column 2: '4x' is not a number"},
      {"1,x\n3,4\n5,6\n", "line 1"},
      {"a,b\n1O,2O\n3,4\n", "line 2, column 'a'"},
      {"1.2.3\n4\n5\n", "line 1"},
      {"x\nabout 1.5\n2\n", "line 2"},
      {"x\n#DIV/0!\n2\n", "line 2"},
      {"1\n2\nabc\n", "line 3"},
      {"1,2\n3,4,5\n6,7,8\n", "line 1: '1,2' has 2 cells"},
      {"1,2,3\n4,5,6\n7,8\n", "line 3"},
      {"a,b\n1,5,2,5\n", "line 1: the header has 2 names"},
      {"1.5;2\n3,5;4\n", "line 2, column 1: '3,5' has another decimal mark"},
      {"1,234\t2\n3\t4\n", "line 1, column 1: '1,234' is ambiguous"},
      {"a;b\n1.234;2\n987;4\n", "line 2, column 'a': '1.234' is ambiguous"},
      {"x\n7,1\n3,5\n", "line 2: '7,1' is ambiguous"},
      {"299,85\n300,07\n", "line 2: '300,07' is ambiguous"},
      {"1\n\x1b[2J\n", "'\\x1b[2J'"},
      {"a,b\n", "no row of numbers"},
      {"PK\3\4", "zip"}};
  for (auto const& test : cases)
    EXPECT_THAT(refusal([&] { read(test.first); }), HasSubstr(test.second))
        << printable(test.first);
}

TEST_F(Table, IsListedWithItsColumns) {
  Listing const listing = list_file(write("table", "who\a,n\nAnn,1\nBob,2\n"));
  ASSERT_EQ(listing.entries.size(), 3U);
  EXPECT_EQ(listing.entries[1].name, "who\\x07");
  EXPECT_EQ(listing.entries[1].type, "text");
  EXPECT_EQ(listing.entries[2].shape, Shape{2});
}

class MatrixMarket : public Files {
 protected:
  Request file(std::string const& text) const {
    return {write("m", "%%MatrixMarket matrix " + text)};
  }
};

TEST_F(MatrixMarket, SortsEntriesAndSumsRepeats) {
  auto const matrix =
      read_sparse(file("coordinate real general\n% note\n\n3 4 4\n3 1 5\n1 4 1.5\n1 2 7\n1 4 1\n"));
  EXPECT_EQ(matrix->columns, 4);
  EXPECT_THAT(matrix->row_starts, ElementsAre(0, 2, 2, 3));
  EXPECT_THAT(matrix->column_indices, ElementsAre(1, 3, 0));
  EXPECT_THAT(matrix->values, ElementsAre(7, 2.5, 5));
}

TEST_F(MatrixMarket, MirrorsSymmetricMatrices) {
  EXPECT_THAT(read_sparse(file("coordinate pattern symmetric\r\n2 2 2\r\n1 1\r\n2 1\r\n"))->values,
              ElementsAre(1, 1, 1));
  EXPECT_THAT(read_sparse(file("coordinate integer skew-symmetric\n2 2 1\n2 1 3\n"))->values,
              ElementsAre(-3, 3));
}

TEST_F(MatrixMarket, LeavesOtherFilesToOpenSource) {
  EXPECT_EQ(read_sparse({folder / "absent"}), nullptr);
  EXPECT_EQ(read_sparse({write("table", "1,2\n")}), nullptr);
  EXPECT_EQ(read_sparse(file("array real general\n1 1\n1\n")), nullptr);
  EXPECT_THAT(values(load(file("array real general\n2 2\n1\n2\n3\n4\n"))), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(values(load(file("array real symmetric\n2 2\n1\n2\n3\n"))), ElementsAre(1, 2, 2, 3));
}

TEST_F(MatrixMarket, RefusesWithTheLine) {
  std::pair<char const*, char const*> const cases[] = {
      {"real general\n2 2 1\n3 1 1\n", "line 3: row 3 is out of range"},
      {"real general\n2 2 1\n1 0 1\n", "line 3: column 0 is out of range"},
      {"real general\n2 2 2\n1 1 1\n", "line 2: it declares 2 entries, but the file has 1"},
      {"real general\n2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more entries"},
      {"real general\n2 2 1\n1 1 1,5\n", "line 3: expected a number"},
      {"real general\n2 2 1\n1 1 1 0\n", "line 3: '0' is one value too many"},
      {"real general\n3000000000 2 0\n", "line 2: a sparse matrix cannot be"},
      {"real symmetric\n2 3 0\n", "line 2: a symmetric matrix must be square"},
      {"complex general\n1 1 0\n", "line 1: found 'complex'"}};
  for (auto const& test : cases)
    EXPECT_THAT(refusal([&] { read_sparse(file("coordinate "s + test.first)); }),
                HasSubstr(test.second));
}

}  // namespace
}  // namespace tally::io::test
