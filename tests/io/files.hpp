#pragma once

#include "../refusal.hpp"

#include <tally/error.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/source.hpp>

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>

namespace tally::io::test {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

/// A test with a folder of its own.
class Files : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::temp_directory_path() / "tally-test-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }

  void TearDown() override { fs::remove_all(folder); }

  fs::path write(std::string const& name, std::string_view content) const {
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
  }

  fs::path folder;
};

inline Array load(Request const& request) {
  auto const source = open_source(request);
  Array array{source->description().storage, source->description().shape};
  array.bytes.resize(element_count(array.shape) * size_of(array.storage));
  source->read(array.bytes);
  return array;
}

inline std::vector<double> values(Array const& array) { return detail::values_of<double>(array); }

}  // namespace tally::io::test
