// HDF5 and .npy files, whole and frame by frame.

#include "files.hpp"

#include <tally/io/detail/hdf5/handle.hpp>

#include <cmath>
#include <numeric>
#include <random>

namespace tally::io::test {
namespace {

using namespace std::string_literals;
using detail::hdf5::check;
using detail::hdf5::Handle;

std::string npy(std::string const& type, std::string const& shape, std::string const& data,
                bool is_fortran = false, char version = 1) {
  std::string const header = "{'descr': " + type +
                             ", 'fortran_order': " + (is_fortran ? "True" : "False") +
                             ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

std::vector<double> counting(Index count, double first = 0) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

struct Dataset {
  Shape shape;
  std::vector<hsize_t> chunk;
  bool is_filtered = false;
  double first = 0;
  std::optional<double> scale;
};

/// Writes `/x`: big-endian int32 that count from `first`.
void write_hdf5(fs::path const& path, Dataset const& spec) {
  Handle const file(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
  Handle const properties(H5Pcreate(H5P_DATASET_CREATE));
  if (!spec.chunk.empty())
    check(H5Pset_chunk(properties, static_cast<int>(spec.chunk.size()), spec.chunk.data()));
  if (spec.is_filtered) {
    check(H5Pset_shuffle(properties));
    check(H5Pset_deflate(properties, 1));
    check(H5Pset_fletcher32(properties));
  }
  Handle const dataset(H5Dcreate2(file, "x", H5T_STD_I32BE, detail::hdf5::make_space(spec.shape),
                                  H5P_DEFAULT, properties, H5P_DEFAULT));
  auto const numbers = counting(element_count(spec.shape), spec.first);
  check(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers.data()));
  if (!spec.scale) return;
  Handle const attribute(H5Acreate2(dataset, "scale_factor", H5T_NATIVE_DOUBLE,
                                    detail::hdf5::make_space({}), H5P_DEFAULT, H5P_DEFAULT));
  check(H5Awrite(attribute, H5T_NATIVE_DOUBLE, &*spec.scale));
}

std::vector<double> read_frames(Frames& frames, Index first, Index count) {
  Array array{frames.description().storage, frames.description().shape};
  array.shape[0] = count;
  array.bytes.resize(element_count(array.shape) * size_of(array.storage));
  frames.read(first, count, array.bytes);
  return values(array);
}

std::vector<double> stream(Request const& request, std::optional<int> axis, Index batch) {
  auto const frames = open_frames(request, axis);
  std::vector<double> all;
  for (Index first = 0, total = frames->description().shape[0]; first < total; first += batch) {
    auto const some = read_frames(*frames, first, std::min(batch, total - first));
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

/// `counting` with one axis moved to the front.
std::vector<double> counting_along(Shape const& shape, int axis) {
  detail::Split const split(shape, axis);
  std::vector<double> numbers;
  for (Index frame = 0; frame < split.extent; ++frame)
    for (Index outer = 0; outer < split.outer; ++outer)
      for (Index inner = 0; inner < split.inner; ++inner)
        numbers.push_back(
            static_cast<double>((outer * split.extent + frame) * split.inner + inner));
  return numbers;
}

using Npy = Files;

TEST_F(Npy, ReadsEveryVersionAndByteOrder) {
  for (char const version : {'\1', '\2', '\3'}) {
    auto const path = write("a", npy("'>i2'", "(3,)", "\0\1\0\2\xff\xff"s, false, version));
    EXPECT_THAT(values(load({path})), ElementsAre(1, 2, -1));
  }
  EXPECT_THAT(values(load({write("a", npy("'<f2'", "()", "\0\x3e"s))})), ElementsAre(1.5));
  EXPECT_EQ(load({write("a", npy("'|b1'", "(1,)", "\7"))}).bytes[0], std::byte{1});
}

TEST_F(Npy, TransposesFortranOrder) {
  auto const path = write("a", npy("'|u1'", "(2, 3)", "\1\4\2\5\3\6", true));
  EXPECT_THAT(values(load({path})), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(stream({path}, 0, 1), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(stream({path}, -1, 2), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST_F(Npy, RefusesWithTheCause) {
  std::pair<std::string, char const*> const cases[] = {
      {npy("'|O'", "(1,)", ""), "Python objects"},
      {npy("[('a', '<i4')]", "(1,)", "1234"), "structured"},
      {npy("'<c8'", "(1,)", "12345678"), "'<c8'"},
      {npy("'<i4'", "(2,)", "1234"), "truncated"},
      {npy("'<i4'", "(2 2)", ""), "corrupt"},
      {npy("'<i4'", "(-1,)", ""), "negative"},
      {npy("'<i4'", "(4294967296, 4294967296)", ""), "too large"},
      {npy("'<u8'", "(1,)", std::string(8, '\xff')), "does not fit"}};
  for (auto const& test : cases)
    EXPECT_THAT(refusal([&] { load({write("a", test.first)}); }), HasSubstr(test.second));
}

using Streaming = Files;

TEST_F(Streaming, GivesTheSameFramesForEveryLayoutAxisAndBatch) {
  Shape const shape = {11, 6, 5};
  Dataset const layouts[] = {{shape},
                             {shape, {1, 6, 5}},
                             {shape, {4, 4, 2}},
                             {shape, {4, 6, 5}, true},
                             {shape, {3, 4, 2}, true},
                             {shape, {11, 1, 5}, true}};
  for (Dataset const& layout : layouts) {
    write_hdf5(folder / "a", layout);
    EXPECT_EQ(values(load({folder / "a"})), counting_along(shape, 0));
    for (int axis = 0; axis < 3; ++axis)
      for (Index const batch : {1, 3, 9, 11})
        EXPECT_EQ(stream({folder / "a"}, axis, batch), counting_along(shape, axis));
  }
}

TEST_F(Streaming, SharesLargeReadsAmongThreads) {
  Shape const shape = {9, 200, 301};
  for (Dataset const& layout : {Dataset{shape}, Dataset{shape, {2, 64, 301}, true}}) {
    write_hdf5(folder / "a", layout);
    EXPECT_TRUE(stream({folder / "a"}, 0, 5) == counting_along(shape, 0));
    EXPECT_TRUE(stream({folder / "a"}, 1, 77) == counting_along(shape, 1));
  }
}

/// Some rows of each of the arrays, of shape `shape`, that lie end to end in `numbers`.
std::vector<double> rows_of(std::vector<double> const& numbers, Shape const& shape, Rows rows) {
  detail::Split const split(shape, 0);
  std::vector<double> kept;
  for (Index k = 0; k < std::ssize(numbers); ++k) {
    Index const row = k / split.inner % split.extent - rows.first;
    if (row >= 0 && row < rows.count) kept.push_back(numbers[k]);
  }
  return kept;
}

template <class Read>
std::vector<double> filled(Storage storage, std::size_t count, Read const& read) {
  Array array{
      storage, {static_cast<Index>(count)}, std::vector<std::byte>(count * size_of(storage))};
  read(std::span(array.bytes));
  return values(array);
}

void expect_rows_of_frames(Request const& request, std::optional<int> axis) {
  auto const frames = open_frames(request, axis);
  Shape const& shape = frames->description().shape;
  Shape const frame(shape.begin() + 1, shape.end());
  auto const whole = stream(request, axis, shape[0]);
  for (Rows const rows : {Rows{0, 1}, Rows{1, 1}, Rows{1, frame[0] - 1}, Rows{frame[0], 0}}) {
    auto const expected = rows_of(whole, frame, rows);
    auto const read = [&](std::span<std::byte> out) {
      frames->read(0, 1, out, out.empty() ? rows : Rows{0, 1});
      for (Index first = 0; first < shape[0]; first += 3)
        frames->read(first, std::min<Index>(3, shape[0] - first),
                     out.subspan(first * (out.size() / shape[0])), rows);
    };
    EXPECT_TRUE(filled(frames->description().storage, expected.size(), read) == expected)
        << to_string(shape) << ", rows from " << rows.first;
  }
}

void expect_rows(Request const& request) {
  auto const source = open_source(request);
  Shape const& shape = source->description().shape;
  for (Rows const rows : {Rows{0, 1}, Rows{1, shape[0] - 1}, Rows{shape[0], 0}}) {
    auto const expected = rows_of(values(load(request)), shape, rows);
    EXPECT_TRUE(filled(source->description().storage, expected.size(),
                       [&](auto out) { source->read(out, rows); }) == expected);
  }
  EXPECT_THROW(source->read({}, Rows{1, shape[0]}), std::out_of_range);
  for (int axis = 0; axis < std::ssize(shape); ++axis) expect_rows_of_frames(request, axis);
  expect_rows_of_frames(request, {});
}

using SomeRows = Files;

TEST_F(SomeRows, AreThoseOfTheWholeInEveryFormat) {
  for (Dataset const& layout :
       {Dataset{{5, 6, 4, 3}}, Dataset{{4, 3, 1500}}, Dataset{{11, 6, 5}, {4, 4, 2}},
        Dataset{{11, 6, 5}, {3, 4, 2}, true}, Dataset{{4, 40, 50}, {3, 30, 50}}}) {
    write_hdf5(folder / "a", layout);
    expect_rows({folder / "a"});
  }
  std::string bytes(120, 0);
  std::iota(bytes.begin(), bytes.end(), 0);
  for (bool const is_fortran : {false, true})
    expect_rows({write("b", npy("'|u1'", "(4, 5, 3, 2)", bytes, is_fortran))});
  expect_rows({write("c", "1 2 3\n4 5 6\n7 8 9\n")});
  expect_rows({TALLY_INPUTS "/temperature.nc", "tas"});
}

TEST_F(SomeRows, SpanAStackOfFiles) {
  write_hdf5(folder / "a1", {.shape = {4, 3}, .scale = 0.5});
  write_hdf5(folder / "a2", {.shape = {4, 3}, .scale = 10});
  expect_rows_of_frames({folder / "a?"}, 0);
  expect_rows_of_frames({folder / "a?"}, {});
}

TEST_F(SomeRows, LeaveTheRestOfTheFileUnread) {
  auto const bytes_read = [] {
    std::string label;
    Index bytes = -1;
    std::ifstream("/proc/self/io") >> label >> bytes;
    return bytes;
  };
  if (bytes_read() < 0) GTEST_SKIP() << "this system does not count reads";
  Shape const shape = {3, 64, 8192};
  std::vector<std::byte> out(shape[0] * 8 * shape[2] * 4);
  for (Dataset const& layout :
       {Dataset{shape}, Dataset{shape, {1, 64, 8192}}, Dataset{shape, {1, 8, 8192}}}) {
    write_hdf5(folder / "a", layout);
    Index const before = bytes_read();
    open_frames({folder / "a"}, 0)->read(0, 3, out, Rows{8, 8});
    EXPECT_LT(bytes_read() - before, fs::file_size(folder / "a") / 4);
  }
}

TEST_F(Streaming, ReadsInAnyOrder) {
  write_hdf5(folder / "a", {{20, 2}, {4, 2}, true});
  auto const frames = open_frames({folder / "a"}, 0);
  for (Index const first : {13, 2, 17, 0})
    EXPECT_EQ(read_frames(*frames, first, 3), counting(6, 2.0 * static_cast<double>(first)));
}

Picks random_picks(std::mt19937& random, Index extent) {
  auto const below = [&](Index limit) { return static_cast<Index>(random() % limit); };
  Index const start = below(extent), step = std::array{1, 1, 1, 2, 5, -1, -3}[below(7)];
  if (below(5) > 0)
    return Picks(1 + below((step > 0 ? extent - 1 - start : start) / std::abs(step) + 1), start,
                 step);
  std::vector<Index> list(1 + below(9));
  for (Index& index : list) index = below(extent);
  return Picks(list);
}

TEST_F(Streaming, GivesAnyChoiceOfFramesInAnyBatches) {
  constexpr Index side = 13, size = side * side * side;
  std::mt19937 random(1);
  for (auto const& chunk : {std::vector<hsize_t>{}, {1, 13, 13}, {4, 5, 6}, {13, 2, 13}}) {
    for (int part : {0, 1})
      write_hdf5(folder / ("a" + std::to_string(part)),
                 {{side, side, side}, chunk, !chunk.empty(), double(part * size)});
    for (int trial = 0; trial < 60; ++trial) {
      int const axis = trial % 3;
      std::vector const picks{random_picks(random, 2 * side), random_picks(random, side),
                              random_picks(random, side)};
      std::vector<double> expected, found;
      for (Index k = 0; k < picks[0].size() * picks[1].size() * picks[2].size(); ++k) {
        Index const frame = picks[0][k / picks[2].size() / picks[1].size()];
        Shape at{picks[1][k / picks[2].size() % picks[1].size()], picks[2][k % picks[2].size()]};
        at.insert(at.begin() + axis, frame % side);
        Index const place = frame / side * size + (at[0] * side + at[1]) * side + at[2];
        expected.push_back(static_cast<double>(place));
      }
      auto const frames = open_frames({folder / "a*"}, axis)->select(picks);
      for (Index first = 0, count = 0; first < picks[0].size(); first += count) {
        count = std::min<Index>(1 + random() % 6, picks[0].size() - first);
        std::ranges::copy(read_frames(*frames, first, count), std::back_inserter(found));
      }
      ASSERT_EQ(found, expected) << "trial " << trial;
    }
  }
}

TEST_F(Streaming, DoesNotGoBackToAChunk) {
  write_hdf5(folder / "a", {{8, 2}, {8, 2}, true});
  auto const frames = open_frames({folder / "a"}, 0);
  EXPECT_EQ(read_frames(*frames, 0, 3), counting(6));
  fs::resize_file(folder / "a", 0);
  EXPECT_EQ(read_frames(*frames, 3, 5), counting(10, 6));
}

TEST_F(Streaming, JoinsFilesInNaturalOrder) {
  folder /= "[a]";
  fs::create_directory(folder);
  write_hdf5(folder / "run_1", {{2, 2}});
  write_hdf5(folder / "run_2", {.shape = {3, 2}, .first = 4});
  write_hdf5(folder / "run_3", {{0, 2}});
  write_hdf5(folder / "run_10", {.shape = {2, 2}, .first = 10});
  for (Index const batch : {1, 3, 7}) EXPECT_EQ(stream({folder / "run_*"}, 0, batch), counting(14));
  EXPECT_EQ(open_frames({folder / "run_1*"}, {})->description().shape, (Shape{2, 2, 2}));
  EXPECT_EQ(open_frames({folder / "run_*"}, 0)->description().files.size(), 4U);
  folder = folder.parent_path();
}

TEST_F(Streaming, OrdersNumbersByValueWhateverTheirZeros) {
  std::vector<fs::path> files;
  for (char const* const name : {"r", "r0", "r00", "r0a", "r002", "r2", "r02a", "r2b", "r09",
                                 "r010", "r10", "r099", "r100", "r-1", "r.5", "r_1"})
    write_hdf5(files.emplace_back(folder / name), {{1}});
  EXPECT_EQ(open_frames({folder / "r*"}, 0)->description().files, files);
}

TEST_F(Streaming, DecodesFilesThatArePackedDifferently) {
  write_hdf5(folder / "a1", {.shape = {2}, .first = 1, .scale = 0.5});
  write_hdf5(folder / "a2", {.shape = {2}, .first = 1, .scale = 10});
  EXPECT_EQ(open_frames({folder / "a1"}, 0)->description().encoding.scale, 0.5);
  EXPECT_EQ(open_frames({folder / "a?"}, 0)->description().encoding, Encoding{});
  EXPECT_THAT(stream({folder / "a?"}, 0, 3), ElementsAre(0.5, 1, 10, 20));
  EXPECT_THAT(stream({folder / "a?", "x", true}, 0, 3), ElementsAre(1, 2, 1, 2));
}

TEST_F(Streaming, ChecksEveryFileWhenItOpens) {
  auto const opening = [&](char const* pattern, int axis = 0) {
    return refusal([&] { open_frames({folder / pattern}, axis); });
  };
  write_hdf5(folder / "a1", {{2, 3}});
  write_hdf5(folder / "a2", {{2, 4}});
  EXPECT_THAT(opening("a*"), HasSubstr("a2: its frames have the shape (4,), but they have (3,)"));
  EXPECT_THAT(opening("a1", 2), HasSubstr("axis 2"));
  EXPECT_THAT(opening("b*"), HasSubstr("no file matches"));
  fs::resize_file(folder / "a2", fs::file_size(folder / "a2") - 1);
  EXPECT_THAT(opening("a*"), HasSubstr("a2: the file is truncated"));
}

TEST_F(Streaming, NoticesAFileThatChanges) {
  write_hdf5(folder / "a", {{2, 3}});
  auto const frames = open_frames({folder / "a"}, 0);
  write_hdf5(folder / "a", {{2, 4}});
  EXPECT_THAT(refusal([&] { read_frames(*frames, 0, 1); }), HasSubstr("has changed"));
}

TEST(PublicData, GivesItsExpectedValues) {
  fs::path const data = TALLY_SHARED_DATA;
  if (!fs::exists(data)) GTEST_SKIP() << data << " is absent";
  auto const sum = [&](char const* file, char const* dataset) {
    double total = 0;
    for (double const value : values(load({data / file, dataset})))
      total += std::isnan(value) ? 0 : value;
    return total;
  };
  EXPECT_NEAR(sum("example-femm-thetaMode.h5", "/data/1/meshes/B/z"), 7.159159187688798, 1e-12);
  EXPECT_EQ(sum("test_file.hdf5", "/nD_Datasets/3D_int32"), 499500);
  EXPECT_NEAR(sum("gistemp.csv", "Jan"), 12.24, 1e-12);
  EXPECT_EQ(load({data / "NumAcc4.dat"}).shape, Shape{1001});

  Description const noy = open_frames({data / "noy_cmip6.nc", "noy"}, 0)->description();
  EXPECT_THAT(noy.encoding.missing, ElementsAre(ops::Scalar::of(1e20F)));
  EXPECT_EQ(noy.axes[0]->attributes.at("calendar"), "360_day");
  EXPECT_EQ(noy.axes[2], open_source({data / "noy_cmip6.nc", "lat"})->description().axes[0]);
}

}  // namespace
}  // namespace tally::io::test
