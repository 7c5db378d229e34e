#include <tally/io/detail/contiguous.hpp>

#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail {
namespace {

/// A system call costs about as much as copying this many bytes.
constexpr Index call_bytes = 4096;

}  // namespace

ContiguousArray::ContiguousArray(std::filesystem::path const& path, Index offset, Shape shape,
                                 StoredType type)
    : file_(path), offset_(offset), shape_(std::move(shape)), type_(type) {
  file_.require(offset_);
  file_.require(offset_ + element_count(shape_) * type_.size());
}

void ContiguousArray::read(Slab slab, std::byte* out) const {
  Split const split(shape_, slab.axis);
  Index const size = type_.size();
  Index const run = slab.count * split.inner;
  Index const stride = split.extent * split.inner;
  Index const start = offset_ + slab.first * split.inner * size;

  if (split.outer == 1 || run == stride) {
    share_work(split.outer * run, size, [&](Index begin, Index end) {
      file_.read(start + begin * size, (end - begin) * size, out + begin * size);
      make_native(type_, out + begin * size, end - begin);
    });
    return;
  }
  bool const reads_gaps = (stride - run) * size < call_bytes;
  share_work(split.outer, (reads_gaps ? stride : run) * size, [&](Index begin, Index end) {
    std::byte* const target = out + begin * run * size;
    if (reads_gaps) {
      Buffer rows;
      Index const bytes = ((end - begin - 1) * stride + run) * size;
      file_.read(start + begin * stride * size, bytes, rows.reserve(bytes));
      copy_block({end - begin, run}, size, rows.data(), {stride, 1}, target, {run, 1});
    } else {
      for (Index row = begin; row < end; ++row)
        file_.read(start + row * stride * size, run * size, out + row * run * size);
    }
    make_native(type_, target, (end - begin) * run);
  });
}

Granule ContiguousArray::granule(int axis) const {
  return granule_for_runs(shape_, axis, type_.size());
}

Granule granule_for_runs(Shape const& shape, int axis, Index element_size) {
  Split const split(shape, axis);
  if (split.outer == 1) return {};
  return {1, divide_up(call_bytes, std::max<Index>(split.inner * element_size, 1))};
}

}  // namespace tally::io::detail
