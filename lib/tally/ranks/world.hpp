#pragma once

// For a program that owns MPI. The library never does.

#include <tally/ranks/communicator.hpp>

#include <cstdlib>

namespace tally::ranks {

/// This process's rank as a launcher such as mpirun states it, which needs no MPI. It is negative
/// if none does, or if TALLY_MPI is 0.
inline int launched_rank() {
  if (char const* const use = std::getenv("TALLY_MPI");
      use != nullptr && std::string_view(use) == "0")
    return -1;
  for (char const* const name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}) {
    if (char const* const rank = std::getenv(name)) return std::atoi(rank);
  }
  return -1;
}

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
