// Frames go straight into the caller's memory where a request covers whole granules of a dataset.
// The rest go through a window, which holds a granule until later requests have used all of it.

#include <tally/io/source.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/stack.hpp>
#include <tally/io/detail/workers.hpp>

#include <unistd.h>

#include <algorithm>
#include <utility>

namespace tally::io {
namespace {

using namespace detail;

/// The most that a window reads ahead merely to be faster.
constexpr Index read_ahead_bytes = Index{256} << 20;

/// The most that a window holds so as not to decompress a chunk twice.
Index window_limit() {
  return std::max(read_ahead_bytes, Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE) / 8);
}

/// Reads some rows of the frames of one part.
class Cursor {
 public:
  Cursor(Stack const& stack, Part const& part, Rows rows, Index frame_bytes)
      : part_(part),
        reader_(stack.open(part)),
        axis_(stack.axis),
        slab_(Slab::all_of(part.description.shape).cut(axis_ == 0 ? 1 : 0, rows)),
        split_(slab_.extent, axis_.value_or(0)),
        frame_bytes_(frame_bytes) {
    if (!axis_) return;
    granule_ = reader_->granule(*axis_);
    Index const alignment = std::min(granule_.alignment, part.count);
    Index const ahead = std::min(granule_.count, read_ahead_bytes / frame_bytes);
    Index const passes = divide_up(alignment * frame_bytes, window_limit());
    granule_ = {alignment, passes > 1 ? divide_up(alignment, passes)
                                      : std::max(ahead / alignment, Index{1}) * alignment};
  }

  Part const& part() const { return part_; }

  /// `first` counts from the start of the part.
  void read(Index first, Index count, std::byte* out) {
    about(subject_of(part_.path, part_.dataset), [&] {
      if (!axis_) return reader_->read(slab_, out);
      for (Index done = 0; done < count;)
        done += read_some(first + done, count - done, out + done * frame_bytes_);
    });
  }

 private:
  /// Returns how many frames it has read.
  Index read_some(Index first, Index count, std::byte* out) {
    if (first < window_.first || first >= window_.first + window_.count) {
      if (Index const direct = direct_count(first, count); direct > 0) {
        reader_->read(slab_.cut(*axis_, {first, direct}), out);
        return direct;
      }
      fill_window(first);
    }
    count = std::min(count, window_.first + window_.count - first);
    Index const size = size_of(reader_->description.storage);
    Index const inner = split_.inner;
    copy_block_in_parallel(
        {count, split_.outer, inner}, size, buffer_.data() + (first - window_.first) * inner * size,
        {inner, window_.count * inner, 1}, out, {split_.outer * inner, inner, 1});
    return count;
  }

  Index direct_count(Index first, Index count) const {
    if (split_.outer > 1 || first % granule_.alignment != 0) return 0;
    if (first + count == part_.count) return count;
    return count < granule_.count ? 0 : count - count % granule_.alignment;
  }

  void fill_window(Index frame) {
    Index const start = frame - frame % granule_.alignment;
    Index const first = frame - (frame - start) % granule_.count;
    Index const end = std::min({first + granule_.count, part_.count,
                                start + std::max(granule_.count, granule_.alignment)});
    window_.count = 0;  // It holds nothing if the read fails.
    reader_->read(slab_.cut(*axis_, {first, end - first}),
                  buffer_.reserve((end - first) * frame_bytes_));
    window_ = {first, end - first};
  }

  Part const& part_;
  std::unique_ptr<Reader> reader_;
  std::optional<int> axis_;
  Slab slab_;
  Split split_;
  Index frame_bytes_;
  Granule granule_;
  Rows window_{0, 0};  ///< The frames that `buffer_` holds.
  Buffer buffer_;
};

class StackFrames final : public Frames {
 public:
  StackFrames(Request const& request, std::optional<int> axis)
      : stack_(request, axis),
        frame_shape_(description().shape.begin() + 1, description().shape.end()) {}

  Description const& description() const override { return stack_.description; }

  void read(Index first, Index count, std::span<std::byte> out, std::optional<Rows> some) override {
    Rows const rows = some.value_or(all_rows(frame_shape_));
    Index const frame_bytes = count_in(frame_shape_, rows) * size_of(description().storage);
    Index const end = first + count;
    if (first < 0 || count < 0 || end > description().shape[0] ||
        std::ssize(out) < count * frame_bytes)
      throw std::out_of_range("Frames::read: no such frames, or the buffer is too small");
    if (count == 0 || frame_bytes == 0) return;
    if (std::exchange(rows_, rows) != rows) current_.reset();

    auto const read_part = [&](Cursor& cursor) {
      Part const& part = cursor.part();
      Index const from = std::max(first, part.first);
      cursor.read(from - part.first, std::min(end, part.first + part.count) - from,
                  out.data() + (from - first) * frame_bytes);
    };
    Part const* next = part_with(first);
    Part const* const last = part_with(end - 1);
    if (next != last && is_current(next)) {
      read_part(*current_);
      ++next;
    }
    // A part may be a single chunk, so parts are read side by side. The last one stays open.
    share_work(last - next + 1, count * frame_bytes / (last - next + 1), [&](Index from, Index to) {
      for (Part const* part = next + from; part != next + to; ++part) {
        std::optional<Cursor> passing;
        std::optional<Cursor>& cursor = part == last ? current_ : passing;
        if (part != last || !is_current(part)) cursor.emplace(stack_, *part, rows, frame_bytes);
        read_part(*cursor);
      }
    });
    if (end == description().shape[0]) current_.reset();
  }

 private:
  Part const* part_with(Index frame) const {
    return &*std::partition_point(stack_.parts.begin(), stack_.parts.end(), [&](Part const& part) {
      return part.first + part.count <= frame;
    });
  }

  bool is_current(Part const* part) const { return current_ && &current_->part() == part; }

  Stack stack_;
  Shape frame_shape_;
  Rows rows_{0, 0};  ///< Those that `current_` reads.
  std::optional<Cursor> current_;
};

}  // namespace

std::shared_ptr<Frames> open_frames(Request const& request, std::optional<int> axis) {
  return std::make_shared<StackFrames>(request, axis);
}

}  // namespace tally::io
