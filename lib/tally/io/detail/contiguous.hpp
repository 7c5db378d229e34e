#pragma once

#include <tally/io/detail/elements.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>

namespace tally::io::detail {

/// A row-major array that lies whole in a file, read on all cores with no library in between.
class ContiguousArray {
 public:
  /// Throws InputError if the file is too short for it.
  ContiguousArray(std::filesystem::path const& path, Index offset, Shape shape, StoredType type);

  void read(Slab const& slab, std::byte* out) const;
  Granule granule(int axis) const;

 private:
  /// Runs of `length` elements, `stride` apart from element `first`.
  struct Runs {
    Index first, count, length, stride;
  };

  void read(Runs const& runs, std::byte* out) const;

  File file_;
  Index offset_;
  Shape shape_;
  StoredType type_;
};

/// Along a later axis of a row-major file, a slab is many runs, which should not be too short.
Granule granule_for_runs(Shape const& shape, int axis, Index element_size);

}  // namespace tally::io::detail
