#include <tally/run/feeder.hpp>

#include <algorithm>
#include <cstring>

namespace tally::run {

Feeder::Feeder(Site const& site, plan::Loop const& loop)
    : site_(site), batch_(loop.batch), count_(site.plan.source_of(loop).count) {
  plan::Plan const& plan = site.plan;
  for (int const input : plan.source_of(loop).frames) {
    int const id = plan.inputs[input];
    if (site.buffers[id] == nullptr) continue;
    Stream& stream = streams_.emplace_back(
        Stream{&plan.program.inputs[input], &plan.buffers[id], site.buffers[id]});
    if (engine::Device::is_gpu()) {
      stream.staging = engine::Device::allocate_pinned(
          stream.buffer->label() + "::staging",
          std::min(2 * batch_, count_) * stream.buffer->row_bytes());
    }
  }
}

std::byte* Feeder::on_device(Stream const& stream, Index first) const {
  return stream.ring + first % stream.buffer->rows * stream.buffer->row_bytes();
}

std::byte* Feeder::on_host(Stream const& stream, Index first) const {
  return stream.staging ? stream.staging.get() + first % (2 * batch_) * stream.buffer->row_bytes()
                        : on_device(stream, first);
}

/// Calls `f(stream, first, count)` for frames that are neighbours in both rings. A resumed loop's
/// batch may have two such stretches.
template <class F>
void Feeder::for_each_stretch(Index first, Index count, F const& f) const {
  Index const head = std::min(count, batch_ - first % batch_);
  for (Stream const& stream : streams_) {
    f(stream, first, head);
    if (head < count) f(stream, first + head, count - head);
  }
}

void Feeder::read(Stream const& stream, Index first, Index count) const {
  io::Frames& frames = *stream.feed->frames;
  auto const frame_bytes = static_cast<std::size_t>(stream.buffer->row_bytes());
  std::span<std::byte> const out(on_host(stream, first), count * frame_bytes);
  auto const& split = stream.feed->split;
  if (!split) return frames.read(first, count, out);
  io::Rows const rows = split->rows(site_.communicator.rank());
  frames.read(first, count, out, rows);

  // The frames come packed, and each needs room for its padding.
  std::size_t const own = frame_bytes / split->block[0] * rows.count;
  for (Index frame = count - 1; frame >= 0 && own < frame_bytes; --frame) {
    std::memmove(&out[frame * frame_bytes], &out[frame * own], own);
    std::memset(&out[frame * frame_bytes + own], 0, frame_bytes - own);
  }
}

void Feeder::start_reading(Index first) {
  reading_ = std::async(std::launch::async, [this, first] {
    for_each_stretch(
        first, std::min(batch_, count_ - first),
        [&](Stream const& stream, Index from, Index count) { read(stream, from, count); });
  });
}

void Feeder::start(Index first) {
  if (streams_.empty()) return;
  reading_ = {};
  site_.device.fence();  // An earlier run may still be reading the rings.
  delivered_ = first;
}

void Feeder::deliver(Index end) {
  if (streams_.empty() || end <= delivered_) return;
  engine::Region const region("tally::feed");
  Index const first = delivered_, count = std::min(batch_, count_ - first);
  site_.communicator.together([&] {
    if (!reading_.valid()) start_reading(first);
    reading_.get();
  });
  delivered_ += count;
  if (delivered_ < count_) start_reading(delivered_);
  for_each_stretch(first, count, [&](Stream const& stream, Index from, Index frames) {
    if (stream.staging)
      site_.device.upload(on_device(stream, from), on_host(stream, from),
                          frames * stream.buffer->row_bytes());
  });
}

}  // namespace tally::run
