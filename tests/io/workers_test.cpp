#include <tally/io/detail/workers.hpp>
#include <tally/io/thread_pool.hpp>

#include <gmock/gmock.h>

#include <atomic>
#include <thread>

namespace tally::io::test {
namespace {

constexpr Index large_item = 200 << 10;

TEST(Workers, VisitEachItemOnceWhenCallsNest) {
  constexpr Index side = 100;
  std::vector<int> visits(side * side);
  detail::share_work(side, large_item, [&](Index first, Index last) {
    detail::share_work(side, large_item, [&](Index begin, Index end) {
      for (Index row = first; row < last; ++row)
        for (Index column = begin; column < end; ++column) ++visits[row * side + column];
    });
  });
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(Workers, RethrowOnlyWhenNoTaskIsRunning) {
  std::atomic<int> running = 0;
  auto const task = [&](Index begin, Index) {
    ++running;
    std::this_thread::sleep_for(std::chrono::milliseconds(begin == 0 ? 10 : 50));
    --running;
    if (begin == 0) throw std::range_error("the first range");
  };
  EXPECT_THROW(detail::share_work(30, large_item, task), std::range_error);
  EXPECT_EQ(running, 0);
}

TEST(ThreadPool, RunsTasksInOrderAndKeepsWhatTheyThrow) {
  std::vector<int> order;
  ThreadPool pool;
  for (int i = 0; i < 3; ++i) pool.submit([&order, i] { order.push_back(i); });
  auto last = pool.submit([] { throw std::range_error("the last task"); });
  pool.add_thread();
  EXPECT_THROW(last.get(), std::range_error);
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2));
}

}  // namespace
}  // namespace tally::io::test
