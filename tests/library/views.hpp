#pragma once

// nvcc allows no KOKKOS_LAMBDA in a test's body, so the tests' calls are in functions of their own.

#include "../refusal.hpp"

#include <tally/tally.hpp>

#include <gmock/gmock.h>

#include <random>
#include <vector>

namespace tally::tests {

using Space = Kokkos::DefaultExecutionSpace;
using testing::ElementsAre;

inline constexpr double infinity = HUGE_VAL, not_a_number = NAN;

class Library : public testing::Test {
 protected:
  Space space;
  Workspace<Space> workspace{space};
};

/// Sets a contiguous View's memory.
template <class View, class T>
View filled(View view, std::vector<T> const& values) {
  auto const host = Kokkos::create_mirror_view(view);
  std::copy(values.begin(), values.end(), host.data());
  Kokkos::deep_copy(view, host);
  return view;
}

template <class T>
Kokkos::View<T*> on_device(std::vector<T> const& values) {
  return filled(Kokkos::View<T*>("values", values.size()), values);
}

/// A contiguous View's memory.
template <class View>
std::vector<typename View::value_type> fetch(View const& view) {
  auto const host = Kokkos::create_mirror_view(view);
  Kokkos::deep_copy(host, view);
  return {host.data(), host.data() + host.size()};
}

/// Whole numbers, whose sums are exact in any order, with many ties.
inline std::vector<double> small_numbers(Index count) {
  std::mt19937 generator(count);
  std::vector<double> numbers(count);
  for (double& number : numbers) number = static_cast<double>(generator() % 2001) - 1000;
  return numbers;
}

/// Terms of many sizes, whose plain sum changes with their order.
inline std::vector<double> rough_numbers(Index count) {
  std::mt19937_64 generator(1);
  std::vector<double> numbers(count);
  for (double& number : numbers) {
    auto const digits = static_cast<double>(static_cast<Index>(generator()));
    number = std::ldexp(digits, -static_cast<int>(generator() % 40) - 40);
  }
  return numbers;
}

inline double variance_of(std::vector<double> const& values, int ddof = 0) {
  long double sum = 0;
  long double squares = 0;
  for (double const value : values) sum += value;
  long double const mean = sum / values.size();
  for (double const value : values) squares += (value - mean) * (value - mean);
  return static_cast<double>(squares / (values.size() - ddof));
}

}  // namespace tally::tests
