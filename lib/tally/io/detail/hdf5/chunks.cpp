// Each worker takes whole chunks, and holds the Lock only while HDF5 finds or fetches one. A chunk
// goes the shortest way that it can: read from the file's own bytes if it is unfiltered and its
// address is known, else fetched raw and unfiltered here, else through HDF5's ordinary read.

#include <tally/io/detail/hdf5/chunks.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail::hdf5 {
namespace {

/// Threads keep their scratch memory between reads, up to this size.
constexpr Index kept_scratch_bytes = Index{32} << 20;

/// Of an unfiltered chunk too large for its cache, HDF5 reads only what is asked for.
constexpr Index cached_chunk_bytes = Index{1} << 20;

/// Each filter reads from one buffer and writes to the other.
thread_local Buffer scratch[2];

/// Reads the chunks that one slab touches.
class SlabReader {
 public:
  SlabReader(ChunkedArray const& array, Slab const& slab, std::byte* out)
      : array_(array),
        start_(slab.start),
        extent_(slab.extent),
        strides_(strides_of(extent_)),
        chunk_strides_(strides_of(array.chunk)),
        chunk_bytes_(element_count(array.chunk) * array.type.size()),
        out_(out) {
    for (std::size_t axis = 0; axis < extent_.size(); ++axis) {
      Index const chunk = array.chunk[axis];
      grid_.push_back(divide_up(start_[axis] + extent_[axis], chunk) - start_[axis] / chunk);
      chunks_are_runs_ = chunks_are_runs_ && (chunk == 1 || chunk_strides_[axis] == strides_[axis]);
    }
  }

  void read() const {
    share_work(element_count(grid_), chunk_bytes_, [this](Index begin, Index end) {
      Overlap overlap{Shape(grid_.size()), Shape(grid_.size())};
      for (Index number = begin; number < end; ++number) {
        locate(number, overlap);
        read_chunk(overlap);
      }
      for (Buffer& buffer : scratch)
        if (buffer.capacity() > kept_scratch_bytes) buffer = {};
    });
  }

 private:
  /// The part of a chunk that is inside the slab.
  struct Overlap {
    Shape start, extent;
    hsize_t corner[max_rank + 1] = {};  ///< Of the chunk.
    Index in_chunk = 0, in_slab = 0;    ///< Offsets in elements.
  };

  void locate(Index number, Overlap& overlap) const {
    overlap.in_chunk = overlap.in_slab = 0;
    for (auto axis = grid_.size(); axis-- > 0; number /= grid_[axis]) {
      Index const chunk = array_.chunk[axis];
      Index const corner = (start_[axis] / chunk + number % grid_[axis]) * chunk;
      Index const first = std::max(corner, start_[axis]);
      overlap.corner[axis] = corner;
      overlap.start[axis] = first;
      overlap.extent[axis] = std::min(corner + chunk, start_[axis] + extent_[axis]) - first;
      overlap.in_chunk += (first - corner) * chunk_strides_[axis];
      overlap.in_slab += (first - start_[axis]) * strides_[axis];
    }
  }

  void read_chunk(Overlap const& overlap) const {
    Index const size = array_.type.size();
    std::byte* const target = out_ + overlap.in_slab * size;
    std::byte* const direct = chunks_are_runs_ && overlap.extent == array_.chunk ? target : nullptr;
    if (array_.file && read_past_the_lock(overlap, target)) return;
    if (array_.filters.empty() && overlap.extent != array_.chunk &&
        chunk_bytes_ > cached_chunk_bytes && is_run(overlap, chunk_strides_))
      return read_through_hdf5(overlap, target);
    std::uint32_t skipped_filters = 0;
    auto const stored = fetch(overlap, array_.filters.empty() ? direct : nullptr, skipped_filters);
    // HDF5 gives the fill value for a chunk that was never written, or else the real error.
    if (stored.empty()) return read_through_hdf5(overlap, target);
    std::byte const* const data = unfilter(stored, skipped_filters, direct);
    if (data == target) return;
    copy_block(overlap.extent, size, data + overlap.in_chunk * size, chunk_strides_, target,
               strides_);
  }

  /// The number of elements from the overlap's first to its last, in a layout with these strides.
  static Index span_of(Overlap const& overlap, Shape const& strides) {
    Index span = 1;
    for (std::size_t axis = 0; axis < strides.size(); ++axis)
      span += (overlap.extent[axis] - 1) * strides[axis];
    return span;
  }

  static bool is_run(Overlap const& overlap, Shape const& strides) {
    return span_of(overlap, strides) == element_count(overlap.extent);
  }

  void read_through_hdf5(Overlap const& overlap, std::byte* out) const {
    Index const size = array_.type.size();
    Index const bytes = element_count(overlap.extent) * size;
    std::byte* const data = scratch[0].reserve(bytes);
    std::fill_n(data, bytes, std::byte{0});
    move_box(H5Dread, array_.dataset, array_.file_type, overlap.start, overlap.extent, data);
    copy_block(overlap.extent, size, data, strides_of(overlap.extent), out, strides_);
  }

  bool read_past_the_lock(Overlap const& overlap, std::byte* out) const {
    haddr_t address = HADDR_UNDEF;
    hsize_t stored = 0;
#if H5_VERSION_GE(1, 10, 5)
    {
      Lock const lock;
      unsigned skipped = 0;
      if (H5Dget_chunk_info_by_coord(array_.dataset, overlap.corner, &skipped, &address, &stored) <
          0)
        return false;
    }
#endif
    if (address == HADDR_UNDEF || static_cast<Index>(stored) != chunk_bytes_) return false;
    Index const size = array_.type.size();
    Index const bytes = span_of(overlap, chunk_strides_) * size;
    bool const is_direct = is_run(overlap, chunk_strides_) && is_run(overlap, strides_);
    std::byte* const data = is_direct ? out : scratch[0].reserve(bytes);
    array_.file->read(static_cast<Index>(address) + overlap.in_chunk * size, bytes, data);
    if (!is_direct) copy_block(overlap.extent, size, data, chunk_strides_, out, strides_);
    return true;
  }

  /// The chunk as stored, or nothing: in `direct` if given, and otherwise in the first scratch
  /// buffer.
  std::span<std::byte const> fetch(Overlap const& overlap, std::byte* direct,
                                   std::uint32_t& skipped) const {
    Lock const lock;
    hsize_t stored = 0;
    if (H5Dget_chunk_storage_size(array_.dataset, overlap.corner, &stored) < 0 || stored == 0)
      return {};
    auto size = static_cast<std::size_t>(stored);
    if (array_.filters.empty()) require_whole(size);
    std::byte* const data =
        direct != nullptr ? direct : scratch[0].reserve(static_cast<Index>(size));
#if H5_VERSION_GE(2, 0, 0)
    herr_t const status =
        H5Dread_chunk2(array_.dataset, H5P_DEFAULT, overlap.corner, &skipped, data, &size);
#else
    herr_t const status =
        H5Dread_chunk(array_.dataset, H5P_DEFAULT, overlap.corner, &skipped, data);
#endif
    if (status < 0) return {};
    return {data, size};
  }

  /// The first filter, which is undone last, writes to `direct` if that is given.
  std::byte const* unfilter(std::span<std::byte const> data, std::uint32_t skipped,
                            std::byte* direct) const {
    // Between filters a chunk can be larger than at the end, by a checksum or a codec's overhead.
    Index const capacity = chunk_bytes_ + chunk_bytes_ / 64 + 1024;
    int holder = 0;
    for (auto i = array_.filters.size(); i-- > 0;) {
      if ((skipped >> i & 1U) != 0) continue;
      holder = 1 - holder;
      auto const out = i == 0 && direct != nullptr
                           ? std::span(direct, chunk_bytes_)
                           : std::span(scratch[holder].reserve(capacity), capacity);
      data = out.first(array_.filters[i].undo(data, out, array_.filters[i].first_parameter));
    }
    require_whole(data.size());
    return data.data();
  }

  void require_whole(std::size_t bytes) const {
    if (static_cast<Index>(bytes) != chunk_bytes_)
      fail("the file is corrupt: a chunk has {} bytes and should have {}", bytes, chunk_bytes_);
  }

  ChunkedArray const& array_;
  Shape start_, extent_, strides_, chunk_strides_;
  Shape grid_;  ///< How many chunks the slab touches along each axis.
  Index chunk_bytes_;
  bool chunks_are_runs_ = true;
  std::byte* out_;
};

}  // namespace

void ChunkedArray::read(Slab const& slab, std::byte* out) const {
  SlabReader(*this, slab, out).read();
}

Granule ChunkedArray::granule(int axis) const {
  Index across = 1;
  for (int other = 0; other < std::ssize(shape); ++other)
    if (other != axis) across *= std::max<Index>(divide_up(shape[other], chunk[other]), 1);
  return {chunk[axis], chunk[axis] * (filters.empty() ? 1 : divide_up(worker_count(), across))};
}

}  // namespace tally::io::detail::hdf5
