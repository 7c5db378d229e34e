#pragma once

// The bound Views as one plan sees them. It reads a View of fixed shape where that lies. One with a
// varying axis is copied at each step to a room of fixed shape, so that the plan need not change.

#include <tally/monitor/views.hpp>
#include <tally/run/buffers.hpp>

namespace tally::monitor {

class ExternalArrays {
 public:
  /// All ranks make the call, with Views that agree. The rooms are no smaller than the `earlier`.
  ExternalArrays(engine::Device const& device, ranks::Communicator const& communicator,
                 Views const& views, ExternalArrays const* earlier);

  graph::Externals const& externals() const { return externals_; }

  /// Allocates what the program reads and the Views do not hold, and says where all of it lies.
  run::Addresses allocate(graph::Program const& program, Views const& views);
  std::byte* address_of(BoundView const& bound) const;

  bool reads_time() const { return time_ != nullptr; }
  bool has_room_for(Views const& views) const;

  /// These are queued.
  void copy_varying(Views const& views);
  void set_time(double time) const;

 private:
  struct Axis {
    Index room;
    engine::Memory end;  ///< If the program reads it.
    Index count = -1;    ///< As that has it.
  };

  graph::External describe(std::string const& name, BoundView const& bound) const;
  std::vector<graph::Box> gather_boxes(BoundView const& bound) const;

  engine::Device const& device_;
  ranks::Communicator communicator_;
  graph::Externals externals_;
  std::map<std::string, Axis> axes_;
  std::map<std::string, engine::Memory> rooms_;
  engine::Memory time_;
  /// Padding is read, and then ignored. For an empty View it is read from here.
  engine::Memory nothing_ = device_.allocate("tally::monitor::nothing", sizeof(Index));
};

}  // namespace tally::monitor
