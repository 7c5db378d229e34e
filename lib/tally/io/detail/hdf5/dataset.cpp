// HDF5 reads on one core, under the Lock. So where a dataset's elements need no conversion, the
// library only says where they lie, and the workers read them. All other datasets go through it.

#include <tally/io/detail/hdf5/dataset.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/hdf5/attributes.hpp>
#include <tally/io/detail/hdf5/chunks.hpp>
#include <tally/io/detail/hdf5/dialects.hpp>
#include <tally/io/detail/hdf5/types.hpp>
#include <tally/io/detail/hdf5/virtual.hpp>
#include <tally/io/detail/text.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail::hdf5 {
namespace {

bool is_in_one_plain_file(hid_t dataset) {
  Handle const file(H5Iget_file_id(dataset));
  return H5Pget_driver(Handle(H5Fget_access_plist(file))) == H5FD_SEC2;
}

class DatasetReader final : public Reader {
 public:
  DatasetReader(Handle dataset, int most_axes, MemberPath const& path)
      : dataset_(std::move(dataset)) {
    Member const member(Handle(H5Dget_type(dataset_)), path);
    Shape& shape = description.shape = shape_of(dataset_);
    rank_ = std::ssize(shape);
    shape.insert(shape.end(), member.shape.begin(), member.shape.end());
    check_shape(shape, most_axes);
    bool const is_plain = choose_type(member) && path.empty() && member.shape.empty();
    description.storage = type_.storage;
    if (path.empty()) metadata = metadata_of(dataset_);
    metadata.is_uint64 = type_.is_uint64;
    metadata.is_growing = is_growing(dataset_);
    chunk_ = check_dependencies(dataset_, description.files);
    Handle const properties(H5Dget_create_plist(dataset_));
    layout_ = check(H5Pget_layout(properties));
    if (is_plain && element_count(description.shape) > 0) choose_fast_path(properties);
    if (layout_ == H5D_VIRTUAL) virtual_.emplace(std::exchange(dataset_, {}));
  }

  void read(Slab const& slab, std::byte* out) const override {
    if (contiguous_) return contiguous_->read(slab, out);
    Index const count = element_count(slab.extent);
    if (chunked_) {
      chunked_->read(slab, out);
    } else {
      read_nested(slab, description.shape, rank_, type_.size(), out,
                  [&](Slab const& outer, Index bytes, std::byte* to) {
                    // Where nothing was written and there is no fill value, HDF5 leaves the memory
                    // as it was.
                    std::fill_n(to, element_count(outer.extent) * bytes, std::byte{0});
                    if (virtual_) return virtual_->read(memory_type_, outer, to);
                    move_box(H5Dread, dataset_, memory_type_, outer.start, outer.extent, to);
                  });
    }
    if (!type_.is_swapped && type_.storage != Storage::boolean) return;
    share_work(count, type_.size(), [&](Index begin, Index end) {
      make_native(type_, out + begin * type_.size(), end - begin);
    });
  }

  Granule granule(int axis) const override {
    if (contiguous_) return contiguous_->granule(axis);
    if (chunked_) return chunked_->granule(axis);
    return axis >= std::ssize(chunk_) ? Granule{} : Granule{chunk_[axis], chunk_[axis]};
  }

  std::optional<Axis> label(int axis, Index extent) const override {
    if (axis >= rank_) return {};
    Handle scale = locked(
        [&] { return virtual_ ? scale_of(virtual_->open(), axis) : scale_of(dataset_, axis); });
    if (!scale.is_open()) return {};
    return read_axis(std::move(scale), extent);
  }

 private:
  /// Returns whether the file's bytes are used as they are.
  bool choose_type(Member const& member) {
    auto const plain = plain_type(member.type);
    auto const type = plain ? plain : converted_type(member.type);
    if (auto const fields = member.children(); !fields.empty())
      fail("it holds compound values; add a slash to its name, and one of {}", join(fields));
    if (!type) fail("it holds {} values, not numbers", type_name(member.type));
    type_ = *type;
    memory_type_ = member.alone(plain ? member.type : native_type(type_));
    return plain.has_value();
  }

  void choose_fast_path(hid_t properties) {
    if (layout_ == H5D_CONTIGUOUS) {
      if (check(H5Pget_external_count(properties)) > 0 || H5Dget_storage_size(dataset_) == 0)
        return;
      haddr_t const offset = H5Dget_offset(dataset_);
      if (offset != HADDR_UNDEF && is_in_one_plain_file(dataset_))
        contiguous_ = open_contiguous(std::make_shared<File>(file_of(dataset_)),
                                      static_cast<Index>(offset), description.shape, type_);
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

  Handle dataset_;  ///< Empty if it is virtual.
  std::optional<VirtualDataset> virtual_;
  Handle memory_type_;
  StoredType type_;
  Index rank_;  ///< Without the axes that lie within its elements.
  H5D_layout_t layout_;
  Shape chunk_;
  std::unique_ptr<Reader> contiguous_;
  std::optional<ChunkedArray> chunked_;
};

}  // namespace

std::unique_ptr<Reader> open_dataset(Handle dataset, int most_axes, MemberPath const& member) {
  return std::make_unique<DatasetReader>(std::move(dataset), most_axes, member);
}

Axis read_axis(Handle scale, Index extent) {
  std::string name;
  std::unique_ptr<Reader> coordinate;
  {
    Lock const lock;
    name = get_text([&](char* text, std::size_t size) { return H5Iget_name(scale, text, size); });
    name.erase(0, name.rfind('/') + 1);
    Handle const type(H5Dget_type(scale));
    bool const is_numeric = plain_type(type) || converted_type(type);
    if (!is_numeric || is_empty_scale(scale) || shape_of(scale).size() != 1) return {name};
    coordinate = open_array(std::move(scale));
  }
  // A writer may have got further with the coordinate than with the data.
  if (coordinate->metadata.is_growing && coordinate->description.shape[0] > extent)
    coordinate = pick(std::move(coordinate), {Picks(extent)}, 0);
  if (coordinate->description.shape != Shape{extent}) return {name};
  return make_axis(std::move(name), std::move(coordinate));
}

}  // namespace tally::io::detail::hdf5
