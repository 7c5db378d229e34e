#pragma once

#include <tally/monitor/execution.hpp>
#include <tally/monitor/history.hpp>
#include <tally/monitor/roll_call.hpp>
#include <tally/monitor/stepper.hpp>
#include <tally/monitor/timeline.hpp>

namespace tally::monitor {

/// What a Stepper is made of, and what its calls share. All ranks make these calls.
struct Stepper::Parts {
  Parts(void const* space, ranks::Communicator ranks, Options given)
      : device(space), communicator(std::move(ranks)), options(std::move(given)) {}
  /// Flushes, if all ranks are there to help.
  ~Parts();

  /// These begin a call that needs a deck, and one that needs a file to append to as well.
  void begin(Call const& call);
  void begin_with_file(Call const& call);
  /// Likewise for one in which the deck reads the Views, after a `check` of its arguments.
  void begin_to_read(Call const& call, std::function<void()> const& check = {});
  /// Throws on all ranks if `work` does on the first.
  void on_first(std::function<void()> const& work) const;

  run::Run& run() const { return execution->run(); }
  graph::Program const& program() const { return execution->program; }
  /// With the deck.
  std::vector<std::filesystem::path> input_files() const;
  /// Of the deck that is loaded.
  std::unique_ptr<Execution> execute_again(Execution const* earlier);
  void make_more_room();

  /// Moves the rows of the steps so far from the run to the history.
  void collect();
  void flush();
  /// The history and the saved values. They can be read only within Run::with_first.
  io::Results results_so_far();

  // In restart.cpp.

  /// What the files hold of an earlier step.
  struct Past {
    io::Results records;  ///< On the first rank.
    std::optional<io::Checkpoint> state;
  };
  /// Throws InputError, with nothing changed, unless the Monitor can go back to the step.
  Past read_past(Index step) const;
  void go_back(Index step, Past past);
  void forget_steps();

  engine::Device device;
  ranks::Communicator communicator;
  Options options;
  RollCall roll_call{communicator};
  Views views;
  std::filesystem::path deck_path;
  std::string deck_text;
  std::unique_ptr<Execution> execution;

  Timeline timeline;
  History history;
  std::optional<std::string> fault;  ///< The first record that was not finite.
  double earlier_seconds = 0;        ///< Of the executions before this one.

  std::optional<std::filesystem::path> appended_path;
  Index flush_every = 0, flushed_steps = 0;
};

}  // namespace tally::monitor
