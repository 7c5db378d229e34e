#pragma once

// What a file holds, for people who are about to write a `load`.

#include <tally/ops/shape.hpp>

#include <filesystem>
#include <optional>

namespace tally::io {

/// An array, a sparse matrix, a table or its column, or a link. All of its text is printable.
struct Entry {
  std::string name;            ///< What `load` takes as `dataset`; empty if it takes none.
  std::optional<Shape> shape;  ///< Absent for a link that does not lead to an array.
  std::string type;            ///< As stored: `uint16`, `big-endian float32`, `string`, `group`.
  std::string compression;     ///< `shuffle, deflate`; empty if there is none.
  std::string link;            ///< The target of a soft or external link.
  bool is_numeric = false;     ///< Whether `load` can read it.
  bool dangles = false;
};

struct Listing {
  std::string format;  ///< `HDF5`, `classic netCDF`, `NumPy`, `Matrix Market` or `text table`.
  std::vector<Entry> entries;
};

/// Throws InputError naming the file and the cause.
Listing list_file(std::filesystem::path const& path);

}  // namespace tally::io
