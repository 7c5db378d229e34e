#pragma once

#include <tally/io/results.hpp>

namespace tally::monitor {

/// The deck's states at a simulation's checkpoints: a folder beside the history, with an output for
/// each that holds only a checkpoint.
class States {
 public:
  explicit States(std::filesystem::path history) : folder_(history += ".states") {}

  std::filesystem::path path_of(Index step) const;
  /// Those that have a state, in order.
  std::vector<Index> steps() const;

  // These throw RunError.

  void write(Index step, io::Results const& state) const;
  void keep_newest(Index count) const;
  void remove_after(Index step) const;
  /// Gives them to another history, or if that has some, to a folder with a name like theirs.
  void move_to(States const& other) const;

 private:
  void remove(Index step) const;

  std::filesystem::path folder_;
};

}  // namespace tally::monitor
