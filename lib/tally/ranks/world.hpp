#pragma once

// For a program that owns MPI. The library never does.

#include <tally/ranks/communicator.hpp>
#include <tally/ranks/launcher.hpp>

namespace tally::ranks {

/// Initialises MPI if a launcher started this process, and finalises it again.
class World {
 public:
  /// Throws InputError on one of several ranks, in a build without MPI.
  World();
  ~World();
  World(World const&) = delete;
  World& operator=(World const&) = delete;

  Communicator const& communicator() const { return communicator_; }

  /// Ends every rank, whatever it is waiting for.
  [[noreturn]] static void abort(int status);

 private:
  Communicator communicator_;
};

}  // namespace tally::ranks
