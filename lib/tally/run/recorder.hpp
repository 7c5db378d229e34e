#pragma once

#include <tally/io/results.hpp>
#include <tally/run/buffers.hpp>
#include <tally/run/cadence.hpp>

namespace tally::run {

/// Brings a loop's history to the host: at its end, or as it runs if the device holds only a ring.
class Recorder {
 public:
  Recorder(engine::Device& device, plan::Plan const& plan, plan::Stage const& stage,
           Buffers const& buffers);

  /// The device has finished these iterations, and none of them broke.
  void keep_up(Index iterations);
  /// The loop has run these iterations; the last ended at break number `stop`, unless that is 0.
  void catch_up(Index iterations, int stop);
  /// Likewise, but in an earlier run with these results. Throws InputError if they do not fit.
  void restore(io::Results const& earlier, Index iterations, int stop);

  /// Adds the records as they were at the last `catch_up`. Only the first rank gets any. Unless
  /// they are to be kept, they are moved.
  void report(std::vector<io::Result>& results, ranks::Communicator const& communicator, bool keep);

 private:
  struct Column {
    graph::NodeId value;
    plan::Buffer const* buffer;
    std::byte const* history;
    ranks::Bytes bytes;  ///< The rows that are drained, but not yet settled.
  };
  struct History {
    graph::Record const* record;
    Cadence* cadence;
    std::vector<Column> columns;
    Index rows = 0, settled = 0;
    ranks::Bytes bytes;  ///< The record's own values, in the settled rows.
  };

  static Index count_rows(History const& history, Index iterations, int stop);
  void drain(History& history, Index rows) const;
  void settle(History& history, ranks::Communicator const& communicator) const;
  /// The iteration axis of a history, and then the frames' coordinates along it.
  std::vector<std::shared_ptr<io::Axis const>> make_axes(History const& history,
                                                         std::string name) const;

  engine::Device& device_;
  graph::Program const& program_;
  graph::Loop const& loop_;
  Index batch_, drained_ = 0;
  std::map<graph::NodeId, Cadence> cadences_;
  std::vector<History> histories_;
};

}  // namespace tally::run
