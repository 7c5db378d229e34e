#include <tally/io/detail/hdf5/flat_dataset.hpp>

#include <tally/io/detail/hdf5/types.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail::hdf5 {
namespace {

using Extents = std::vector<hsize_t>;

/// Neighbouring elements, cut evenly so that no chunk is mostly empty.
Extents chunk_for(Shape const& shape, Index element_bytes) {
  Extents chunk(shape.size());
  Index room = FlatDataset::chunk_bytes / element_bytes;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    chunk[axis] = divide_up(shape[axis], divide_up(shape[axis], room));
    room = std::max<Index>(room / shape[axis], 1);
  }
  return chunk;
}

}  // namespace

Handle growing_properties(Shape shape, Storage storage) {
  // A short history stays small, and so does what is rewritten to add a row.
  constexpr Index narrow_chunk_bytes = 16 << 10;
  for (Index& extent : shape) extent = std::max<Index>(extent, 1);
  shape[0] = 1;
  shape[0] = divide_up(narrow_chunk_bytes, element_count(shape) * size_of(storage));
  Handle creation = creation_properties(H5P_DATASET_CREATE);
  Extents const chunk = chunk_for(shape, size_of(storage));
  check(H5Pset_chunk(creation, static_cast<int>(chunk.size()), chunk.data()));
  return creation;
}

Handle growing_space(Shape const& shape) {
  Extents const extents(shape.begin(), shape.end());
  Extents most = extents;
  most[0] = H5S_UNLIMITED;
  return Handle(H5Screate_simple(static_cast<int>(shape.size()), extents.data(), most.data()));
}

FlatDataset::FlatDataset(Handle dataset, Storage storage)
    : dataset_(std::move(dataset)), storage_(storage) {
  Lock const lock;
  shape_ = shape_of(dataset_);
}

FlatDataset::FlatDataset(hid_t file, Storage storage, Shape const& shape)
    : storage_(storage), shape_(shape) {
  Lock const lock;
  Index const row_bytes = element_count({shape.begin() + 1, shape.end()}) * size_of(storage);
  shape_[0] = std::min(shape[0], (Index{1} << 60) / row_bytes);
  Extents const most(shape_.begin(), shape_.end()), chunk = chunk_for(shape_, size_of(storage));
  shape_[0] = 0;
  Extents const extents(shape_.begin(), shape_.end());
  int const rank = static_cast<int>(shape.size());

  // With no fill and no cache, bytes go straight to their place in the file.
  Handle const creation = creation_properties(H5P_DATASET_CREATE),
               access(H5Pcreate(H5P_DATASET_ACCESS));
  check(H5Pset_chunk(creation, rank, chunk.data()));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  check(H5Pset_chunk_cache(access, 0, 0, 1));
  Handle const space(H5Screate_simple(rank, extents.data(), most.data()));
  dataset_ = Handle(H5Dcreate_anon(file, native_type({storage}), space, creation, access));
}

void FlatDataset::move_bytes(auto transfer, Index offset, auto bytes) const {
  Index const size = size_of(storage_);
  std::vector<Index> const strides = strides_of(shape_);
  for (Index next = offset / size, end = (offset + std::ssize(bytes)) / size; next < end;) {
    std::size_t along = 0;
    while (next % strides[along] != 0 || strides[along] > end - next) ++along;
    Shape start, count;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      Index const first = next / strides[axis] % shape_[axis];
      start.push_back(first);
      count.push_back(axis < along ? 1
                                   : std::min(shape_[axis] - first, (end - next) / strides[axis]));
    }
    move_box(transfer, dataset_, native_type({storage_}), start, count,
             &bytes[next * size - offset]);
    next += count[along] * strides[along];
  }
}

void FlatDataset::read(Index offset, std::span<std::byte> out) const {
  Lock const lock;
  move_bytes(H5Dread, offset, out);
}

void FlatDataset::write(Index offset, std::span<std::byte const> bytes) {
  Lock const lock;
  Index const row_bytes = element_count({shape_.begin() + 1, shape_.end()}) * size_of(storage_);
  if (Index const rows = divide_up(offset + std::ssize(bytes), row_bytes); rows > shape_[0]) {
    shape_[0] = rows;
    check(H5Dset_extent(dataset_, Extents(shape_.begin(), shape_.end()).data()));
  }
  move_bytes(H5Dwrite, offset, bytes);
}

}  // namespace tally::io::detail::hdf5
