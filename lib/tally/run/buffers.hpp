#pragma once

#include <tally/engine/device.hpp>
#include <tally/plan/plan.hpp>
#include <tally/run/spread.hpp>

namespace tally::run {

/// The addresses of a host program's arrays, by name.
using Addresses = std::map<std::string, std::byte*>;

/// The memory of a plan's buffers, and the copies between it and whole arrays on the host.
class Buffers {
 public:
  /// Allocates them. Throws InputError.
  Buffers(engine::Device const& device, plan::Plan const& plan, Addresses const& externals);

  /// Starts the life of the inputs, and of the counts of rows. Throws InputError.
  void read_inputs() const;

  /// Null for a buffer that nothing uses.
  std::byte* operator[](int buffer) const { return addresses_[buffer]; }
  std::vector<std::byte*> const& addresses() const { return addresses_; }

  /// Whether a loop's history is in host memory, where reading it is no copy from the device. That
  /// keeps Kokkos out of a host program's steps, at the price of slower stores.
  static bool has_history_on_host(graph::Loop const& loop) { return loop.stepped; }

  /// All ranks make the call, and the first gets the whole of the node that a buffer holds. One
  /// that is split and large is left to `spread`. The NaNs of a reproducible result are made alike.
  io::Result collect(int buffer, graph::NodeId node, std::optional<graph::Split> const& split,
                     SpreadArrays& spread, bool is_result = false) const;
  /// The reverse. A rank reads only the pieces that it has a part of.
  void restore(int buffer, io::Result const& whole, std::optional<graph::Split> const& split) const;

 private:
  void allocate();
  void read_input(graph::Feed const& feed, int buffer) const;

  engine::Device const& device_;
  plan::Plan const& plan_;
  std::vector<engine::Memory> allocations_;
  std::vector<std::byte*> addresses_;
};

/// Gives a plan's histories `bytes` of the device's memory or, by default, most of what the other
/// arrays leave free. All ranks make the call, and get the same sizes.
void size_histories(engine::Device const& device, plan::Plan& plan, std::optional<Index> bytes,
                    ranks::Communicator const& communicator);

/// Throws InputError if a plan's arrays do not fit.
void require_memory(engine::Device const& device, plan::Plan const& plan);

}  // namespace tally::run
