#pragma once

#include <tally/graph/cadence.hpp>
#include <tally/run/archive.hpp>
#include <tally/run/site.hpp>

namespace tally::run {

/// Brings a loop's history to the host: at its end, or as it runs if the device holds only a ring.
/// It works out how many rows a record has from the record's cadence or, where only the device can
/// count them, it keeps a bound, and asks only when that says that the ring may be half full.
class Recorder {
 public:
  Recorder(Site& site, plan::Loop const& loop);

  /// Lets large records go to the output as they are drained.
  void spill_to(io::Draft& draft);

  /// The device has finished these iterations, and none of them broke. It does not wait.
  void keep_up(Index iterations);
  /// Waits until the rings have room for the rows of `iterations` more than `queued`. `keep_up`
  /// must have been told of all but the last two batches of them.
  void make_room(Index queued, Index iterations);
  /// In place of `keep_up` for a host program's steps, which must not wait for the device.
  void follow(Index queued);
  /// The loop has run these iterations; the last ended at break number `stop`, unless that is 0.
  void catch_up(Index iterations, int stop);
  /// Likewise, but in an earlier run with these results. Throws InputError if they do not fit.
  void restore(io::Results const& earlier, Index iterations, int stop);

  /// Adds the records as they were at the last `catch_up`. Only the first rank gets any. Unless
  /// they are to be kept, they are moved.
  void report(std::vector<io::Result>& results, bool keep);
  /// Says which of the reported records was the first not to be finite, if any was.
  std::optional<std::string> first_fault() const;

  // For a host program's run, whose history has no end.

  /// As `report`, with the rows since the last call, which it then forgets. How the records share
  /// their axes, and what those are called, is the same at each call.
  void hand_over(std::vector<io::Result>& results);
  /// Before any iteration, goes on from where another run has handed over.
  void take_up(Index iterations, int stop);
  /// Of those that have not been handed over. All ranks make the call, and only the first gets it.
  std::optional<ranks::Bytes> newest_row(std::string const& name);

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
    Index first = 0;    ///< The rows before this have been handed over.
    Index rows = 0;     ///< That have been given to the drain.
    Index settled = 0;  ///< Those of them for which ingredients have been turned into the record.
    std::deque<Transfer> transfers;

    // If the device counts the rows.
    std::byte const* count = nullptr;
    Index most_rows = 0;            ///< Once what is queued has run.
    History* axis = nullptr;        ///< Under a guard, the history of its rows' iterations.
    std::vector<Index> iterations;  ///< Of such an axis, as last reported, from `first` on.

    bool is_late() const { return columns[0].archive != archive; }
  };

  std::shared_ptr<Archive> make_archive(graph::NodeId value) const;
  Index count_rows(History const& history, Index iterations, int stop) const;
  static Index iteration_of(History const& history, Index row);
  /// The number that the output gives an iteration.
  Index index_of(Index iteration) const;
  void restore_axis(History& axis, io::Result const& sibling) const;
  void drain(History& history, Index rows, bool hurry);
  static void await(History& history, Index rows);
  void settle(History& history) const;
  void add_results(std::vector<io::Result>& results, bool keep, bool is_part);
  /// The iteration axis of a history, and then the frames' coordinates along it.
  std::vector<std::shared_ptr<io::Axis const>> make_axes(History const& history,
                                                         std::string name) const;

  Site& site_;
  graph::Program const& program_;
  graph::Loop const& loop_;
  Index batch_, most_iterations_;
  std::map<graph::NodeId, graph::Cadence> cadences_;
  std::deque<History> histories_;
  std::optional<std::string> fault_;  ///< Among the rows that have been handed over.
  Index finished_ = 0;                ///< The iterations at the last `catch_up`.
  std::future<void> following_;
};

}  // namespace tally::run
