#include <tally/run/repeater.hpp>

#include <tally/graph/queries.hpp>

namespace tally::run {

Repeater::Repeater(engine::Device& device, graph::Program const& program,
                   compile::Request const& request)
    : device_(device), job_(program, request, {}) {
  for (graph::Feed const& feed : program.inputs) {
    if (!feed.external) continue;
    bool const is_empty = element_count(feed.description().shape) == 0;
    externals_.emplace_back(feed.label,
                            is_empty ? 0 : feed.external->span * size_of(feed.storage()));
  }
}

Addresses Repeater::place(std::span<Array const> externals) {
  Addresses addresses;
  for (std::size_t k = 0; k < externals_.size(); ++k) {
    auto const& [label, bytes] = externals_[k];
    addresses[label] = externals[k].data;
    if (bytes > 0 && externals[k].is_on_gpu == engine::Device::is_gpu()) continue;
    engine::Memory& copy = copies_[label];
    if (!copy) copy = device_.allocate("tally::argument", std::max<Index>(bytes, sizeof(double)));
    device_.upload(addresses[label] = copy.get(), externals[k].data, bytes);
  }
  return addresses;
}

void Repeater::run(std::span<Array const> externals, std::function<void()> const& heed) {
  try {
    if (Addresses const addresses = place(externals); job_.is_started()) {
      job_.run().rewind(addresses);
    } else {
      job_.start(device_, addresses);
    }
    while (job_.run().step()) heed();
  } catch (...) {
    release();
    throw;
  }
}

Index Repeater::bytes_of(std::size_t save) const {
  graph::Program const& program = job_.plan().program;
  return graph::bytes_of(program.graph[program.saves[save].value]);
}

engine::Memory Repeater::copy(std::size_t save) {
  engine::Memory memory = device_.allocate("tally::result", std::max<Index>(bytes_of(save), 1));
  device_.copy(memory.get(), job_.run().saved(save), bytes_of(save));
  device_.fence();
  return memory;
}

Index Repeater::bytes() const {
  Index sum = job_.plan().device_bytes();
  for (auto const& [label, bytes] : externals_) sum += copies_.contains(label) ? bytes : 0;
  return sum;
}

void Repeater::release() {
  job_.end();
  copies_.clear();
}

}  // namespace tally::run
