// HDF5 reads on one core, under the Lock. So where a dataset's elements need no conversion, the
// library only says where they lie, and the workers read them. All other datasets go through it.

#include <tally/io/detail/hdf5/dataset.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/chunks.hpp>
#include <tally/io/detail/hdf5/types.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail::hdf5 {
namespace {

bool is_in_netcdf_file(hid_t dataset) {
  return check(H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT)) > 0;
}

bool is_in_one_plain_file(hid_t dataset) {
  Handle const file(H5Iget_file_id(dataset));
  return H5Pget_driver(Handle(H5Fget_access_plist(file))) == H5FD_SEC2;
}

class DatasetReader final : public Reader {
 public:
  DatasetReader(Handle dataset, bool raw, int most_axes) : dataset_(std::move(dataset)) {
    description.shape = shape_of(dataset_);
    check_shape(description.shape, most_axes);
    bool const is_plain = choose_type();
    if (!raw)
      description.encoding =
          read_conventions(metadata_of(dataset_), is_in_netcdf_file(dataset_), type_);
    description.storage = type_.storage;
    chunk_ = check_dependencies(dataset_, description.files);
    Handle const properties(H5Dget_create_plist(dataset_));
    layout_ = check(H5Pget_layout(properties));
    if (is_plain && element_count(description.shape) > 0) choose_fast_path(properties);
  }

  void read(Slab const& slab, std::byte* out) const override {
    if (contiguous_) return contiguous_->read(slab, out);
    Index const count = element_count(slab.extent);
    if (chunked_) {
      chunked_->read(slab, out);
    } else {
      // Where nothing was written and there is no fill value, HDF5 leaves the memory as it was.
      std::fill_n(out, count * type_.size(), std::byte{0});
      move_box(H5Dread, dataset_, memory_type_, slab.start, slab.extent, out);
      if (layout_ == H5D_VIRTUAL) close_sources();
    }
    if (!type_.is_swapped && !type_.is_uint64 && type_.storage != Storage::boolean) return;
    share_work(count, type_.size(), [&](Index begin, Index end) {
      make_native(type_, out + begin * type_.size(), end - begin);
    });
  }

  Granule granule(int axis) const override {
    if (contiguous_) return contiguous_->granule(axis);
    if (chunked_) return chunked_->granule(axis);
    return chunk_.empty() ? Granule{} : Granule{chunk_[axis], chunk_[axis]};
  }

  std::optional<Axis> axis(int axis) const override {
    Handle scale = locked([&] { return scale_of(dataset_, axis); });
    if (!scale.is_open()) return {};
    return read_axis(std::move(scale), description.shape[axis]);
  }

 private:
  /// Returns whether the file's bytes are used as they are.
  bool choose_type() {
    memory_type_ = Handle(H5Dget_type(dataset_));
    auto const plain = plain_type(memory_type_);
    auto const type = plain ? plain : converted_type(memory_type_);
    if (!type) fail("it holds {} values, not numbers", type_name(memory_type_));
    type_ = *type;
    if (!plain) memory_type_ = Handle(H5Tcopy(native_type(type_)));
    return plain.has_value();
  }

  void choose_fast_path(hid_t properties) {
    if (layout_ == H5D_CONTIGUOUS) {
      if (check(H5Pget_external_count(properties)) > 0 || H5Dget_storage_size(dataset_) == 0)
        return;
      haddr_t const offset = H5Dget_offset(dataset_);
      if (offset != HADDR_UNDEF && is_in_one_plain_file(dataset_))
        contiguous_ = open_contiguous(file_of(dataset_), static_cast<Index>(offset),
                                      description.shape, type_);
    } else if (layout_ == H5D_CHUNKED) {
      unsigned options = 0;  // The only one leaves the chunks at the edges unfiltered.
      check(H5Pget_chunk_opts(properties, &options));
      std::vector<Filter> const filters = filters_of(properties);
      if (options == 0 && std::ranges::all_of(filters, &Filter::undo))
        chunked_ = ChunkedArray{dataset_, memory_type_, type_, description.shape, chunk_, filters};
      if (chunked_ && filters.empty() && has_addressable_chunks())
        chunked_->file = std::make_shared<File>(file_of(dataset_));
    }
  }

  /// Some versions of HDF5 give a wrong address after a user block, or where a later axis can grow.
  /// They also search all chunks for each, which pays only if there are few for their size.
  bool has_addressable_chunks() const {
    constexpr Index bytes_per_search_step = 500;
    Handle const file(H5Iget_file_id(dataset_));
    hsize_t user_block = 0;
    check(H5Pget_userblock(Handle(H5Fget_create_plist(file)), &user_block));
    std::vector<hsize_t> limits(chunk_.size());
    check(H5Sget_simple_extent_dims(Handle(H5Dget_space(dataset_)), nullptr, limits.data()));
    Index chunks = 1;
    for (std::size_t axis = 0; axis < chunk_.size(); ++axis) {
      if (axis > 0 && static_cast<Index>(limits[axis]) != description.shape[axis]) return false;
      chunks *= divide_up(description.shape[axis], chunk_[axis]);
    }
    return user_block == 0 && is_in_one_plain_file(dataset_) &&
           chunks < element_count(chunk_) * type_.size() / bytes_per_search_step;
  }

  /// HDF5 keeps every source that it has read open until the virtual dataset is closed.
  void close_sources() const {
    Lock const lock;
    Handle const file(H5Iget_file_id(dataset_));
    hobj_ref_t const reference = reference_to(dataset_);
    dataset_.close();
    dataset_ = Handle(H5Rdereference2(file, H5P_DEFAULT, H5R_OBJECT, &reference));
  }

  mutable Handle dataset_;
  Handle memory_type_;
  StoredType type_;
  H5D_layout_t layout_;
  Shape chunk_;
  std::unique_ptr<Reader> contiguous_;
  std::optional<ChunkedArray> chunked_;
};

}  // namespace

std::unique_ptr<Reader> open_dataset(Handle dataset, bool raw, int most_axes) {
  return std::make_unique<DatasetReader>(std::move(dataset), raw, most_axes);
}

Axis read_axis(Handle scale, Index extent) {
  std::string name;
  Attributes attributes;
  std::unique_ptr<Reader> coordinate;
  {
    Lock const lock;
    name = get_text([&](char* text, std::size_t size) { return H5Iget_name(scale, text, size); });
    name.erase(0, name.rfind('/') + 1);
    Handle const type(H5Dget_type(scale));
    bool const is_numeric = plain_type(type) || converted_type(type);
    if (!is_numeric || is_empty_scale(scale) || shape_of(scale) != Shape{extent}) return {name};
    attributes = metadata_of(scale).texts;
    coordinate = open_dataset(std::move(scale), false);
  }
  return make_axis(std::move(name), std::move(coordinate), std::move(attributes));
}

}  // namespace tally::io::detail::hdf5
