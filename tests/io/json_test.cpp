#include "../refusal.hpp"

#include <tally/io/json.hpp>

#include <gmock/gmock.h>

#include <limits>

namespace tally::io::test {
namespace {

std::string respelled(std::string const& json) {
  auto const members = members_of_json(R"({"é": )" + json + R"(, "a": 1})");
  EXPECT_THAT(members, testing::ElementsAre(testing::Key("é"), testing::Pair("a", "1")));
  return members.at(0).second;
}

// These are the spellings in checkpoints that exist.
TEST(Json, GivesAStoredValueTheTextOfAnEqualParameter) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::pair<char const*, double> const reals[] = {{"2.0", 2},
                                                  {"-0.0", -0.0},
                                                  {"1e+23", 1e23},
                                                  {"1000000000000000.0", 1e15},
                                                  {"5e-324", 5e-324},
                                                  {"Infinity", infinity},
                                                  {"-Infinity", -infinity},
                                                  {"NaN", std::nan("")}};
  for (auto const& [json, value] : reals)
    EXPECT_EQ(respelled(json), scalar_to_json(ops::Scalar::of(value)));
  EXPECT_EQ(respelled("-9223372036854775808"), scalar_to_json(ops::least(Type::int64)));
  EXPECT_EQ(respelled(R"("a\u000a\u009b")"), text_to_json("a\n\u009b"));
  EXPECT_EQ(respelled(R"("é/caf\u00e9")"), text_to_json("é/caf\xe9"));
}

TEST(Json, LeavesNanInAStringAlone) {
  for (char const* const text : {"NaN", ": NaN", R"(a": -Infinity)", R"(\": NaN\)"})
    EXPECT_EQ(respelled(text_to_json(text)), text_to_json(text));
}

TEST(Json, RefusesAllButAFlatObject) {
  for (char const* const json : {"", "[1]", "3", R"({"a": [1]})", R"({"a": {}})", R"({"a": 1)"})
    EXPECT_THAT(refusal([&] { members_of_json(json); }), testing::HasSubstr("not a JSON object"));
}

}  // namespace
}  // namespace tally::io::test
