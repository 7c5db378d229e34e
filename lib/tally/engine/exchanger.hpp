#pragma once

// An exchange has two halves, so that other passes can run between them. The first packs all that
// leaves this rank, in one launch. The second waits for that launch alone, meets the other ranks,
// and queues one launch that unpacks.
//
// Moves between the same two ranks share a message, and Merges share a collective. What MPI can
// do without the host's arithmetic stays in device memory, if MPI takes that.

#include <tally/engine/bound_sweep.hpp>
#include <tally/engine/states.hpp>

namespace tally::engine {

class Exchanger {
 public:
  /// The address of an operand in an even or an odd turn.
  using Locate = std::function<std::byte*(plan::Operand const&, Index)>;

  /// `status` is where kernels tell the host that their loop has ended.
  Exchanger(Device const& device, plan::Plan const& plan, plan::Exchange const& exchange,
            ranks::Transport const& transport, Locate const& locate, kernels::Clock* status);

  void start(kernels::Moment const& moment);
  void finish();

  /// Whether a later pass must wait for `finish`.
  bool is_needed_by(plan::Pass const& pass) const;

 private:
  class Builder;

  struct Copies {
    std::vector<BoxCopy> boxes;
    BoxCopy const* uploaded = nullptr;
    Index steps = 0;
  };
  /// Of long arrays, or of the ranks before this one.
  struct Sum {
    graph::Node const* node;
    std::byte *own, *all;
  };
  /// A Move after which all ranks have the same.
  struct Gathering {
    std::byte* all;
    std::vector<Index> starts;
  };

  void queue(Copies const& copies) const;
  bool has_ended() const;
  void post();

  Device const& device_;
  ranks::Transport const& transport_;
  std::set<int> results_;
  Uploads uploads_{device_};
  std::vector<Memory> staging_;
  Copies clearing_, packing_[2], unpacking_;

  std::vector<ranks::Message> sends_, receives_;
  std::vector<Gathering> gatherings_;
  std::vector<Sum> sums_;
  States states_;
  std::byte *own_states_ = nullptr, *all_states_ = nullptr;
  std::vector<std::byte*> finished_;  ///< Of each of the states' items.

  /// The status as the first half found it. Ranks see the status itself change at different times,
  /// but agree on this.
  kernels::Clock* seen_ = nullptr;
  kernels::Moment moment_;
  std::function<void()> await_packing_;
};

}  // namespace tally::engine
