#pragma once

#include "command_line.hpp"

#include <tally/run/provenance.hpp>
#include <tally/run/run.hpp>

namespace tally::app {

/// The file that a run writes, and may have written before. Only the first rank writes it, but all
/// make each call, and all throw if one does.
class Output {
 public:
  Output(Arguments const& arguments, graph::Program const& program,
         ranks::Communicator communicator);

  std::filesystem::path const& path() const { return path_; }

  /// These throw InputError.
  void require_replaceable() const;
  void require_room(Index bytes) const;

  /// What an earlier run of this deck wrote, if that is finished or has a checkpoint. Throws
  /// InputError if it is the output of other work.
  std::optional<io::Results> read_earlier();

  /// Where a run's large records go until it ends. That of an earlier run is discarded.
  io::Draft& new_draft() { return draft_.emplace(path_); }

  /// Writes a copy of the results so far.
  void write_checkpoint(io::Results& results, compile::Request const& request);
  /// Finishes the draft, after which the results' large records can no longer be read.
  void write(io::Results& results, compile::Request const& request);

 private:
  void finish(io::Draft& draft, io::Results& results, compile::Request const& request);

  Arguments const& arguments_;
  graph::Program const& program_;
  ranks::Communicator communicator_;
  std::filesystem::path path_;
  run::Provenance provenance_;
  std::optional<io::Draft> draft_;
};

/// Calls `f`, and says of any InputError from it that `output` cannot be resumed.
void while_resuming(std::filesystem::path const& output, std::function<void()> const& f);

}  // namespace tally::app
