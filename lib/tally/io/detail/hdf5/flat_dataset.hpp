#pragma once

#include <tally/io/detail/hdf5/handle.hpp>
#include <tally/io/results.hpp>

namespace tally::io::detail::hdf5 {

/// For a dataset that gets rows a few at a time, with no end. Callers hold the Lock.
Handle growing_properties(Shape shape, Storage storage);
Handle growing_space(Shape const& shape);

/// A dataset as the bytes of its elements, in row-major order. Each call takes the Lock, and throws
/// InputError.
class FlatDataset : public FileArray {
 public:
  static constexpr Index chunk_bytes = 4 << 20;

  FlatDataset(Handle dataset, Storage storage);
  /// A new one with no name and no rows. `shape` starts with the most that it can get.
  FlatDataset(hid_t file, Storage storage, Shape const& shape);

  void read(Index offset, std::span<std::byte> out) const override;
  /// Adds rows as they are needed.
  void write(Index offset, std::span<std::byte const> bytes);

  hid_t id() const { return dataset_; }
  void close() { dataset_.close(); }

 private:
  /// Calls `move_box` for each box that some elements make up.
  void move_bytes(auto transfer, Index offset, auto bytes) const;

  Handle dataset_;
  Storage storage_;
  Shape shape_;
};

}  // namespace tally::io::detail::hdf5
