#pragma once

// For a program that owns MPI. The library never does.

#include <tally/ranks/communicator.hpp>

#include <cstdlib>
#include <optional>

namespace tally::ranks {

/// The number in the first of these variables that is set. There is none if TALLY_MPI is 0.
inline std::optional<int> launcher_says(std::initializer_list<char const*> names) {
  if (char const* const use = std::getenv("TALLY_MPI");
      use != nullptr && std::string_view(use) == "0")
    return {};
  for (char const* const name : names) {
    if (char const* const text = std::getenv(name)) return std::atoi(text);
  }
  return {};
}

/// This process's rank as a launcher such as mpirun states it, which needs no MPI. It is negative
/// if none does.
inline int launched_rank() {
  return launcher_says({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}).value_or(-1);
}

/// This process's rank, if any launcher says that it has started several. MPI may not have
/// understood it.
inline std::optional<int> rank_among_copies() {
  auto const rank =
      launcher_says({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK",
                     "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID"});
  auto size = launcher_says({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE",
                             "PALS_LOCAL_SIZE", "SLURM_STEP_NUM_TASKS"});
  // A batch script is one process, whatever its tasks, and so is the shell of `srun --pty`.
  if (!size && launcher_says({"SLURM_STEP_ID", "SLURM_STEPID"}))
    size = launcher_says({"SLURM_NTASKS"});
  if (launched_rank() < 0 && launcher_says({"SLURM_PTY_PORT"})) size.reset();
  return rank > 0 || size > 1 ? std::optional(rank.value_or(0)) : std::nullopt;
}

/// Initialises MPI if a launcher started this process, and finalises it again.
class World {
 public:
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
