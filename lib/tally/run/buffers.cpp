#include <tally/run/buffers.hpp>

#include <tally/engine/combine.hpp>
#include <tally/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace tally::run {

void size_histories(engine::Device const& device, plan::Plan& plan, std::optional<Index> bytes,
                    ranks::Communicator const& communicator) {
  std::size_t const own = device.identity();
  std::vector<std::size_t> devices(communicator.size());
  communicator.all_gather(std::as_bytes(std::span(&own, 1)),
                          reinterpret_cast<std::byte*>(devices.data()));
  Index const free = device.free_bytes() / std::count(devices.begin(), devices.end(), own);

  plan::size_rings(plan, 0);
  Index const arrays = plan.device_bytes() - plan.history_bytes();
  // A GPU's libraries and kernels take some more. A CPU's history is better off in the file, since
  // it must go there anyway, and shares its memory with everything else.
  Index const spare = std::max<Index>(free - arrays, 0);
  Index const share = engine::Device::is_gpu()
                          ? spare - std::min(spare / 2, std::max(spare / 32, Index{1} << 29))
                          : std::min(spare / 4, plan::usual_history_bytes);
  Index least = -bytes.value_or(share);
  communicator.maximum({&least, 1});
  plan::size_rings(plan, -least);
}

void require_memory(engine::Device const& device, plan::Plan const& plan) {
  constexpr Index reserve_bytes = 32 << 20;  // For the kernels' own workspace.
  Index const needed = plan.device_bytes();
  if (Index const free = device.free_bytes(); needed > free - reserve_bytes) {
    throw InputError(
        fmt::format("the deck's {} need {} of memory, but {} has {} free",
                    plan.history_bytes() > needed / 2 ? "records (see --history-memory)" : "arrays",
                    format_bytes(static_cast<double>(needed)),
                    engine::Device::is_gpu() ? "the GPU" : "this machine",
                    format_bytes(static_cast<double>(free))));
  }
}

Buffers::Buffers(engine::Device const& device, plan::Plan const& plan, Addresses const& externals)
    : device_(device), plan_(plan), allocations_(plan.allocations.size()) {
  require_memory(device, plan);
  allocate();
  for (std::size_t input = 0; input < plan.inputs.size(); ++input) {
    graph::Feed const& feed = plan.program.inputs[input];
    if (feed.external) addresses_[plan.inputs[input]] = externals.at(feed.label);
  }
}

void Buffers::read_inputs() const {
  engine::Region const region("tally::read_inputs");
  for (int id = 0; id < std::ssize(plan_.buffers); ++id) {
    if (plan_.buffers[id].role == plan::Role::count)
      restore(id, io::Array::of(std::vector<Index>{0}), {});
  }
  for (std::size_t input = 0; input < plan_.inputs.size(); ++input) {
    graph::Feed const& feed = plan_.program.inputs[input];
    int const buffer = plan_.inputs[input];
    if (feed.source && addresses_[buffer] != nullptr) read_input(feed, buffer);
  }
}

void Buffers::allocate() {
  for (plan::Loop const* loop : plan::all<plan::Loop>(plan_.steps)) {
    for (plan::Column const& column : loop->columns) {
      plan::Buffer const& buffer = plan_.buffers[column.buffer];
      if (buffer.allocation == plan::none) continue;
      allocations_[buffer.allocation] =
          has_history_on_host(plan_.source_of(*loop))
              ? engine::Device::allocate_pinned(buffer.label(), buffer.bytes())
              : device_.allocate_history(buffer.label(), type_of(buffer.storage),
                                         std::max<Index>(buffer.rows, 1), buffer.size);
    }
  }
  for (plan::Buffer const& buffer : plan_.buffers) {
    addresses_.push_back(nullptr);
    if (buffer.allocation == plan::none) continue;
    engine::Memory& memory = allocations_[buffer.allocation];
    if (!memory) memory = device_.allocate(buffer.label(), plan_.allocations[buffer.allocation]);
    addresses_.back() = memory.get();
  }
}

void Buffers::read_input(graph::Feed const& feed, int buffer) const {
  auto const bytes = static_cast<std::size_t>(plan_.buffers[buffer].row_bytes());
  auto const staging =
      engine::Device::is_gpu() ? std::make_unique_for_overwrite<std::byte[]>(bytes) : nullptr;
  std::span<std::byte> const out(staging ? staging.get() : addresses_[buffer], bytes);
  if (feed.split) {
    io::Rows const rows = feed.split->rows(plan_.options.rank.index);
    auto const padding = out.subspan(bytes / feed.split->block() * rows.count);
    std::fill(padding.begin(), padding.end(), std::byte{});
    feed.source->read(out, rows);
  } else {
    feed.source->read(out);
  }
  if (staging) device_.upload(addresses_[buffer], staging.get(), static_cast<Index>(bytes));
}

io::Array Buffers::collect(int buffer, graph::NodeId node, std::optional<graph::Split> const& split,
                           ranks::Communicator const& communicator) const {
  graph::Node const& own = plan_.program.graph[node];
  io::Array array{storage_of(own.type), split ? split->whole_of(own.shape) : own.shape};
  Index const bytes = plan_.buffers[buffer].row_bytes();
  if (!split && !communicator.is_first()) return array;
  array.bytes.resize(bytes);
  device_.download(array.bytes.data(), addresses_[buffer], bytes);
  if (!split) return array;

  ranks::Bytes const parts = communicator.gather(std::exchange(array.bytes, {}));
  if (!communicator.is_first()) return array;
  array.bytes.resize(element_count(array.shape) * size_of(own.type));
  engine::join(*split, array.shape, own.type, {parts.data(), bytes}, array.bytes.data());
  return array;
}

void Buffers::restore(int buffer, io::Array const& whole,
                      std::optional<graph::Split> const& split) const {
  if (!split)
    return device_.upload(addresses_[buffer], whole.bytes.data(), std::ssize(whole.bytes));
  io::Rows const rows = split->rows(plan_.options.rank.index);
  Index const row_bytes = strides_of(whole.shape)[split->axis] * size_of(whole.storage);
  Index const block_bytes = split->block() * row_bytes;
  ranks::Bytes part(plan_.buffers[buffer].row_bytes());
  for (Index line = 0; line * block_bytes < std::ssize(part); ++line) {
    std::copy_n(whole.bytes.begin() + (line * whole.shape[split->axis] + rows.first) * row_bytes,
                rows.count * row_bytes, part.begin() + line * block_bytes);
  }
  device_.upload(addresses_[buffer], part.data(), std::ssize(part));
}

}  // namespace tally::run
