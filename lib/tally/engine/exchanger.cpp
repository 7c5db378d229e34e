#include <tally/engine/exchanger.hpp>

namespace tally::engine {

Exchanger::Exchanger(Device const& device, plan::Plan const& plan, plan::Exchange const& exchange,
                     ranks::Communicator communicator)
    : device_(device), plan_(plan), exchange_(exchange), communicator_(std::move(communicator)) {
  Index result_bytes = 0;
  for (plan::Exchange::Item const& item : exchange.items) {
    for (plan::Operand const& operand : item.operands) own_bytes_ += bytes_of(operand);
    result_bytes = std::max(result_bytes, bytes_of(item.result));
  }
  own_ = Device::allocate_pinned("tally::exchange::own", own_bytes_);
  all_ = Device::allocate_pinned("tally::exchange::all", own_bytes_ * communicator_.size());
  result_ = Device::allocate_pinned("tally::exchange::result", result_bytes);

  std::byte const* next = all_.get();
  for (plan::Exchange::Item const& item : exchange.items) {
    std::vector<Shares>& shares = shares_.emplace_back();
    for (plan::Operand const& operand : item.operands) {
      shares.push_back({next, own_bytes_});
      next += bytes_of(operand);
    }
  }
}

Index Exchanger::bytes_of(plan::Operand const& operand) const {
  return plan_.buffers[operand.buffer].row_bytes();
}

void Exchanger::operator()(Locate const& address) const {
  std::byte* next = own_.get();
  for (plan::Exchange::Item const& item : exchange_.items) {
    for (plan::Operand const& operand : item.operands) {
      device_.download(next, address(operand), bytes_of(operand));
      next += bytes_of(operand);
    }
  }
  communicator_.all_gather({own_.get(), next}, all_.get());
  for (std::size_t k = 0; k < shares_.size(); ++k) {
    plan::Exchange::Item const& item = exchange_.items[k];
    combine(plan_.program.graph[item.node], shares_[k], communicator_.size(), result_.get());
    device_.upload(address(item.result), result_.get(), bytes_of(item.result));
  }
}

}  // namespace tally::engine
