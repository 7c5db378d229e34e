// Frames go straight into the caller's memory where a request covers whole granules of a dataset.
// The rest go through a window, which holds a granule until later requests have used all of it.

#include <tally/io/source.hpp>

#include <tally/io/detail/conventions.hpp>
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

/// The frames that are wanted of one part, one after another.
struct Stretch {
  Part const* part;
  Picks frames;  ///< Counted from the start of the part.
  Index first;   ///< Among all that are wanted.

  Index end() const { return first + frames.size(); }
};

/// Reads a region of a stretch's frames.
class Cursor {
 public:
  Cursor(Stack const& stack, Stretch const& stretch, std::vector<Picks> picks, Index frame_bytes)
      : stretch_(stretch),
        count_(stretch.frames.size()),
        axis_(stack.axis),
        frame_bytes_(frame_bytes) {
    if (axis_) picks.insert(picks.begin() + *axis_, stretch.frames);
    reader_ = pick(stack.open(*stretch.part), std::move(picks), axis_.value_or(0));
    slab_ = Slab::all_of(reader_->description.shape);
    if (!axis_) return;
    split_ = Split(slab_.extent, *axis_);
    granule_ = reader_->granule(*axis_);
    Index const alignment = std::min(granule_.alignment, granule_.phase + count_);
    Index const ahead = std::min(granule_.count, read_ahead_bytes / frame_bytes);
    Index const passes = divide_up(alignment * frame_bytes, window_limit());
    granule_.alignment = alignment;
    granule_.count = passes > 1 ? divide_up(alignment, passes)
                                : std::max(ahead / alignment, Index{1}) * alignment;
  }

  Stretch const& stretch() const { return stretch_; }

  /// `first` counts from the start of the stretch.
  void read(Index first, Index count, std::byte* out) {
    about(subject_of(stretch_.part->path, stretch_.part->dataset), [&] {
      for (Index done = 0; done < count;)
        done += read_some(first + done, count - done, out + done * frame_bytes_);
    });
  }

 private:
  /// Returns how many frames it has read.
  Index read_some(Index first, Index count, std::byte* out) {
    if (!axis_) return reader_->read(slab_, out), 1;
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

  Index past_boundary(Index frame) const { return (frame + granule_.phase) % granule_.alignment; }

  Index direct_count(Index first, Index count) const {
    if (split_.outer > 1 || (first > 0 && past_boundary(first) != 0)) return 0;
    if (first + count == count_) return count;
    return count < granule_.count ? 0 : count - past_boundary(first + count);
  }

  void fill_window(Index frame) {
    Index const start = frame - past_boundary(frame);
    Index const from = frame - (frame - start) % granule_.count, first = std::max<Index>(from, 0);
    Index const end = std::min(
        {from + granule_.count, count_, start + std::max(granule_.count, granule_.alignment)});
    window_.count = 0;  // It holds nothing if the read fails.
    reader_->read(slab_.cut(*axis_, {first, end - first}),
                  buffer_.reserve((end - first) * frame_bytes_));
    window_ = {first, end - first};
  }

  Stretch const& stretch_;
  Index count_;
  std::unique_ptr<Reader> reader_;
  std::optional<int> axis_;
  Slab slab_;
  Split split_{{}, 0};
  Index frame_bytes_;
  Granule granule_;
  Rows window_{0, 0};  ///< The frames that `buffer_` holds.
  Buffer buffer_;
};

class StackFrames final : public Frames {
 public:
  /// `picks` has an entry for each axis of the stack.
  StackFrames(std::shared_ptr<Stack const> stack, std::vector<Picks> picks)
      : stack_(std::move(stack)), picks_(std::move(picks)), description_(stack_->description) {
    description_.shape.clear();
    description_.axes.clear();
    for (std::size_t axis = 0; axis < picks_.size(); ++axis) {
      Picks const& own = picks_[axis];
      if (!own.keeps_axis) continue;
      auto const& label = stack_->description.axes[axis];
      bool const is_whole = own.is_run() && own.size() == stack_->description.shape[axis];
      description_.shape.push_back(own.size());
      description_.axes.push_back(!label || is_whole ? label : share(take_rows(*label, own)));
    }
    frame_shape_.assign(description_.shape.begin() + 1, description_.shape.end());
    Picks const& frames = picks_[0];
    for (Index first = 0; first < frames.size(); first = stretches_.back().end()) {
      Part const& part = stack_->part_with(frames[first]);
      Index const count = frames.count_within(first, part.first, part.first + part.count);
      stretches_.push_back({&part, frames.at(Picks(count, first), part.first), first});
    }
  }

  Description const& description() const override { return description_; }

  void read(Index first, Index count, std::span<std::byte> out, std::optional<Rows> some) override {
    auto const bytes = read_stored(first, count, out, some.value_or(all_rows(frame_shape_)));
    if (!has_unannounced(description_, bytes)) return;
    Part const& part = *stretch_with(first)->part;
    throw InputError(printable(fmt::format(
        "{}: a frame has netCDF's fill value, {}; give frames() dtype=float64 to read it as NaN, "
        "or raw=True to keep it",
        subject_of(part.path, part.dataset), ops::to_string(*description_.encoding.unannounced))));
  }

  std::shared_ptr<Frames> select(std::vector<Picks> const& picks) const override {
    std::vector<Picks> all = picks_;
    auto next = picks.begin();
    for (Picks& own : all)
      if (own.keeps_axis) own = own.at(*next++);
    return std::make_shared<StackFrames>(stack_, std::move(all));
  }

  std::shared_ptr<Frames> inspected(Index most_bytes) const override {
    auto copy = std::make_shared<StackFrames>(stack_, picks_);
    if (description_.encoding.unannounced) copy->look_for_unannounced(most_bytes);
    return copy;
  }

 private:
  Index bytes_in(Rows rows) const {
    return count_in(frame_shape_, rows) * size_of(description_.storage);
  }

  void look_for_unannounced(Index most_bytes) {
    constexpr Index piece_bytes = 16 << 20;
    Rows const rows = all_rows(frame_shape_);
    Index const frame_bytes = std::max<Index>(bytes_in(rows), 1), all = description_.shape[0];
    Index const end = std::min(all, most_bytes / frame_bytes + 1),
                step = piece_bytes / frame_bytes + 1;
    std::vector<std::byte> piece(std::min(step, end) * frame_bytes);
    bool is_present = false;
    for (Index first = 0; first < end && !is_present; first += step)
      is_present = has_unannounced(description_,
                                   read_stored(first, std::min(step, end - first), piece, rows));
    current_.reset();
    if (is_present || end == all) announce(description_, is_present);
  }

  /// Returns the part of `out` that it has filled.
  std::span<std::byte> read_stored(Index first, Index count, std::span<std::byte> out, Rows rows) {
    Index const frame_bytes = bytes_in(rows), end = first + count;
    if (first < 0 || count < 0 || end > description_.shape[0] ||
        std::ssize(out) < count * frame_bytes)
      throw std::out_of_range("Frames::read: no such frames, or the buffer is too small");
    if (count == 0 || frame_bytes == 0) return {};
    if (std::exchange(rows_, rows) != rows) current_.reset();

    auto const read_stretch = [&](Cursor& cursor) {
      Stretch const& own = cursor.stretch();
      Index const from = std::max(first, own.first);
      cursor.read(from - own.first, std::min(end, own.end()) - from,
                  out.data() + (from - first) * frame_bytes);
    };
    Stretch const* next = stretch_with(first);
    Stretch const* const last = stretch_with(end - 1);
    if (next != last && is_current(next)) {
      read_stretch(*current_);
      ++next;
    }
    // A part may be a single chunk, so parts are read side by side. The last one stays open.
    share_work(last - next + 1, count * frame_bytes / (last - next + 1), [&](Index from, Index to) {
      for (Stretch const* own = next + from; own != next + to; ++own) {
        std::optional<Cursor> passing;
        std::optional<Cursor>& cursor = own == last ? current_ : passing;
        if (own != last || !is_current(own))
          cursor.emplace(*stack_, *own, region(rows), frame_bytes);
        read_stretch(*cursor);
      }
    });
    if (end == description_.shape[0]) current_.reset();
    return out.first(count * frame_bytes);
  }

  /// What some rows of a frame are of a whole one.
  std::vector<Picks> region(Rows rows) const {
    std::vector<Picks> picks(picks_.begin() + 1, picks_.end());
    if (auto const first = std::ranges::find_if(picks, &Picks::keeps_axis); first != picks.end())
      *first = first->at(Picks(rows.count, rows.first));
    return picks;
  }

  Stretch const* stretch_with(Index frame) const {
    return &*std::ranges::upper_bound(stretches_, frame, {}, &Stretch::end);
  }

  bool is_current(Stretch const* own) const { return current_ && &current_->stretch() == own; }

  std::shared_ptr<Stack const> stack_;
  std::vector<Picks> picks_;
  Description description_;
  Shape frame_shape_;
  std::vector<Stretch> stretches_;
  Rows rows_{0, 0};  ///< Those that `current_` reads.
  std::optional<Cursor> current_;
};

}  // namespace

std::shared_ptr<Frames> open_frames(std::vector<Request> const& requests, std::optional<int> axis) {
  auto const stack = std::make_shared<Stack const>(requests, axis);
  Shape const& shape = stack->description.shape;
  return std::make_shared<StackFrames>(stack, std::vector<Picks>(shape.begin(), shape.end()));
}

std::shared_ptr<Frames> open_frames(Request const& request, std::optional<int> axis) {
  return open_frames(std::vector{request}, axis);
}

}  // namespace tally::io
