// Decks and the library share their reducers, geometry and formulas, so they agree to the bit.

#include "../library/views.hpp"

#include <tally/monitor.hpp>

namespace tally::tests {
namespace {

/// The value of an expression of `x` and `key` in a deck.
template <class Result, class T>
std::vector<Result> in_deck(std::string const& expression, Kokkos::View<T*> const& x,
                            bool reproducibly = false, Kokkos::View<Index*> const& key = {},
                            Monitor::Engine engine = Monitor::Engine::interpreted) {
  Monitor monitor(Space(), {{}, engine, reproducibly});
  monitor.bind("x", x);
  if (key.size() > 0) monitor.bind("key", key);
  std::string const inputs =
      key.size() > 0 ? "x, key = external('x'), external('key')" : "x = external('x')";
  monitor.load_text(inputs + "\nfor i in steps():\n    record(y=" + expression + ")\n");
  monitor.step();
  io::Results const results = monitor.results();
  auto const elements = results.results.at(0).array.elements<Result>();
  return {elements.begin(), elements.end()};
}

TEST(Agreement, OnReproducibleStatistics) {
  Workspace workspace(Space(), reproducible);
  for (auto const& values : {rough_numbers(50001), {1e16, 1e16 + 2, 1e16, 1e16}}) {
    auto const x = on_device(values);
    Kokkos::View<double*> const results("results", 5);
    auto const at = [&](int k) { return Kokkos::subview(results, k); };
    tally::reduce(Space(), workspace, x, sum(at(0)), mean(at(1)), norm(at(2)), min(at(3)),
                  variance(at(4)));
    auto const deck = in_deck<double>("stack([sum(x), mean(x), norm(x), min(x), var(x)])", x, true);
    auto const library = fetch(results);
    for (int k = 0; k < 4; ++k) EXPECT_EQ(library[k], deck[k]) << k;
    EXPECT_DOUBLE_EQ(library[4], deck[4]);  // Each makes up for the mean's rounding in its own way.
  }
}

TEST(Agreement, OnTheOrderOfAPlainSum) {
  if (kernels::is_gpu<Space>) GTEST_SKIP() << "a GPU's tiles suit the loads, which differ";
  Workspace workspace{Space()};
  auto const x = on_device(rough_numbers(100003));
  Kokkos::View<double> const total("total");
  tally::reduce(Space(), workspace, x, sum(total));
  EXPECT_EQ(fetch(total), in_deck<double>("sum(x)", x, false, {}, Monitor::Engine::compiled));
  EXPECT_NE(fetch(total), in_deck<double>("sum(x)", x, true));
}

/// The terms are each edge and its two neighbours.
template <class T>
void expect_same_histogram(double low, double high, Index length) {
  std::vector<T> values{static_cast<T>(not_a_number)};
  for (Index k = 0; k <= length; ++k) {
    auto const edge = static_cast<T>(low + (high - low) * k / length);
    values.insert(values.end(), {std::nextafter(edge, ops::least<T>()), edge,
                                 std::nextafter(edge, ops::greatest<T>())});
  }
  auto const x = on_device(values);
  Kokkos::View<Index*> const counts("counts", length);
  Workspace workspace{Space()};
  tally::reduce(Space(), workspace, x, histogram(counts, low, high));
  std::string const call = "histogram(x, " + std::to_string(length) + ", (" + std::to_string(low) +
                           ", " + std::to_string(high) + "))";
  EXPECT_EQ(fetch(counts), in_deck<Index>(call, x)) << call;
}

TEST(Agreement, OnTheEdgesOfHistograms) {
  // float32 cannot tell the last range's edges apart.
  for (auto const& [low, high] : {std::array{0.0, 0.7}, {-0.3, 0.9}, {1000.0, 1000.001}}) {
    expect_same_histogram<double>(low, high, 97);
    expect_same_histogram<float>(low, high, 97);
  }
}

std::vector<double> sums_in_bins(Kokkos::View<Index*> const& key, Kokkos::View<double*> const& x,
                                 Index length) {
  Workspace workspace(Space(), reproducible);
  Kokkos::View<double*> const sums("sums", length);
  tally::reduce(
      Space(), workspace, range_of(x), KOKKOS_LAMBDA(Index i) { return weighted(key(i), x(i)); },
      bincount(sums));
  return fetch(sums);
}

TEST(Agreement, OnFixedPointBins) {
  std::vector<double> weights = rough_numbers(5000);
  std::vector<Index> keys(weights.size());
  for (Index i = 0; i < std::ssize(keys); ++i) keys[i] = i % 11;
  weights[0] = weights[2] = infinity;
  weights[1] = weights[13] = -infinity;
  auto const x = on_device(weights);
  auto const key = on_device(keys);
  auto const library = sums_in_bins(key, x, 10);
  auto const deck = in_deck<double>("bincount(key, x, length=10)", x, true, key);
  for (auto const& sums : {library, deck})
    EXPECT_THAT((std::array{sums[0], sums[1], sums[2]}),
                ElementsAre(infinity, -infinity, testing::IsNan()));
  for (int bin = 3; bin < 10; ++bin) EXPECT_EQ(library[bin], deck[bin]) << bin;
}

}  // namespace
}  // namespace tally::tests
