#include <tally/io/array.hpp>

#include <algorithm>

namespace tally::io {
namespace {

/// Calls `f(in the whole, in the slice, bytes)` for each run of a slice's neighbouring elements.
template <class F>
void for_each_run(Array const& whole, int axis, Index index, F const& f) {
  Index const run = strides_of(whole.shape)[axis] * size_of(whole.storage);
  Index const count = whole.shape[axis];
  for (Index at = 0; at * count < std::ssize(whole.bytes); at += run)
    f(at * count + index * run, at, run);
}

}  // namespace

Array slice(Array const& array, int axis, Index index) {
  Array part{array.storage, array.shape};
  part.shape.erase(part.shape.begin() + axis);
  part.bytes.resize(array.bytes.size() / array.shape[axis]);
  for_each_run(array, axis, index, [&](Index from, Index to, Index bytes) {
    std::copy_n(array.bytes.begin() + from, bytes, part.bytes.begin() + to);
  });
  return part;
}

Array stack(std::span<Array const> slices, int axis) {
  Array array{slices[0].storage, slices[0].shape};
  array.shape.insert(array.shape.begin() + axis, std::ssize(slices));
  array.bytes.resize(slices[0].bytes.size() * slices.size());
  for (Index k = 0; k < std::ssize(slices); ++k) {
    for_each_run(array, axis, k, [&](Index to, Index from, Index bytes) {
      std::copy_n(slices[k].bytes.begin() + from, bytes, array.bytes.begin() + to);
    });
  }
  return array;
}

Array corner(Array array, std::span<Index const> extents) {
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    Index const stride = strides_of(array.shape)[axis] * size_of(array.storage);
    std::vector<std::byte> bytes;
    for (auto line = array.bytes.begin(); line != array.bytes.end();
         line += stride * array.shape[axis])
      bytes.insert(bytes.end(), line, line + stride * extents[axis]);
    array.bytes = std::move(bytes);
    array.shape[axis] = extents[axis];
  }
  return array;
}

}  // namespace tally::io
