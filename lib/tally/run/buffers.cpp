#include <tally/run/buffers.hpp>

#include <tally/error.hpp>
#include <tally/io/draft.hpp>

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
      restore(id, {.array = io::Array::of(std::vector<Index>{0})}, {});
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
    auto const padding = out.subspan(bytes / feed.split->block[0] * rows.count);
    std::fill(padding.begin(), padding.end(), std::byte{});
    feed.source->read(out, rows);
  } else {
    feed.source->read(out);
  }
  if (staging) device_.upload(addresses_[buffer], staging.get(), static_cast<Index>(bytes));
}

io::Result Buffers::collect(int buffer, graph::NodeId node,
                            std::optional<graph::Split> const& split, SpreadArrays& spread,
                            bool is_result) const {
  ranks::Communicator const& communicator = spread.communicator();
  graph::Node const& own = plan_.program.graph[node];
  io::Result result{.array = {storage_of(own.type), split ? split->whole : own.shape}};
  if (!split && !communicator.is_first()) return result;
  ranks::Bytes block(plan_.buffers[buffer].row_bytes());
  device_.download(block.data(), addresses_[buffer], std::ssize(block));
  if (plan_.options.reproducible && is_result) io::unify_nans(result.array.storage, block);
  if (!split) {
    result.array.bytes = std::move(block);
    return result;
  }
  Spread part{*split, size_of(own.type), std::move(block)};
  if (Index const bytes = element_count(split->whole) * size_of(own.type);
      bytes > io::most_held_bytes) {
    result.in_file = spread.add(std::move(part));
  } else {
    result.array.bytes.resize(communicator.is_first() ? bytes : 0);
    part.gather(communicator, 0, bytes, result.array.bytes.data());
  }
  return result;
}

void Buffers::restore(int buffer, io::Result const& whole,
                      std::optional<graph::Split> const& split) const {
  Index const each = size_of(plan_.buffers[buffer].storage), step = Spread::piece_bytes / each;
  Index const size = split ? element_count(split->whole) : plan_.buffers[buffer].size;
  ranks::Bytes block(split ? plan_.buffers[buffer].row_bytes() : 0), piece;
  for (Index first = 0; first < size; first += step) {
    Index const end = std::min(first + step, size);
    auto const read = [&] {
      piece.resize((end - first) * each);
      whole.read(first * each, piece);
    };
    piece.clear();
    if (!split) {
      read();
      device_.upload(addresses_[buffer] + first * each, piece.data(), std::ssize(piece));
      continue;
    }
    split->for_each_run(
        plan_.options.rank.index, first, end, [&](Index from, Index to, Index count) {
          if (piece.empty()) read();
          std::copy_n(&piece[(from - first) * each], count * each, &block[to * each]);
        });
  }
  device_.upload(addresses_[buffer], block.data(), std::ssize(block));
}

}  // namespace tally::run
