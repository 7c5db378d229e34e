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

  /// Starts what a checkpoint will need of the inputs.
  void prepare_for_checkpoints();
  /// For a run that starts afresh: moves any checkpoint out of its way, and says so.
  void keep_checkpoint_aside();

  /// Where a run's large records go until it ends. That of an earlier run is discarded.
  io::Draft& new_draft();

  // Only the first rank calls the next two.

  /// Writes a copy of the results so far.
  void write_checkpoint(io::Results& results, compile::Request const& request);
  /// Finishes the draft, after which the results' large records can no longer be read. It tries
  /// other folders, and then waits for room, before it throws RunError.
  void write(io::Results& results, compile::Request const& request);

  /// Where they went and, if that is not `path`, why.
  std::filesystem::path const& written() const { return written_->path(); }
  std::optional<std::string> detour(io::Results const& results) const;

 private:
  /// Returns whether it is worth another try.
  bool wait_for_room(std::string const& failure);
  bool try_to_write(io::Results const& results, io::Destination& place);

  Arguments const& arguments_;
  graph::Program const& program_;
  ranks::Communicator communicator_;
  std::filesystem::path path_;
  run::Provenance provenance_;
  std::vector<io::Destination> places_;  ///< The output's own, and then those for an emergency.
  io::Destination const* written_ = nullptr;
  std::string failure_;  ///< To write to the first of them.
  std::mutex mutex_;
  std::chrono::steady_clock::time_point wait_began_, last_wait_;
  std::optional<io::Draft> draft_;
};

/// Calls `f`, and says of any InputError from it that `output` cannot be resumed.
void while_resuming(std::filesystem::path const& output, std::function<void()> const& f);

}  // namespace tally::app
