// A CPU build with Kokkos Kernels never picks tally's own product, so it is called here directly.

#include <tally/engine/calls.hpp>
#include <tally/engine/device.hpp>

#include <gtest/gtest.h>

namespace tally::engine {
namespace {

/// Small whole numbers, which add exactly in any order.
template <class T>
std::vector<T> numbers(Index count, int period) {
  std::vector<T> values;
  for (Index k = 0; k < count; ++k) values.push_back(static_cast<T>(k * k % period - 3));
  return values;
}

template <class T>
void expect_product(CallShape const& shape) {
  auto const [type, m, k, n, transposes_left, transposes_right] = shape;
  std::vector<T> const left = numbers<T>(m * k, 11), right = numbers<T>(k * n, 7);
  std::vector<T> expected(m * n), actual(m * n);
  for (Index at = 0; at < m * n; ++at) {
    for (Index row = at / n, column = at % n, term = 0; term < k; ++term) {
      expected[at] += left[transposes_left ? term * m + row : row * k + term] *
                      right[transposes_right ? column * k + term : term * n + column];
    }
  }
  Device const device;
  constexpr Index size = sizeof(T);
  auto const upload = [&](std::vector<T> const& values) {
    Memory memory = device.allocate("factor", std::ssize(values) * size);
    device.upload(memory.get(), values.data(), std::ssize(values) * size);
    return memory;
  };
  Memory const a = upload(left), b = upload(right), c = upload(std::vector<T>(m * n, -1));
  Call const product = make_tiled_product(device.space(), "product", shape);
  product(a.get(), b.get(), c.get());
  device.fence();
  device.download(actual.data(), c.get(), m * n * size);
  EXPECT_EQ(actual, expected) << m << " x " << k << " x " << n << transposes_left
                              << transposes_right;
}

TEST(TiledProduct, IsExactForEveryBlockShapeAndTranspose) {
  constexpr Index shapes[][3] = {{1, 1, 1},      {5, 2001, 3},   {700, 33, 10}, {10, 17, 700},
                                 {40, 999, 61},  {131, 70, 129}, {65, 16, 300}, {132, 600, 8},
                                 {20, 260, 100}, {68, 20, 72}};
  for (auto const& [m, k, n] : shapes) {
    for (int turned = 0; turned < 4; ++turned) {
      expect_product<float>({Type::float32, m, k, n, turned % 2 == 1, turned >= 2});
      expect_product<double>({Type::float64, m, k, n, turned % 2 == 1, turned >= 2});
    }
  }
}

}  // namespace
}  // namespace tally::engine
