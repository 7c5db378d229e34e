#pragma once

#include <tally/run/buffers.hpp>

namespace tally::run {

/// Makes a plan's mistakes about memory show. A buffer holds poison outside its life, which reads
/// as NaN or -1, and an input is compared with what was read before its first use.
class MemoryCheck {
 public:
  /// Poisons all memory, and then has the inputs read.
  MemoryCheck(engine::Device const& device, plan::Plan const& plan, Buffers const& buffers);

  /// Waits for the device, and throws RunError if an input that some passes are the first to use
  /// has changed.
  void before(int first, int end) const;
  /// Queues the poisoning of what dies with a pass.
  void after(int pass) const;
  /// Likewise for what lasts as long as a loop.
  void after(plan::Loop const& loop) const;

 private:
  void poison(int buffer) const;
  std::size_t digest(int buffer) const;

  engine::Device const& device_;
  plan::Plan const& plan_;
  Buffers const& buffers_;
  std::multimap<int, std::pair<int, std::size_t>> inputs_;  ///< With digests, by first use.
  std::multimap<int, int> dying_, outliving_;  ///< By their last pass, and by their last loop.
};

}  // namespace tally::run
