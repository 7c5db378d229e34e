#pragma once

#include <tally/ranks/communicator.hpp>

#ifdef TALLY_HAS_MPI
#include <mpi.h>

namespace tally::ranks {

/// The ranks of an MPI communicator. It works on a duplicate, so no message meets the caller's.
Communicator duplicate(MPI_Comm communicator);

}  // namespace tally::ranks
#endif
