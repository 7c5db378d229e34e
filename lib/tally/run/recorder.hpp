#pragma once

#include <tally/engine/device.hpp>
#include <tally/io/results.hpp>
#include <tally/plan/plan.hpp>

#include <map>

namespace tally::run {

/// The iterations in which a guard holds. It depends on the index alone, so the host can tell.
class Cadence {
 public:
  Cadence(graph::Graph const& graph, graph::NodeId guard);

  void extend(Index iterations);
  /// How many of the first `iterations` have a row. The cadence must have been extended that far.
  Index rows(Index iterations) const;
  Index iteration(Index row) const { return nodes_.empty() ? row : held_[row]; }

 private:
  struct Step {
    graph::Node const* node;
    std::vector<std::size_t> operands;
  };

  std::vector<Step> nodes_;
  std::vector<Index> held_;
  Index known_ = 0;
};

/// Brings a loop's history to the host: at its end, or as it runs if the device holds only a ring.
class Recorder {
 public:
  Recorder(engine::Device const& device, plan::Plan const& plan, plan::Stage const& stage,
           std::span<std::byte* const> buffers);

  /// The device has finished these iterations, and none of them broke.
  void keep_up(Index iterations);
  /// The loop ran these iterations; the last ended at break number `stop`, unless that is 0.
  void finish(Index iterations, int stop);

  void take(std::vector<io::Result>& results);

 private:
  struct Column {
    graph::Record const* record;
    plan::Buffer const* buffer;
    std::byte const* history;
    Cadence* cadence;
    Index rows = 0;
    std::vector<std::byte> bytes;
  };

  void drain(Column& column, Index iterations) const;
  /// The iteration axis of a column, and then the frames' coordinates along it.
  std::vector<std::shared_ptr<io::Axis const>> make_axes(Column const& column,
                                                         std::string name) const;

  engine::Device const& device_;
  graph::Program const& program_;
  graph::Loop const& loop_;
  Index batch_, drained_ = 0;
  std::map<graph::NodeId, Cadence> cadences_;
  std::vector<Column> columns_;
};

}  // namespace tally::run
