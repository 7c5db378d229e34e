// An output whose records grow.

#include "files.hpp"

#include <tally/io/journal.hpp>
#include <tally/io/rows.hpp>

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <numeric>
#include <thread>

namespace tally::io::test {
namespace {

class Journals : public Files {
 protected:
  /// A record whose row i is `width` times i, one of rows with no elements, and one with no rows.
  static Results rows(Index first, Index end, Index width = 3) {
    std::vector<Index> iterations(end - first), elements;
    std::iota(iterations.begin(), iterations.end(), first);
    for (Index const i : iterations) elements.insert(elements.end(), width, i);
    auto const axis = std::make_shared<Axis const>(Axis{"iteration", Array::of(iterations)});
    auto const none =
        std::make_shared<Axis const>(Axis{"iteration_rare", Array::of(std::vector<Index>())});
    Array wide = Array::of(elements);
    wide.shape = {end - first, width};
    return {.results = {{"wide", wide, {axis, nullptr}, true},
                        {"hollow", {Storage::float32, {end - first, 0}}, {axis, nullptr}, true},
                        {"rare", {Storage::boolean, {0}}, {none}, true}},
            .status = end < 100 ? "complete" : "stopped",
            .steps = end};
  }

  static void expect_rows(Results results, Index count, Index width = 3) {
    Results const expected = rows(0, count, width);
    EXPECT_EQ(results.steps, count);
    EXPECT_EQ(results.status, expected.status);
    ASSERT_EQ(results.results.size(), 3);
    for (std::size_t k = 0; k < 3; ++k) {
      bring_in(results.results[k]);
      EXPECT_TRUE(results.results[k].array == expected.results[k].array) << k;
      EXPECT_TRUE(*results.results[k].axes[0] == *expected.results[k].axes[0]) << k;
    }
  }

  fs::path path() const { return folder / "out.h5"; }
};

TEST_F(Journals, AreWholeAfterEachAppend) {
  Destination destination(path());
  Journal journal(destination, rows(0, 0));
  Index count = 0;
  for (Index const more : {2, 0, 5, 3000, 1}) {
    journal.append(rows(count, count + more));
    expect_rows(read_results(path()), count += more);
  }
  expect_rows(join_rows(journal.read(), rows(count, count + 2)), count + 2);
}

Index bytes_moved() {
  std::ifstream file("/proc/self/io");
  std::string name;
  Index read = 0, written = 0;
  file >> name >> read >> name >> written;
  return read + written;
}

TEST_F(Journals, TouchOnlyTheNewRows) {
  Destination destination(path());
  Journal journal(destination, rows(0, 1000, 1000));
  journal.append(rows(1000, 1001, 1000));
  Index const before = bytes_moved();
  if (before == 0) GTEST_SKIP() << "the kernel does not count";
  for (Index row = 1001; row < 1005; ++row) journal.append(rows(row, row + 1, 1000));
  EXPECT_LT(bytes_moved() - before, fs::file_size(path()) / 10);
}

TEST_F(Journals, LeaveAloneWhatOthersHold) {
  Destination destination(path());
  Journal journal(destination, rows(0, 2));
  Results const open = read_results(path(), 0);
  struct stat first {
  }, third{};
  ::stat(path().c_str(), &first);
  journal.append(rows(2, 4));
  fs::create_hard_link(path(), folder / "kept.h5");
  journal.append(rows(4, 6));
  ::stat(path().c_str(), &third);
  EXPECT_NE(first.st_ino, third.st_ino);
  journal.append(rows(6, 8));
  expect_rows(open, 2);
  expect_rows(read_results(folder / "kept.h5"), 4);
  expect_rows(read_results(path()), 8);
}

TEST_F(Journals, GoOnAfterALackOfRoom) {
  Destination destination(path());
  Journal journal(destination, rows(0, 2));
  journal.append(rows(2, 3));
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  rlimit const tight{1 << 20, usual.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &tight);
  EXPECT_THROW(journal.append(rows(3, 90000)), RunError);
  ::setrlimit(RLIMIT_FSIZE, &usual);
  expect_rows(read_results(path()), 3);
  journal.append(rows(3, 90000));
  expect_rows(read_results(path()), 90000);
}

TEST_F(Journals, SurviveAKillAtAnyMoment) {
  for (int delay = 0; delay < 20; ++delay) {
    int ends[2] = {};
    ASSERT_EQ(::pipe(ends), 0);
    pid_t const child = ::fork();
    if (child == 0) {
      Destination destination(path());
      Journal journal(destination, rows(0, 0, 500));
      for (Index count = 0; ::write(ends[1], &count, sizeof count) > 0; count += 7)
        journal.append(rows(count, count + 7, 500));
      std::_Exit(1);
    }
    ::close(ends[1]);
    Index flushed = 0;
    EXPECT_GT(::read(ends[0], &flushed, sizeof flushed), 0);
    std::this_thread::sleep_for(std::chrono::microseconds(delay * 730));
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    while (::read(ends[0], &flushed, sizeof flushed) > 0) {
    }
    ::close(ends[0]);
    Results const results = read_results(path());
    EXPECT_GE(results.steps, flushed);
    expect_rows(results, *results.steps, 500);
  }
  Destination destination(path());
  std::ignore = Journal(destination, rows(0, 1));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

}  // namespace
}  // namespace tally::io::test
