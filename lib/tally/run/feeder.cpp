#include <tally/run/feeder.hpp>

#include <algorithm>

namespace tally::run {

Feeder::Feeder(engine::Device const& device, plan::Plan const& plan, plan::Stage const& stage,
               std::span<std::byte* const> buffers)
    : device_(device), batch_(stage.batch), count_(plan.program.loops[stage.loop].count) {
  for (int const input : plan.program.loops[stage.loop].frames) {
    int const id = plan.inputs[input];
    if (buffers[id] == nullptr) continue;
    Stream& stream = streams_.emplace_back(
        Stream{plan.program.inputs[input].frames.get(), &plan.buffers[id], buffers[id]});
    if (engine::Device::is_gpu()) {
      stream.staging = engine::Device::allocate_pinned(
          "tally::staging", std::min(2 * batch_, count_) * stream.buffer->row_bytes());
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

void Feeder::start_reading(Index first) {
  reading_ = std::async(std::launch::async, [this, first] {
    Index const count = std::min(batch_, count_ - first);
    for (Stream const& stream : streams_) {
      stream.frames->read(
          first, count,
          {on_host(stream, first), static_cast<std::size_t>(count * stream.buffer->row_bytes())});
    }
  });
}

void Feeder::deliver(Index first, Index count) {
  if (streams_.empty()) return;
  if (first == 0) start_reading(0);
  reading_.get();
  if (first + count < count_) start_reading(first + count);
  for (Stream const& stream : streams_) {
    if (stream.staging)
      device_.upload(on_device(stream, first), on_host(stream, first),
                     count * stream.buffer->row_bytes());
  }
}

}  // namespace tally::run
