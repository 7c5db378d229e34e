#pragma once

#include <tally/graph/cadence.hpp>
#include <tally/run/archive.hpp>
#include <tally/run/buffers.hpp>
#include <tally/run/drain.hpp>

namespace tally::run {

/// Brings a loop's history to the host: at its end, or as it runs if the device holds only a ring.
class Recorder {
 public:
  Recorder(engine::Device& device, plan::Plan const& plan, plan::Stage const& stage,
           Buffers const& buffers, Drain& drain);

  /// Lets large records go to the output as they are drained.
  void spill_to(io::Draft& draft);

  /// The device has finished these iterations, and none of them broke. It does not wait.
  void keep_up(Index iterations);
  /// Waits until the rings have room for the rows of this many iterations. `keep_up` must have
  /// been told of all but the last two batches of them.
  void make_room(Index iterations);
  /// The loop has run these iterations; the last ended at break number `stop`, unless that is 0.
  void catch_up(Index iterations, int stop);
  /// Likewise, but in an earlier run with these results. Throws InputError if they do not fit.
  void restore(io::Results const& earlier, Index iterations, int stop);

  /// Adds the records as they were at the last `catch_up`. Only the first rank gets any. Unless
  /// they are to be kept, they are moved.
  void report(std::vector<io::Result>& results, ranks::Communicator const& communicator, bool keep);
  /// Says which of the reported records was the first not to be finite, if any was.
  std::optional<std::string> first_fault() const;

 private:
  struct Column {
    graph::NodeId value;
    plan::Buffer const* buffer;
    std::byte* history;
    /// The record's own, or for one of its ingredients, the rows that are not yet settled.
    std::shared_ptr<Archive> archive;
  };
  /// A piece on its way, and the first row that it has a part of.
  struct Transfer {
    Index row;
    std::future<void> done;
  };
  struct History {
    graph::Record const* record;
    graph::Cadence* cadence;
    std::shared_ptr<Archive> archive;
    std::vector<Column> columns;
    Index rows = 0;     ///< That have been given to the drain.
    Index settled = 0;  ///< Those of them for which ingredients have been turned into the record.
    std::deque<Transfer> transfers;

    bool is_late() const { return columns[0].archive != archive; }
  };

  std::shared_ptr<Archive> make_archive(graph::NodeId value) const;
  static Index count_rows(History const& history, Index iterations, int stop);
  void drain(History& history, Index rows, bool hurry);
  static void await(History& history, Index rows);
  void settle(History& history, ranks::Communicator const& communicator) const;
  /// The iteration axis of a history, and then the frames' coordinates along it.
  std::vector<std::shared_ptr<io::Axis const>> make_axes(History const& history,
                                                         std::string name) const;

  engine::Device& device_;
  plan::Plan const& plan_;
  graph::Program const& program_;
  graph::Loop const& loop_;
  Drain& drain_;
  std::map<graph::NodeId, graph::Cadence> cadences_;
  std::deque<History> histories_;
};

}  // namespace tally::run
