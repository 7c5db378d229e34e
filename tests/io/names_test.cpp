// What the names of files and of units mean.

#include <tally/io/detail/natural_order.hpp>
#include <tally/io/units.hpp>

#include <gmock/gmock.h>

namespace tally::io::test {
namespace {

TEST(NaturalOrder, ReadsDecimalsAndCounters) {
  std::vector<std::string> const orders[] = {
      {"s_0.25.npy", "s_0.5.npy", "s_0.75.npy", "s_1.0.npy"},
      {"z_-10", "z_-1.5", "z_-0.25", "z_0", "z_2"},
      {"dt=5e-06", "dt=1e-05", "dt=0.0001", "dt=1e+02"},
      {"run-2", "run-10"},
      {"z-1.0", "z-0.5", "z0.0"},
      {"lag-2", "lag-1", "lag0", "lag1"},
      {"T-10", "T-5", "T+0", "T+5"},
      {"s_0p25", "s_0p5"},
      {"r1i1p2", "r1i1p11"},
      {"2001.9.nc", "2001.10.nc", "2001.11.nc", "2002.1.nc"},
      {"v1.9.2", "v1.11.1"},
      {"t99999999999999999998", "t99999999999999999999", "t100000000000000000000"}};
  for (auto const& order : orders) {
    std::vector<std::string> names(order.rbegin(), order.rend());
    EXPECT_TRUE(detail::sort_naturally(names)) << order[0];
    EXPECT_EQ(names, order);
  }
  std::vector<std::string> either{"a1.9", "a1.11"};
  EXPECT_FALSE(detail::sort_naturally(either));
}

TEST(NaturalOrder, DoubtsDatesThatDoNotSort) {
  EXPECT_TRUE(detail::differ_in_unsortable_dates({"t_Feb.npy", "t_Jan.npy"}));
  EXPECT_TRUE(detail::differ_in_unsortable_dates({"01-02-2020.npy", "31-01-2020.npy"}));
  EXPECT_FALSE(detail::differ_in_unsortable_dates({"may/2020-01-31.npy", "may/2020-02-01.npy"}));
  EXPECT_FALSE(detail::differ_in_unsortable_dates({"market.npy", "novel.npy"}));
}

TEST(Units, AreTheSameHoweverTheyAreSpelled) {
  std::pair<char const*, char const*> const same[] = {{"K", "Kelvin"},
                                                      {"m/s", "meters second-1"},
                                                      {"m s**-1", "m.s^-1"},
                                                      {"kg/(m2 s)", "kg m-2 s-1"},
                                                      {"W/m^2", "W m-2"},
                                                      {"degC", "degrees Celsius"},
                                                      {"deg_C", "°C"},
                                                      {"hPa", "millibars"},
                                                      {"1", ""},
                                                      {"degrees_north", "degree_N"},
                                                      {"Counts", "counts"}};
  for (auto const& [a, b] : same) EXPECT_TRUE(are_same_units(a, b)) << a;
  std::pair<char const*, char const*> const different[] = {
      {"K", "degC"}, {"mm", "Mm"},     {"ms", "m s"},    {"m/s", "m s"}, {"Pa", "hPa"},
      {"%", "1"},    {"1e-3", "1e-6"}, {"degF", "degC"}, {"0.1 K", "K"}, {"kg m-2", "kg m-2 s-1"}};
  for (auto const& [a, b] : different) EXPECT_FALSE(are_same_units(a, b)) << a;
}

}  // namespace
}  // namespace tally::io::test
