// The portable path's files, on the Kokkos at hand.

#include <tally/engine/calls.hpp>
#include <tally/engine/device.hpp>

#include <gmock/gmock.h>

namespace tally::engine {
namespace {

TEST(Portable, SortsOnACopyAndDownloadsTheOrder) {
  Runtime const runtime;
  Device const device;
  std::array const lines{3.0, 1.0, 2.0, 0.0, 5.0, -5.0};
  Memory const operand = device.allocate("operand", sizeof(lines));
  Memory const result = device.allocate("result", sizeof(lines));
  device.upload(operand.get(), lines.data(), sizeof(lines));

  Call const sort =
      make_routine(device.space(), "sort", {ops::Routine::argsort, 1, Type::float64, {2, 3}});
  auto const replay = device.capture([&] { sort(nullptr, operand.get(), result.get()); });
  replay();
  device.mark()();

  std::array<Index, lines.size()> order{};
  device.downloader()(order.data(), result.get(), sizeof(order));
  EXPECT_THAT(order, testing::ElementsAre(1, 2, 0, 2, 0, 1));
  EXPECT_GT(device.free_bytes(), 0);
}

}  // namespace
}  // namespace tally::engine
