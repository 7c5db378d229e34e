#pragma once

#include <tally/monitor.hpp>
#include <tally/ranks/world.hpp>

#include <gmock/gmock.h>

#include <cstdlib>

namespace tally::monitor_tests {

namespace fs = std::filesystem;
using Space = Monitor::Space;
using testing::AllOf;
using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Right = Kokkos::View<double**, Kokkos::LayoutRight, Space>;
using Left = Kokkos::View<double**, Kokkos::LayoutLeft, Space>;

/// Sets element (i, j) to `10 * i + j + offset`.
template <class View>
View fill(View view, double offset = 0) {
  auto const host = Kokkos::create_mirror_view(view);
  for (std::size_t i = 0; i < view.extent(0); ++i) {
    for (std::size_t j = 0; j < view.extent(1); ++j)
      host(i, j) = static_cast<double>(10 * i + j) + offset;
  }
  Kokkos::deep_copy(view, host);
  return view;
}

template <class View>
auto interior(View const& view) {
  auto const inside = [&](int axis) { return std::pair<int, int>(1, view.extent_int(axis) - 1); };
  return Kokkos::subview(view, inside(0), inside(1));
}

inline io::Result const& find(io::Results const& results, std::string const& name) {
  for (io::Result const& result : results.results) {
    if (result.name == name) return result;
  }
  throw std::out_of_range("no result is called " + name);
}

template <class T = double>
std::vector<T> values(io::Array const& array) {
  return {array.elements<T>().begin(), array.elements<T>().end()};
}

template <class T = double>
std::vector<T> values(io::Results const& results, std::string const& name) {
  return values<T>(find(results, name).array);
}

inline std::vector<double> times(io::Results const& results, std::string const& name) {
  return values(*find(results, name).row_coordinates.at(0)->coordinate);
}

/// Their names, elements and rows' coordinates.
inline void expect_same(io::Results const& actual, io::Results const& expected) {
  ASSERT_EQ(actual.results.size(), expected.results.size());
  for (io::Result const& model : expected.results) {
    SCOPED_TRACE(model.name);
    io::Result const& own = find(actual, model.name);
    EXPECT_TRUE(own.array == model.array);
    if (!model.is_record) continue;
    EXPECT_TRUE(own.axes[0]->coordinate == model.axes[0]->coordinate);
    ASSERT_EQ(own.row_coordinates.size(), model.row_coordinates.size());
    if (own.row_coordinates.empty()) continue;
    EXPECT_EQ(times(actual, own.name), times(expected, own.name));
  }
}

template <class Error = InputError>
void expect_error(std::function<void()> const& call, char const* a, char const* b = "") {
  EXPECT_THAT(call, ThrowsMessage<Error>(AllOf(HasSubstr(a), HasSubstr(b))));
}

inline Monitor::Options const interpreted{.engine = Monitor::Engine::interpreted};

/// A test for one process, and for all ranks if mpirun starts it. They share a folder.
class AnyRanks : public testing::Test {
 protected:
  void SetUp() override {
#ifdef TALLY_HAS_MPI
    if (ranks::launched_rank() >= 0) all = ranks::duplicate(MPI_COMM_WORLD);
#endif
    rank = all.rank();
    std::string name = fs::temp_directory_path() / "tally-test-XXXXXX";
    ASSERT_TRUE(rank > 0 || mkdtemp(name.data()) != nullptr);
    folder = all.broadcast(name);
    path = folder / "history.h5";
  }

  void TearDown() override {
    meet();
    if (rank == 0) fs::remove_all(folder);
  }

  void meet() const {
    all.together([] {});
  }

  Monitor make_monitor(Monitor::Options const& options = interpreted) const {
#ifdef TALLY_HAS_MPI
    if (all.size() > 1) return Monitor(Space(), MPI_COMM_WORLD, options);
#endif
    return Monitor(Space(), options);
  }

  /// This rank's part of some rows.
  std::pair<int, int> share_of(int rows) const {
    return {rows * rank / all.size(), rows * (rank + 1) / all.size()};
  }

  ranks::Communicator all;
  int rank = 0;
  fs::path folder, path;
};

}  // namespace tally::monitor_tests
