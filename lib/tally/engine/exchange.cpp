// An exchange goes through host memory, so MPI need not know of the GPU. Every rank gets all the
// operands and combines them alike, which gives all the same bits.

#include <tally/engine/combine.hpp>
#include <tally/engine/engine.hpp>

#include <utility>

namespace tally::engine {

Engine::Ready Engine::prepare(plan::Exchange const& exchange) {
  auto const bytes_of = [this](plan::Operand const& operand) {
    return plan_.buffers[operand.buffer].row_bytes();
  };
  int const ranks = company_.communicator.size();
  Index own_bytes = 0, result_bytes = 0;
  for (plan::Exchange::Item const& item : exchange.items) {
    for (plan::Operand const& operand : item.operands) own_bytes += bytes_of(operand);
    result_bytes = std::max(result_bytes, bytes_of(item.result));
  }
  Memory const own = Device::allocate_pinned("tally::exchange::own", own_bytes);
  Memory const all = Device::allocate_pinned("tally::exchange::all", own_bytes * ranks);
  Memory const result = Device::allocate_pinned("tally::exchange::result", result_bytes);

  std::vector<std::vector<Shares>> shares;  // The operands of each item, in `all`.
  for (std::byte const* next = all.get(); plan::Exchange::Item const& item : exchange.items) {
    shares.emplace_back();
    for (plan::Operand const& operand : item.operands)
      shares.back().push_back({std::exchange(next, next + bytes_of(operand)), own_bytes});
  }

  return {[=, this, &exchange](kernels::Moment const& moment) {
    if (moment.repeat == 0) return;
    // Ranks notice the loop's end at different times, but after a fence they all agree on it.
    device_.fence();
    if (status().failure != 0 ||
        (moment.stoppable &&
         moment.depth * kernels::time_of_depth + moment.counter >= status().end))
      return;
    std::byte* next = own.get();
    for (plan::Exchange::Item const& item : exchange.items) {
      for (plan::Operand const& operand : item.operands) {
        device_.download(next, address(operand, moment.turn), bytes_of(operand));
        next += bytes_of(operand);
      }
    }
    company_.communicator.all_gather({own.get(), next}, all.get());
    for (std::size_t k = 0; k < shares.size(); ++k) {
      plan::Exchange::Item const& item = exchange.items[k];
      combine(plan_.program.graph[item.node], shares[k], ranks, result.get());
      device_.upload(address(item.result, moment.turn), result.get(), bytes_of(item.result));
    }
  }};
}

}  // namespace tally::engine
