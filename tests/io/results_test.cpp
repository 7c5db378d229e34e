// The output file: what is written reads back, and nothing else is harmed.

#include "files.hpp"

#include <tally/io/detail/replacement.hpp>
#include <tally/io/results.hpp>

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

namespace tally::io::test {
namespace {

Array zeros(Shape const& shape, Storage storage = Storage::float64) {
  return {storage, shape, std::vector<std::byte>(element_count(shape) * size_of(storage))};
}

std::shared_ptr<Axis const> axis(std::string const& name, std::vector<double> const& coordinate) {
  return std::make_shared<Axis const>(Axis{name, Array::of(coordinate)});
}

std::vector<std::string> axis_names(Result const& result) {
  std::vector<std::string> names;
  names.reserve(result.axes.size());
  for (auto const& each : result.axes) names.push_back(each->name);
  return names;
}

/// In a child process, which must not return to the tests.
[[noreturn]] void write_for_ever(fs::path const& path, Results const& results) {
  try {
    while (true) write_results(path, results);
  } catch (RunError const&) {
    std::abort();
  }
}

class Output : public Files {
 protected:
  fs::path path() const { return folder / "out.h5"; }

  std::vector<Result> round_trip(std::vector<Result> results) const {
    write_results(path(), {std::move(results)});
    return read_results(path()).results;
  }

  Index file_count() const { return std::distance(fs::directory_iterator(folder), {}); }
};

TEST_F(Output, KeepsTheRootAttributes) {
  Results const written{{},
                        "stopped",
                        "x = 1  # é\n",
                        {{"n", "5"}, {"file", R"("a\", b")"}},
                        "1.2",
                        "Serial",
                        "",
                        "compiled",
                        0.25,
                        true,
                        3};
  write_results(path(), written);
  Results const read = read_results(path());
  EXPECT_EQ(read.status, written.status);
  EXPECT_EQ(read.deck, written.deck);
  EXPECT_EQ(read.parameters, written.parameters);
  EXPECT_EQ(read.engine, written.engine);
  EXPECT_EQ(read.loop_seconds, written.loop_seconds);
  EXPECT_TRUE(read.reproducible);
  EXPECT_EQ(read.ranks, 3);
  EXPECT_FALSE(read_checkpoint(path()));
}

TEST_F(Output, KeepsACheckpointApartFromTheResults) {
  Checkpoint const checkpoint{{{"empty", ""}, {"long", std::string(200'000, 'a') + "é\n"}},
                              {{"x", Array::of<float>({1.5F, -0.0F})},
                               {"iteration", zeros({}, Storage::int64)},
                               {"flags", {Storage::boolean, {2}, {std::byte{1}, std::byte{0}}}},
                               {"nothing", zeros({2, 0})}}};
  for (char const* name : {"x", "checkpoint"}) {
    write_results(path(), {.results = {{name, zeros({3})}}, .checkpoint = checkpoint});
    EXPECT_TRUE(read_checkpoint(path()) == checkpoint);
    Results const read = read_results(path());
    EXPECT_FALSE(read.checkpoint);
    ASSERT_EQ(read.results.size(), 1U);
    EXPECT_EQ(read.results[0].name, name);
  }
}

TEST_F(Output, IsWholeAndAloneWheneverItsWriterIsKilled) {
  Results const results{{{"x", zeros({1 << 14})}}};
  write_results(path(), results);
  for (int pause = 0; pause < 20; ++pause) {
    pid_t const writer = fork();
    ASSERT_GE(writer, 0);
    if (writer == 0) write_for_ever(path(), results);
    std::this_thread::sleep_for(std::chrono::microseconds(700 * pause));
    kill(writer, SIGKILL);
    waitpid(writer, nullptr, 0);
    EXPECT_TRUE(read_results(path()).results[0].array == results.results[0].array);
    EXPECT_LE(file_count(), 2);
  }
  write_results(path(), results);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, SparesTemporariesThatMayHaveAWriter) {
  detail::Replacement const here(path());
  fs::path const elsewhere = write(".out.h5.tally-0a0a0a0a.999999999.0.tmp", "");
  round_trip({});
  EXPECT_EQ(file_count(), 3);
  fs::last_write_time(elsewhere, fs::last_write_time(elsewhere) - std::chrono::hours(2));
  round_trip({});
  EXPECT_FALSE(fs::exists(elsewhere));
  EXPECT_TRUE(fs::exists(here.path()));
}

TEST_F(Output, KeepsEveryTypeAndShapeInOrder) {
  std::vector<Result> const written = {{"z", Array::of<float>({1.5F, -2})},
                                       {"flag", zeros({}, Storage::boolean)},
                                       {"nothing", zeros({2, 0}, Storage::int32)},
                                       {"größe", Array::of<Index>({1})}};
  auto const read = round_trip(written);
  ASSERT_EQ(read.size(), written.size());
  for (std::size_t i = 0; i < read.size(); ++i) {
    EXPECT_EQ(read[i].name, written[i].name);
    EXPECT_TRUE(read[i].array == written[i].array) << written[i].name;
  }
  EXPECT_THAT(axis_names(read[2]), ElementsAre("nothing_axis0", "nothing_axis1"));
}

TEST_F(Output, KeepsCoordinatesAndBounds) {
  auto const time = std::make_shared<Axis const>(
      Axis{"time", Array::of<double>({15, 45}), {}, {{"units", "days"}}});
  auto const bin =
      std::make_shared<Axis const>(Axis{"bin", Array::of<double>({0.5}), zeros({1, 2})});
  Result const read =
      round_trip({{"h", zeros({2, 1}), {axis("iteration", {0, 1}), bin}, true, {time}}})[0];
  EXPECT_TRUE(read.is_record);
  EXPECT_TRUE(*read.axes[1] == *bin);
  ASSERT_EQ(read.row_coordinates.size(), 1U);
  EXPECT_TRUE(*read.row_coordinates[0] == *time);
}

TEST_F(Output, SharesEqualAxesAndTellsOthersApart) {
  auto const x = axis("x", {1, 2});
  auto const read = round_trip({{"a", zeros({2, 2}), {x, x}},
                                {"b", zeros({2, 2}), {axis("x", {1, 2}), axis("x", {3, 4})}},
                                {"c", zeros({1, 1}), {axis("a", {0}), axis("../y z", {0})}}});
  EXPECT_THAT(axis_names(read[0]), ElementsAre("x", "x_1"));
  EXPECT_THAT(axis_names(read[1]), ElementsAre("x", "x_2"));
  EXPECT_THAT(axis_names(read[2]), ElementsAre("a_1", "_._y_z"));
}

TEST_F(Output, GivesManyRecordsOneIterationAxis) {
  std::vector<Result> written(300, {"", zeros({2}), {axis("iteration", {0, 1})}, true});
  for (std::size_t i = 0; i < written.size(); ++i) written[i].name = "r" + std::to_string(i);
  EXPECT_THAT(axis_names(round_trip(written).back()), ElementsAre("iteration"));
}

TEST_F(Output, LeavesTheEarlierFileIfAWriteFails) {
  round_trip({{"earlier", zeros({})}});
  rlimit original{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &original), 0);
  rlimit const small{1 << 16, original.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &small), 0);
  std::string const message = refusal<RunError>([&] { round_trip({{"x", zeros({1 << 16})}}); });
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &original), 0);
  EXPECT_THAT(message, HasSubstr("ulimit -f"));
  EXPECT_EQ(read_results(path()).results[0].name, "earlier");
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Output, IsCheckedBeforeTheRun) {
  std::vector<fs::path> const inputs = {write("input", "1\n")};
  fs::create_hard_link(inputs[0], folder / "hard");
  fs::create_symlink("input", folder / "soft");
  auto const checking = [&](fs::path const& target, bool force, Index bytes = 0) {
    return refusal([&] { check_output(target, inputs, force, bytes); });
  };
  EXPECT_THAT(checking(folder / "absent" / "out.h5", true), HasSubstr("does not exist"));
  EXPECT_THAT(checking(folder, true), HasSubstr("is a directory"));
  EXPECT_THAT(checking(folder / "hard", true), HasSubstr("is an input"));
  EXPECT_THAT(checking(folder / "soft", true), HasSubstr("is an input"));
  EXPECT_THAT(checking(path(), true, Index{1} << 62), HasSubstr("too little disk"));
  EXPECT_THAT(checking(write("out.h5", "notes"), false), HasSubstr("--force"));
  EXPECT_NO_THROW(check_output(path(), inputs, true, 0));
  round_trip({});
  EXPECT_NO_THROW(check_output(path(), inputs, false, 0));
  EXPECT_EQ(file_count(), 4);
}

TEST(ResultName, IsRefusedOnlyIfTheFileCannotHoldIt) {
  for (char const* name : {"int", "main", "time", "_x", "größe"})
    EXPECT_FALSE(refuse_name(name)) << name;
  for (char const* name : {"", "iteration", "a/b", "a\nb", "\xff"})
    EXPECT_TRUE(refuse_name(name)) << name;
}

}  // namespace
}  // namespace tally::io::test
