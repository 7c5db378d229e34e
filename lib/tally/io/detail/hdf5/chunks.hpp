#pragma once

#include <tally/io/detail/file.hpp>
#include <tally/io/detail/hdf5/filters.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io::detail::hdf5 {

/// A chunked dataset of a plain type. HDF5 only fetches its chunks; their filters are undone on all
/// cores, straight into the caller's memory where a chunk is contiguous there.
struct ChunkedArray {
  hid_t dataset, file_type;  ///< Not owned.
  StoredType type;
  Shape shape, chunk;
  std::vector<Filter> filters;  ///< Each has an `undo`.

  /// If set, unfiltered chunks are read from it on all cores, and HDF5 only says where they lie.
  std::shared_ptr<File const> file;

  void read(Slab const& slab, std::byte* out) const;
  Granule granule(int axis) const;
};

}  // namespace tally::io::detail::hdf5
