#include <tally/ops/shortcuts.hpp>

#include <gtest/gtest.h>

#include <limits>
#include <vector>

namespace tally::ops {
namespace {

/// Near each power of two, where quotients round and the shortcuts' reach ends.
template <class T>
std::vector<T> awkward_numbers() {
  std::vector<T> numbers{0, least<T>(), greatest<T>()};
  for (int shift = 0; shift < 8 * int{sizeof(T)} - 1; ++shift) {
    for (int const near : {-1, 0, 1}) {
      auto const number = static_cast<T>((Index{1} << shift) + near);
      numbers.insert(numbers.end(), {number, -number, number / 10, -number / 3});
    }
  }
  return numbers;
}

template <Operation Which, class T>
void expect_the_operations_bits() {
  int covered = 0;
  std::vector<T> const numbers = awkward_numbers<T>();
  for (T const a : numbers) {
    for (T const b : numbers) {
      if (!Shortcut<Which, T>::covers(a, b)) continue;
      ++covered;
      ASSERT_EQ(from_bits<Index>(Shortcut<Which, T>::apply(a, b)),
                from_bits<Index>(Row<Which>::apply(a, b)))
          << a << " and " << b;
    }
  }
  EXPECT_GT(covered, std::ssize(numbers) * std::ssize(numbers) / 2);
}

TEST(Shortcuts, DivideIntegersExactly) {
  expect_the_operations_bits<Operation::floor_divide, std::int32_t>();
  expect_the_operations_bits<Operation::floor_divide, std::int64_t>();
  expect_the_operations_bits<Operation::remainder, std::int32_t>();
  expect_the_operations_bits<Operation::remainder, std::int64_t>();
}

TEST(Shortcuts, LeaveTheExactRemainderOfFloats) {
  expect_the_operations_bits<Operation::remainder, float>();
  expect_the_operations_bits<Operation::remainder, double>();
}

TEST(Shortcuts, GiveWayForARunWithOneRareOperand) {
  Index const numbers[] = {7, -7, greatest<Index>(), 0};
  Index quotients[4];
  apply_to_run<Operation::floor_divide, Index, 4>(
      quotients, [&](int k) { return numbers[k]; }, [](int) { return Index{2}; });
  EXPECT_EQ(std::vector(quotients, quotients + 4),
            (std::vector<Index>{3, -4, greatest<Index>() / 2, 0}));
}

}  // namespace
}  // namespace tally::ops
