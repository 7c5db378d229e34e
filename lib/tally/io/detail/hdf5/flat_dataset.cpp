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

Handle dataset_properties() {
  Handle properties(H5Pcreate(H5P_DATASET_CREATE));
  check(H5Pset_attr_creation_order(properties, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
  check(H5Pset_obj_track_times(properties, false));
  return properties;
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
  Handle const creation = dataset_properties(), access(H5Pcreate(H5P_DATASET_ACCESS));
  check(H5Pset_chunk(creation, rank, chunk.data()));
  check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  check(H5Pset_chunk_cache(access, 0, 0, 1));
  Handle const space(H5Screate_simple(rank, extents.data(), most.data()));
  dataset_ = Handle(H5Dcreate_anon(file, native_type({storage}), space, creation, access));
}

template <class F>
void FlatDataset::for_each_box(Index offset, Index bytes, F const& f) const {
  Index const size = size_of(storage_);
  std::vector<Index> const strides = strides_of(shape_);
  Handle const space(H5Dget_space(dataset_));
  for (Index next = offset / size, end = (offset + bytes) / size; next < end;) {
    std::size_t along = 0;
    while (next % strides[along] != 0 || strides[along] > end - next) ++along;
    Extents start, count;
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
      Index const first = next / strides[axis] % shape_[axis];
      start.push_back(first);
      count.push_back(axis < along ? 1
                                   : std::min(shape_[axis] - first, (end - next) / strides[axis]));
    }
    check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr));
    f(make_space({count.begin(), count.end()}), space, next * size - offset);
    next += static_cast<Index>(count[along]) * strides[along];
  }
}

void FlatDataset::read(Index offset, std::span<std::byte> out) const {
  Lock const lock;
  for_each_box(offset, std::ssize(out), [&](hid_t memory, hid_t file, Index from) {
    check(H5Dread(dataset_, native_type({storage_}), memory, file, H5P_DEFAULT, &out[from]));
  });
}

void FlatDataset::write(Index offset, std::span<std::byte const> bytes) {
  Lock const lock;
  Index const row_bytes = element_count({shape_.begin() + 1, shape_.end()}) * size_of(storage_);
  if (Index const rows = divide_up(offset + std::ssize(bytes), row_bytes); rows > shape_[0]) {
    shape_[0] = rows;
    check(H5Dset_extent(dataset_, Extents(shape_.begin(), shape_.end()).data()));
  }
  for_each_box(offset, std::ssize(bytes), [&](hid_t memory, hid_t file, Index from) {
    check(H5Dwrite(dataset_, native_type({storage_}), memory, file, H5P_DEFAULT, &bytes[from]));
  });
}

}  // namespace tally::io::detail::hdf5
