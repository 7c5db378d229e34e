// A slab of a row-major file is runs of neighbouring elements. Workers share the runs, and read
// through short gaps between them, which costs less than a system call for each.

#include <tally/io/detail/file.hpp>
#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail {
namespace {

/// A system call costs about as much as copying this many bytes.
constexpr Index call_bytes = 4096;

class ContiguousReader final : public Reader {
 public:
  ContiguousReader(std::shared_ptr<Bytes const> file, Index offset, Shape shape, StoredType type)
      : file_(std::move(file)), offset_(offset), type_(type) {
    description = {type.storage, std::move(shape)};
    metadata.is_uint64 = type.is_uint64;
    file_->require(offset_);
    file_->require(offset_ + element_count(description.shape) * type_.size());
  }

  void read(Slab const& slab, std::byte* out) const override {
    Shape const& shape = description.shape;
    auto const last_cut_before = [&](int axis) {
      for (--axis; axis > 0 && slab.extent[axis] == shape[axis];) --axis;
      return std::max(axis, 0);
    };
    Index const size = type_.size();
    Index const first = slab.offset_in(shape);
    int const run_axis = last_cut_before(static_cast<int>(shape.size()));
    Split const runs(slab.extent, run_axis);
    Index const length = runs.extent * runs.inner;
    if (runs.outer == 1) {
      return share(length, size, [&](Index begin, Index end) {
        read({first + begin, 1, end - begin, end - begin}, out + begin * size);
      });
    }

    // Runs are evenly spaced within a plane, which reaches back to the previous axis that is cut.
    int const plane_axis = last_cut_before(run_axis);
    Index const per_plane = runs.outer / Split(slab.extent, plane_axis).outer;
    Index const stride = shape[run_axis] * runs.inner;
    Shape const strides = strides_of(shape);
    auto const start_of = [&](Index run) {
      Index start = first;
      for (int axis = run_axis; axis-- > 0; run /= slab.extent[axis])
        start += run % slab.extent[axis] * strides[axis];
      return start;
    };
    Index const cost = std::min(stride * size, length * size + call_bytes);
    share(runs.outer, cost, [&](Index begin, Index end) {
      while (begin < end) {
        Index const count = std::min(end - begin, per_plane - begin % per_plane);
        read({start_of(begin), count, length, stride}, out + begin * length * size);
        begin += count;
      }
    });
  }

  Granule granule(int axis) const override {
    if (!file_->is_sequential()) return granule_for_runs(description.shape, axis, type_.size());
    Split const split(description.shape, axis);
    Index const count = split.outer > 1 ? split.extent : 1;
    return {.alignment = count, .count = count, .is_sequential = true};
  }

 private:
  /// Runs of `length` elements, `stride` apart from element `first`.
  struct Runs {
    Index first, count, length, stride;
  };

  void share(Index count, Index item_bytes, std::function<void(Index, Index)> const& task) const {
    if (file_->is_sequential()) return task(0, count);
    share_work(count, item_bytes, task);
  }

  void read(Runs const& runs, std::byte* out) const {
    Index const size = type_.size();
    Index const start = offset_ + runs.first * size;
    if (runs.count > 1 && (runs.stride - runs.length) * size < call_bytes) {
      Buffer with_gaps;
      Index const bytes = ((runs.count - 1) * runs.stride + runs.length) * size;
      file_->read(start, bytes, with_gaps.reserve(bytes));
      copy_block({runs.count, runs.length}, size, with_gaps.data(), {runs.stride, 1}, out,
                 {runs.length, 1});
    } else {
      for (Index run = 0; run < runs.count; ++run)
        file_->read(start + run * runs.stride * size, runs.length * size,
                    out + run * runs.length * size);
    }
    make_native(type_, out, runs.count * runs.length);
  }

  std::shared_ptr<Bytes const> file_;
  Index offset_;
  StoredType type_;
};

}  // namespace

std::unique_ptr<Reader> open_contiguous(std::shared_ptr<Bytes const> file, Index offset,
                                        Shape shape, StoredType type) {
  return std::make_unique<ContiguousReader>(std::move(file), offset, std::move(shape), type);
}

Granule granule_for_runs(Shape const& shape, int axis, Index element_size) {
  Split const split(shape, axis);
  Index const slice_bytes = std::max<Index>(split.inner * element_size, 1);
  return {.count = split.outer == 1 ? 1 : divide_up(call_bytes, slice_bytes),
          .slack = call_bytes / slice_bytes};
}

}  // namespace tally::io::detail
