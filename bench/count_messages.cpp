// Counts what a process gives to MPI, through MPI's profiling interface. Preload it. Each rank
// leaves a line in the file TALLY_COUNTS: messages, their bytes, collectives, and their bytes.

#include <mpi.h>

#include <cstdint>
#include <cstdlib>
#include <fstream>

namespace {

struct Count {
  std::int64_t calls = 0, bytes = 0;

  void add(std::int64_t elements, MPI_Datatype type) {
    MPI_Count size = 0;
    PMPI_Type_size_x(type, &size);
    ++calls;
    bytes += elements * size;
  }
};

Count messages, collectives;

}  // namespace

int MPI_Isend(void const* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm ranks,
              MPI_Request* request) {
  messages.add(count, type);
  return PMPI_Isend(data, count, type, peer, tag, ranks, request);
}

// With MPI_MAX, ranks agree on signals and errors once a batch, which goes by time.
int MPI_Allreduce(void const* own, void* all, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm ranks) {
  if (operation != MPI_MAX) collectives.add(count, type);
  return PMPI_Allreduce(own, all, count, type, operation, ranks);
}

int MPI_Exscan(void const* own, void* before, int count, MPI_Datatype type, MPI_Op operation,
               MPI_Comm ranks) {
  collectives.add(count, type);
  return PMPI_Exscan(own, before, count, type, operation, ranks);
}

int MPI_Allgatherv(void const* own, int count, MPI_Datatype own_type, void* all, int const* counts,
                   int const* offsets, MPI_Datatype type, MPI_Comm ranks) {
  int size = 0;
  PMPI_Comm_size(ranks, &size);
  collectives.add(offsets[size - 1] + counts[size - 1], type);
  return PMPI_Allgatherv(own, count, own_type, all, counts, offsets, type, ranks);
}

int MPI_Finalize() {
  if (char const* const path = std::getenv("TALLY_COUNTS")) {
    std::ofstream(path, std::ios::app) << messages.calls << ' ' << messages.bytes << ' '
                                       << collectives.calls << ' ' << collectives.bytes << '\n';
  }
  return PMPI_Finalize();
}
