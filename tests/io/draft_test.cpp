// Records that go to the output before the run has ended.

#include "files.hpp"

#include <tally/io/detail/backlog.hpp>
#include <tally/io/draft.hpp>

#include <fstream>
#include <future>
#include <numeric>
#include <thread>

namespace tally::io::test {
namespace {

class Drafts : public Files {};

TEST_F(Drafts, TakePiecesFromManyThreadsInAnyOrder) {
  Shape const shape{5, 3, 400009};
  std::vector<std::int32_t> numbers(element_count(shape));
  std::iota(numbers.begin(), numbers.end(), 0);
  std::vector<std::byte> const bytes = Array::of(numbers).bytes;

  Draft draft(folder / "out.h5");
  auto const array = draft.add(Storage::int32, {Index{1} << 50, shape[1], shape[2]});
  constexpr Index piece = 4 * 100003, writers = 4;
  std::vector<std::thread> threads(writers);
  for (Index k = 0; k < writers; ++k) {
    threads[k] = std::thread([&, k] {
      for (Index at = (std::ssize(bytes) / piece - k) * piece; at >= 0; at -= writers * piece) {
        auto const part = std::span(bytes).subspan(at, std::min(piece, std::ssize(bytes) - at));
        k == 0 ? array->write(at, part) : array->write_behind(at, part);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();

  Results const results{{{.name = "r", .array = {Storage::int32, shape}, .in_file = array}}};
  write_results(folder / "copy.h5", results);
  EXPECT_FALSE(fs::exists(folder / "out.h5"));
  draft.finish(results);
  for (char const* name : {"out.h5", "copy.h5"})
    EXPECT_TRUE(read_results(folder / name).results[0].array.bytes == bytes) << name;
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 2);
}

TEST_F(Drafts, LeaveManyPiecesInFewFilesAndThenInNone) {
  auto const count_files = [&] {
    std::ifstream mappings("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(mappings, line);)
      count += line.find("/waiting.h5.") == std::string::npos ? 0 : 1;
    return count;
  };
  detail::Backlog backlog(folder / "waiting.h5", 100000);
  std::promise<void> release;
  std::shared_future<void> const released = release.get_future();
  std::vector<std::byte> given, taken;
  for (int k = 0; k <= 300; ++k) {
    std::vector const piece(k < 300 ? 999 : 250000, static_cast<std::byte>(k));
    given.insert(given.end(), piece.begin(), piece.end());
    backlog.add(piece, [&](std::span<std::byte const> copy) {
      released.wait();
      taken.insert(taken.end(), copy.begin(), copy.end());
    });
  }
  EXPECT_EQ(count_files(), 4);
  release.set_value();
  backlog.clear();
  EXPECT_TRUE(taken == given);
  EXPECT_EQ(count_files(), 0);
  EXPECT_TRUE(fs::is_empty(folder));
}

TEST_F(Drafts, ReportAWriteThatFailsBehindAndLeaveNoFile) {
  {
    Draft draft(folder / "out.h5");
    auto const array = draft.add(Storage::float64, {2, 10});
    std::vector<std::byte> row(80);
    array->write_behind(800, row);
    EXPECT_THAT([&] { array->read(0, row); },
                testing::ThrowsMessage<RunError>(HasSubstr("cannot write")));
  }
  EXPECT_TRUE(fs::is_empty(folder));
}

}  // namespace
}  // namespace tally::io::test
