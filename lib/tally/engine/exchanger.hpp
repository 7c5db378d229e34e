#pragma once

#include <tally/engine/combine.hpp>
#include <tally/engine/device.hpp>
#include <tally/plan/plan.hpp>
#include <tally/ranks/communicator.hpp>

namespace tally::engine {

/// Carries out one exchange through host memory, so MPI need not know of the GPU. Every rank gets
/// all the operands and combines them alike, which gives all the same bits.
class Exchanger {
 public:
  using Locate = std::function<std::byte*(plan::Operand const&)>;

  Exchanger(Device const& device, plan::Plan const& plan, plan::Exchange const& exchange,
            ranks::Communicator communicator);

  /// The device must be idle.
  void operator()(Locate const& address) const;

 private:
  Index bytes_of(plan::Operand const& operand) const;

  Device const& device_;
  plan::Plan const& plan_;
  plan::Exchange const& exchange_;
  ranks::Communicator communicator_;
  Index own_bytes_ = 0;
  Memory own_, all_, result_;
  std::vector<std::vector<Shares>> shares_;  ///< The operands of each item, in `all_`.
};

}  // namespace tally::engine
