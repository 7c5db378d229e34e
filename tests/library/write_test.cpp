// Ranks that write without a Communicator. Each process here plays them in turn, by setting what a
// launcher would; ranks_test.cpp has real ones that write at once.

#include "../refusal.hpp"

#include <tally/io/results.hpp>
#include <tally/library/write.hpp>

#include <gmock/gmock.h>

#include <unistd.h>

namespace tally::tests {
namespace {

class Launched : public testing::Test {
 protected:
  Launched() { create_directory(folder); }
  ~Launched() override {
    for (char const* name : {"PMI_RANK", "PMI_SIZE", "PMIX_NAMESPACE"}) unsetenv(name);
    remove_all(folder);
  }

  /// The file's one number says who wrote it.
  std::string write_as(int rank, char const* job) const {
    setenv("PMI_SIZE", "2", 1);
    setenv("PMI_RANK", std::to_string(rank).c_str(), 1);
    job != nullptr ? setenv("PMIX_NAMESPACE", job, 1) : unsetenv("PMIX_NAMESPACE");
    return refusal([&] { write(path, {{{"writer", Type::int32, {1}, &rank, {}}}, 1, "Serial"}); });
  }

  int writer() const { return io::read_results(path).results[0].array.elements<int>()[0]; }

  std::string const written = "nothing was refused";
  std::filesystem::path const folder = testing::TempDir() + "launched_" + std::to_string(getpid());
  std::filesystem::path const path = folder / "out.h5";
};

TEST_F(Launched, ARankReplacesItsOwnOutputAndAnEarlierJobs) {
  EXPECT_EQ(write_as(0, "first"), written);
  EXPECT_EQ(write_as(0, "first"), written);
  EXPECT_THAT(write_as(1, "first"), testing::AllOf(testing::HasSubstr("rank 0 of this job has"),
                                                   testing::HasSubstr("tally::Communicator")));
  EXPECT_EQ(writer(), 0);
  EXPECT_EQ(write_as(1, "second"), written);
  EXPECT_EQ(writer(), 1);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

TEST_F(Launched, JobsWithoutNamesAreToldApartByTheirTime) {
  EXPECT_EQ(write_as(0, nullptr), written);
  EXPECT_THAT(write_as(1, nullptr), testing::HasSubstr("rank 0 of this job has"));
  last_write_time(path, last_write_time(path) - std::chrono::hours(24));
  EXPECT_EQ(write_as(1, nullptr), written);
  EXPECT_EQ(writer(), 1);
}

}  // namespace
}  // namespace tally::tests
