#pragma once

#include <cstdlib>
#include <string_view>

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

}  // namespace tally::ranks
