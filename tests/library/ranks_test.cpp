// Results across ranks, against those of one process. It runs on any number of ranks from two.

#include "../run/trace.hpp"
#include "views.hpp"

#include <tally/io/results.hpp>
#include <tally/library/communicator.hpp>
#include <tally/library/write.hpp>

#include <unistd.h>

namespace tally::tests {
namespace {

using testing::HasSubstr;

constexpr Index rows = 37, columns = 23;

/// A rank's part of the whole array. It has a ghost cell all round, so its indices are not the
/// whole's.
struct Box {
  std::array<Index, 2> corner{}, extents{rows, columns};

  Range<2> indices() const { return range(extents[0] + 2, extents[1] + 2).interior(1); }
  Range<2> placed() const { return indices().within({rows, columns}, corner); }

  /// Into uneven parts. Of more than two, the second is empty.
  Box cut(int axis, int part, int parts) const {
    auto const start = [&](Index k) {
      k -= parts > 2 && k == 2 ? 1 : 0;
      return extents[axis] * k * k / (Index{parts} * parts);
    };
    Box box = *this;
    box.corner[axis] += start(part);
    box.extents[axis] = start(part + 1) - start(part);
    return box;
  }
};

struct Field {
  Kokkos::View<double*> values;
  Index row, column;

  KOKKOS_FUNCTION double operator()(Index i, Index j) const {
    return values((row + i - 1) * columns + column + j - 1);
  }
};

struct WholeTerms {
  Field field;
  Index bins;

  KOKKOS_FUNCTION auto operator()(Index i, Index j) const {
    double const x = field(i, j);
    auto const key = static_cast<Index>(x < 0 ? -x : x) % 5;
    return terms(x, x, x, x, key == 0 ? -1 : 1, static_cast<float>(x), key, key, keys(x, key),
                 weighted(key * (bins / 5), x));
  }
};

struct LineTerms {
  Field field;

  KOKKOS_FUNCTION auto operator()(Index i, Index j) const {
    double const x = field(i, j);
    return terms(Kokkos::Array<double, 2>{x, x * 4}, x, static_cast<int>(x) % 3);
  }
};

/// Every kind of operation, into the second row. The first stays zeros.
template <class Workspace>
HostHistory diagnose(Workspace& workspace, History<> history, Range<2> const& indices,
                     Field const& field, Index bins) {
  auto const real = [&](char const* name) { return history.add(name).row(1); };
  auto const whole = [&](char const* name) { return history.add<Index>(name).row(1); };
  tally::reduce(Space(), workspace, indices, WholeTerms{field, bins}, sum(real("sum")),
                mean(real("mean")), variance(real("variance"), 1), norm(real("norm")),
                product(whole("product")), min(history.add<float>("min").row(1)),
                argmin(whole("argmin")), argmax(whole("argmax")),
                histogram2d(history.add<Index>("joint", 4, 5).row(1), {-900, 900}, {0, 5}),
                bincount(history.add("load", bins).row(1)));
  if (indices.whole) {
    reduce_along<0>(Space(), workspace, indices, LineTerms{field},
                    standard_deviation(history.add("spreads", columns, 2).row(1)),
                    mean(history.add("means", columns).row(1)),
                    argmax(history.add<int>("peaks", columns).row(1)));
  }
  return history.to_host();
}

std::vector<double> numbers_of(HostColumn const& column) {
  std::vector<double> numbers(element_count(column.shape));
  visit(column.type, [&]<class T>(T) {
    std::copy_n(static_cast<T const*>(column.data), numbers.size(), numbers.begin());
  });
  return numbers;
}

class Ranks : public testing::Test {
 protected:
  Ranks() {
    int process = getpid();
    MPI_Bcast(&process, 1, MPI_INT, 0, MPI_COMM_WORLD);
    folder = testing::TempDir() + "ranks_" + std::to_string(process);
    if (rank == 0) create_directory(folder);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  // It would hang if a rank were still waiting in one of tally's calls.
  ~Ranks() override {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) remove_all(folder);
  }

  template <class Mode>
  void compare(std::vector<double> const& numbers, Index bins, double tolerance) {
    Workspace alone(space, Mode());
    Workspace across(space, ranks, Mode());
    auto const values = on_device(numbers);
    auto const check = [&](Box const& box, bool is_placed) {
      HostHistory const one = diagnose(alone, {space, 2}, Box().placed(), {values, 0, 0}, bins);
      HostHistory const all =
          diagnose(across, {space, 2, ranks}, is_placed ? box.placed() : box.indices(),
                   {values, box.corner[0], box.corner[1]}, bins);
      for (std::size_t k = 0; k < all.columns.size(); ++k) {
        EXPECT_THAT(numbers_of(all.columns[k]),
                    testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance),
                                       numbers_of(one.columns[k])))
            << all.columns[k].name << " on rank " << rank;
      }
    };
    check(Box().cut(0, rank, size), false);
    check(Box().cut(1, size - 1 - rank, size), true);
    check(Box().cut(0, rank % 2, 2).cut(1, rank / 2, (size + 1 - rank % 2) / 2), true);
  }

  /// Adds up the first `count` of 1, 10, 100.
  template <class View>
  void add_up(View const& result, Index count = 3) {
    tally::reduce(space, workspace, range(count), powers, sum(result));
  }

  Space space;
  Communicator<> ranks{space, MPI_COMM_WORLD};
  int const rank = ranks.rank(), size = ranks.size();
  Workspace<Space, Repeatable, AcrossRanks> workspace{space, ranks};
  History<> history{space, 3, ranks};
  Column<double, 0> total = history.add("total");
  Kokkos::View<double*> powers = on_device(std::vector<double>{1, 10, 100});
  std::filesystem::path folder;
};

TEST_F(Ranks, AgreeWithOneProcess) { compare<Repeatable>(small_numbers(rows * columns), 10, 1e-7); }

// It is in fixed point, and outgrows the first block of states.
TEST_F(Ranks, AgreeOnALargeTable) {
  compare<Repeatable>(small_numbers(rows * columns), kernels::is_gpu<Space> ? 70000 : 530000, 1e-7);
}

TEST_F(Ranks, GiveTheBitsOfOneProcess) {
  compare<Reproducible>(rough_numbers(rows * columns), 10, 0);
}

TEST_F(Ranks, KeepRowsWaitingUntilTheyAreMerged) {
  run::Trace const trace = run::record_trace([&] {
    add_up(total.row(0), 1);
    add_up(total.row(1), 1);
    add_up(total.row(1), rank == 0 ? 0 : 2);
  });
  EXPECT_THAT((std::array{trace.launches, trace.allocations, trace.copies, trace.fences}),
              ElementsAre(3, 0, 0, 0));
  EXPECT_THAT(fetch(total.view()), ElementsAre(0, 0, 0));
  ranks.merge();
  EXPECT_THAT(fetch(total.view()), ElementsAre(size, 11 * (size - 1), 0));
  add_up(total.row(2));
  EXPECT_THAT(fetch(history.to_host()[total]), ElementsAre(size, 11 * (size - 1), 111 * size));
}

TEST_F(Ranks, FillAnyOtherViewAtOnce) {
  Kokkos::View<double> const now("now");
  add_up(now);
  EXPECT_THAT(fetch(now), ElementsAre(111 * size));
  History own(space, 1);
  auto const column = own.add("total");
  add_up(column.row(0), 2);
  EXPECT_EQ(own.to_host()[column](0), 11 * size);
}

TEST_F(Ranks, AllHearOfOneRanksError) {
  std::string const message = refusal([&] {
    add_up(total.row(0), rank == 1 ? 4 : 3);
    history.to_host();
  });
  EXPECT_EQ(message,
            "tally::reduce: the View 'values' has the extents (3), but the range goes from "
            "(0) to (4)" +
                std::string(rank == 1 ? "" : " (on rank 1)"));
  EXPECT_THAT(refusal([&] { ranks.merge(); }), HasSubstr("to (4) (on rank 1)"));
}

TEST_F(Ranks, DoNotWaitForOneThatHasLeft) {
  std::string const message = refusal<std::runtime_error>([&] {
    Communicator const own(space, MPI_COMM_WORLD);
    if (rank == 1) throw std::runtime_error("rank 1 has failed");
    own.merge();
  });
  EXPECT_THAT(message, HasSubstr("rank 1 has failed"));
}

TEST_F(Ranks, RefuseDifferentOperations) {
  if (rank == 0) add_up(total.row(0));
  EXPECT_THAT(refusal([&] { history.to_host(); }), HasSubstr("have made different calls"));
}

TEST_F(Ranks, RefuseDifferentCollectives) {
  EXPECT_THAT(refusal([&] { rank == 0 ? ranks.merge() : void(history.to_host()); }),
              HasSubstr("another rank is in another call"));
}

TEST_F(Ranks, RefuseHistoriesThatDiffer) {
  EXPECT_THAT(refusal([&] { history.to_host(rank == 0 ? 1 : 2); }), HasSubstr("number of rows"));
  Kokkos::deep_copy(total.row(0), rank);
  EXPECT_THAT(refusal([&] { history.to_host(); }), HasSubstr("'total' differs between the ranks"));
}

TEST_F(Ranks, WriteOneFile) {
  add_up(total.row(0));
  HostHistory const host = history.to_host(1);
  EXPECT_THAT(refusal<RunError>([&] { write(folder / "no" / "out.h5", host); }),
              testing::EndsWith("does not exist (on rank 0)"));
  EXPECT_THAT(refusal([&] { write(folder / std::to_string(rank), host); }),
              HasSubstr("not all of them name"));
  write(folder / "out.h5", host);
  io::Results const file = io::read_results(folder / "out.h5");
  EXPECT_EQ(file.ranks, size);
  EXPECT_EQ(file.results[0].array, io::Array::of(std::vector{111.0 * size}));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), 1);
}

TEST_F(Ranks, SaveTheirResultsThoughOneHasFailed) {
  HostHistory const host = history.to_host();
  EXPECT_THAT(refusal([&] {
                add_up(total.row(0), rank == 1 ? 4 : 3);
                write(folder / "out.h5", host);
              }),
              HasSubstr("to (4)"));
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_TRUE(io::is_output(folder / "out.h5"));
}

TEST_F(Ranks, ReplaceNoOutputOfOneAnother) {
  History own(space, 1);
  Kokkos::deep_copy(own.add<int>("rank").view(), rank);
  HostHistory const host = own.to_host();
  write(folder / (std::to_string(rank) + ".h5"), host);

  MPI_Barrier(MPI_COMM_WORLD);
  std::string const message = refusal([&] { write(folder / "out.h5", host); });
  int const has_written = message == "nothing was refused" ? 1 : 0;
  int writers = 0;
  MPI_Allreduce(&has_written, &writers, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_EQ(writers, 1);
  if (has_written != 0)
    EXPECT_EQ(io::read_results(folder / "out.h5").results[0].array.elements<int>()[0], rank);
  else
    EXPECT_THAT(message, HasSubstr("a tally::Communicator"));
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder), {}), size + 1);
}

}  // namespace
}  // namespace tally::tests

// NOLINTNEXTLINE(bugprone-exception-escape): that fails the test, as it should.
int main(int count, char** words) {
  MPI_Init(&count, &words);
  testing::InitGoogleTest(&count, words);
  tally::run::prepare_tracing();
  Kokkos::ScopeGuard const kokkos(count, words);
  int const status = RUN_ALL_TESTS();
  // As in a program that makes its Communicator in `main`.
  tally::Communicator const late(Kokkos::DefaultExecutionSpace(), MPI_COMM_WORLD);
  MPI_Finalize();
  return status;
}
