// Formats read boxes. So the picks of a slab are put into groups along one axis, such that what
// lies between two groups is worth passing over, and each group is gathered from the box around it.

#include <tally/io/detail/reader.hpp>
#include <tally/io/detail/workers.hpp>

#include <algorithm>

namespace tally::io::detail {
namespace {

constexpr Index largest_box_bytes = Index{256} << 20;

Slab box_around(std::vector<Picks> const& picks) {
  Slab box;
  for (Picks const& along : picks) {
    Index low = along[0], high = along[along.size() - 1];
    for (Index i = 0; !along.is_run() && i < along.size(); ++i)
      low = std::min(low, along[i]), high = std::max(high, along[i]);
    box.start.push_back(low);
    box.extent.push_back(high - low + 1);
  }
  return box;
}

/// Copies picked elements from a box to their places in a slab.
struct Gatherer {
  void copy(std::size_t axis, std::byte const* from, std::byte* to) const {
    Picks const& along = picks[axis];
    auto const source = [&](Index i) {
      return from + (along[i] - box.start[axis]) * box_strides[axis] * size;
    };
    if (axis + 1 < picks.size()) {
      for (Index i = 0; i < along.size(); ++i)
        copy(axis + 1, source(i), to + i * strides[axis] * size);
    } else if (along.is_run()) {
      std::memcpy(to, source(0), along.size() * size);
    } else {
      visit(storage, [&](auto element) {
        for (Index i = 0; i < along.size(); ++i)
          std::memcpy(to + i * size, source(i), sizeof element);
      });
    }
  }

  std::vector<Picks> const& picks;
  Slab const& box;
  Shape const& strides;
  Storage storage;
  Index size = size_of(storage);
  Shape box_strides = strides_of(box.extent);
};

class PickingReader final : public Adapter {
 public:
  PickingReader(std::unique_ptr<Reader> inner, std::vector<Picks> picks, int sparing_axis)
      : Adapter(std::move(inner)), picks_(std::move(picks)), sparing_axis_(sparing_axis) {
    std::ranges::transform(picks_, description.shape.begin(), &Picks::size);
  }

  void read(Slab const& slab, std::byte* out) const override {
    std::vector<Picks> picks;
    picks.reserve(picks_.size());
    for (std::size_t axis = 0; axis < picks_.size(); ++axis)
      picks.push_back(picks_[axis].at(Picks(slab.extent[axis], slab.start[axis])));
    Slab const box = box_around(picks);
    if (std::ranges::all_of(picks, &Picks::is_run)) return inner_->read(box, out);

    Index const size = size_of(description.storage);
    Index const slice_bytes = element_count(box.extent) / box.extent[sparing_axis_] * size;
    Granule const granule = inner_->granule(sparing_axis_);
    auto const starts = group(picks[sparing_axis_], granule, largest_box_bytes / slice_bytes);
    Shape const strides = strides_of(slab.extent);
    auto const read_groups = [&](Index begin, Index end) {
      Buffer buffer;
      std::vector<Picks> own = picks;
      for (Index k = begin; k < end; ++k) {
        own[sparing_axis_] = picks[sparing_axis_].at(Picks(starts[k + 1] - starts[k], starts[k]));
        Slab const part = box_around(own);
        std::byte* const to = out + starts[k] * strides[sparing_axis_] * size;
        if (sparing_axis_ == 0 && std::ranges::all_of(own, &Picks::is_run)) {
          inner_->read(part, to);
        } else {
          inner_->read(part, buffer.reserve(element_count(part.extent) * size));
          Gatherer{own, part, strides, description.storage}.copy(0, buffer.data(), to);
        }
      }
    };
    if (granule.is_sequential) return read_groups(0, std::ssize(starts) - 1);
    share_work(std::ssize(starts) - 1, slice_bytes, read_groups);
  }

  Granule granule(int axis) const override {
    constexpr Index chunks_at_once = 4;  // One that two slabs share is unpacked twice.
    Granule own = inner_->granule(axis);
    if (!picks_[axis].is_run())
      return {.count = std::max(own.count, own.alignment > 1 ? chunks_at_once * own.alignment : 1)};
    own.phase = (own.phase + picks_[axis][0]) % own.alignment;
    return own;
  }

 private:
  /// Where each group starts among the picks, and then where the last one ends.
  static std::vector<Index> group(Picks const& picks, Granule const& granule, Index widest) {
    std::vector<Index> starts{0};
    Index low = picks[0], high = low;
    for (Index i = 1; i < picks.size(); ++i) {
      Index const own = picks[i], last = picks[i - 1];
      low = std::min(low, own), high = std::max(high, own);
      bool const is_near = std::abs(own / granule.alignment - last / granule.alignment) <= 1 ||
                           std::abs(own - last) <= granule.slack;
      if (is_near && high - low < widest) continue;
      starts.push_back(i);
      low = high = own;
    }
    starts.push_back(picks.size());
    return starts;
  }

  std::vector<Picks> picks_;
  int sparing_axis_;
};

}  // namespace

std::unique_ptr<Reader> pick(std::unique_ptr<Reader> reader, std::vector<Picks> picks,
                             int sparing_axis) {
  return std::make_unique<PickingReader>(std::move(reader), std::move(picks), sparing_axis);
}

}  // namespace tally::io::detail
