#include "views.hpp"

#include <tally/io/results.hpp>
#include <tally/library/write.hpp>

#include <unistd.h>

#include <fstream>

namespace tally::tests {
namespace {

class ThreeRows : public testing::Test {
 protected:
  ThreeRows() {
    for (int i = 0; i < 2; ++i) {
      Kokkos::deep_copy(energy.row(i), 0.5 + i);
      filled(table.row(i), std::vector{i, 10, 20, 30, 40, 50});
    }
  }
  ~ThreeRows() override { std::filesystem::remove(path); }

  History<> history{Space(), 3};
  Column<double, 0> energy = history.add("energy");
  Column<int, 2> table = history.add<int>("table", 2, 3);
  std::filesystem::path path = testing::TempDir() + "history_" + std::to_string(getpid()) + ".h5";
};

TEST_F(ThreeRows, AreCopiedToTheHost) {
  auto const energies = history.to_host()[energy];
  Kokkos::deep_copy(energy.row(0), 7);
  EXPECT_THAT(fetch(energies), ElementsAre(0.5, 1.5, 0));
  auto const tables = history.to_host(2)[table];
  EXPECT_EQ(tables.extent(0), 2U);
  EXPECT_EQ(tables(1, 0, 0), 1);
  EXPECT_EQ(tables(1, 1, 2), 50);
}

TEST_F(ThreeRows, AreWrittenInFormatOne) {
  write(path, history.to_host(0));
  write(path, history.to_host(2));
  io::Results const file = io::read_results(path);
  ASSERT_EQ(file.results.size(), 2U);
  EXPECT_EQ(file.status, "complete");
  EXPECT_EQ(file.results[0].name, "energy");
  EXPECT_EQ(file.results[0].array, io::Array::of(std::vector{0.5, 1.5}));
  io::Result const& tables = file.results[1];
  EXPECT_TRUE(tables.is_record);
  EXPECT_THAT(tables.array.shape, ElementsAre(2, 2, 3));
  EXPECT_EQ(tables.array.elements<int>()[11], 50);
  EXPECT_EQ(tables.axes[0]->name, "iteration");
  EXPECT_EQ(tables.axes[0]->coordinate, io::Array::of(std::vector<Index>{0, 1}));
}

struct Twice {
  KOKKOS_FUNCTION auto operator()(Index i) const { return terms(i, i, keys(i, i)); }
};

TEST_F(ThreeRows, AreWrittenWithTheirDeviceAndTheEdgesThatAllShare) {
  Space const space;
  Workspace workspace(space);
  auto const fixed = history.add<Index>("fixed", 2), moving = history.add<Index>("moving", 2);
  auto const joint = history.add<Index>("joint", 2, 1);
  for (int i = 0; i < 3; ++i) {
    tally::reduce(space, workspace, range(4), Twice{}, histogram(fixed.row(i), 1, 4),
                  histogram(moving.row(i), 0, 1 + i % 2),
                  histogram2d(joint.row(i), {1, 4}, {0, 8}));
  }
  write(path, history.to_host());
  io::Results const file = io::read_results(path);
  EXPECT_EQ(file.device, kernels::device_name(space));

  auto const edges = [&](int result, int axis) {
    auto const& along = file.results[result].axes[axis];
    auto const bounds =
        along && along->bounds ? along->bounds->elements<double>() : std::span<double const>();
    return std::vector(bounds.begin(), bounds.end());
  };
  EXPECT_THAT(edges(2, 1), ElementsAre(1, 2.5, 2.5, 4));
  EXPECT_EQ(file.results[2].axes[1]->coordinate, io::Array::of(std::vector{1.75, 3.25}));
  EXPECT_THAT(edges(3, 1), testing::IsEmpty());
  EXPECT_EQ(file.results[4].axes[1]->name, "bin");
  EXPECT_THAT(edges(4, 2), ElementsAre(0, 8));
}

TEST_F(ThreeRows, SpareAnotherKindOfFile) {
  std::ofstream(path) << "notes";
  EXPECT_THAT(refusal([&] { write(path, history.to_host()); }),
              testing::EndsWith("exists and is not a tally output"));
  EXPECT_EQ(file_size(path), 5U);
  EXPECT_THROW(write(path / "below.h5", history.to_host()), RunError);
}

TEST_F(ThreeRows, RefuseWhatTheyLack) {
  EXPECT_EQ(refusal([&] { energy.row(3); }), "tally::Column: 'energy' has 3 rows, and no row 3");
  EXPECT_EQ(refusal([&] { history.to_host(4); }),
            "tally::History: it has 3 rows, and cannot copy 4");
  EXPECT_EQ(refusal([&] { history.add("energy"); }),
            "tally::History: it has a column 'energy' already");
  EXPECT_EQ(refusal([&] { history.add("profile", -1); }),
            "tally::History: 'profile' cannot have the extents (3, -1)");
  auto const stranger = History(Space(), 1).add("stranger");
  EXPECT_THAT(refusal([&] { history.to_host()[stranger]; }), testing::HasSubstr("'stranger'"));
}

TEST_F(ThreeRows, TakeOnlyNamesThatAFileTakes) {
  for (std::string const& name :
       std::vector<std::string>{"", "iteration", "a/b", "a b", "_nc4_non_coord_x", "int", "2nd",
                                std::string(200, 'x'), std::string(201, 'x')}) {
    EXPECT_EQ(refusal([&] { history.add(name); }).starts_with("tally::History"),
              io::refuse_name(name).has_value())
        << name;
  }
}

}  // namespace
}  // namespace tally::tests
