#pragma once

// Turning a file's bytes into native elements, and moving them about.

#include <tally/ops/shape.hpp>

#include <cstddef>
#include <memory>
#include <optional>

namespace tally::io::detail {

/// How elements lie in a file. They have the size of `storage`.
struct StoredType {
  Storage storage = Storage::float64;
  bool is_swapped = false;  ///< In the other byte order.
  bool is_uint64 = false;   ///< Read as int64.

  /// From NumPy's kind (`b`, `i`, `u` or `f`) and size; nothing if there is no such Storage.
  static std::optional<StoredType> of(char kind, Index size, bool is_big_endian);

  Index size() const { return size_of(storage); }

  /// `uint16`, `big-endian float32`.
  std::string name() const;
};

/// Puts elements in native byte order, and makes bools 0 or 1.
void make_native(StoredType type, std::byte* data, Index count);

/// Copies a block of elements between two layouts, whose strides are in elements.
void copy_block(Shape const& extent, Index element_size, std::byte const* from,
                Shape const& from_strides, std::byte* to, Shape const& to_strides);

/// The same on all cores.
void copy_block_in_parallel(Shape const& extent, Index element_size, std::byte const* from,
                            Shape const& from_strides, std::byte* to, Shape const& to_strides);

/// Memory that only grows, and is neither cleared nor kept when it does.
class Buffer {
 public:
  std::byte* reserve(Index bytes) {
    if (bytes > capacity_) {
      *this = {};
      data_.reset(new std::byte[bytes]);
      capacity_ = bytes;
    }
    return data();
  }

  std::byte* data() const { return data_.get(); }
  Index capacity() const { return capacity_; }

 private:
  std::unique_ptr<std::byte[]> data_;
  Index capacity_ = 0;
};

}  // namespace tally::io::detail
