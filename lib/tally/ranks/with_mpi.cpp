#include <tally/error.hpp>
#include <tally/ranks/mpi.hpp>
#include <tally/ranks/world.hpp>

#if __has_include(<mpi-ext.h>)
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <climits>
#include <map>

namespace tally::ranks {
namespace {

void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw RunError("MPI failed: " + std::string(text, length));
}

bool is_running() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

/// Any number of bytes as one element, since MPI's counts are ints.
class Lump {
 public:
  explicit Lump(std::size_t bytes) {
    constexpr std::size_t unit = 1 << 30;
    MPI_Datatype block = MPI_DATATYPE_NULL;
    check(MPI_Type_contiguous(unit, MPI_BYTE, &block));
    int const lengths[] = {static_cast<int>(bytes / unit), static_cast<int>(bytes % unit)};
    MPI_Aint const offsets[] = {0, static_cast<MPI_Aint>(bytes - bytes % unit)};
    MPI_Datatype const types[] = {block, MPI_BYTE};
    check(MPI_Type_create_struct(2, lengths, offsets, types, &type_));
    check(MPI_Type_commit(&type_));
    check(MPI_Type_free(&block));
  }
  ~Lump() {
    if (is_running()) MPI_Type_free(&type_);
  }
  Lump(Lump const&) = delete;
  Lump& operator=(Lump const&) = delete;

  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

/// MPI gives an operation no argument of its own.
thread_local Merger const* current_merger = nullptr;

void call_merger(void* lower, void* higher, int* /*one*/, MPI_Datatype* /*lump*/) {
  (*current_merger)(static_cast<std::byte const*>(lower), static_cast<std::byte*>(higher));
}

constexpr Index most_at_once = 1 << 30;

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm communicator) {
    if (!is_running()) throw InputError("a communicator needs MPI to be initialised");
    check(MPI_Comm_dup(communicator, &own_));
    check(MPI_Comm_set_errhandler(own_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(own_, &rank));
    check(MPI_Comm_size(own_, &size));
    // If it were commutative, ranks might merge in different orders.
    check(MPI_Op_create(call_merger, 0, &merging_));
  }
  ~MpiTransport() override {
    if (!is_running()) return;
    MPI_Op_free(&merging_);
    MPI_Comm_free(&own_);
  }
  MpiTransport(MpiTransport const&) = delete;
  MpiTransport& operator=(MpiTransport const&) = delete;

  void maximum(std::span<Index> values) const override {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                        MPI_MAX, own_));
  }

  void broadcast(std::span<std::byte> bytes, int from) const override {
    if (!bytes.empty()) check(MPI_Bcast(bytes.data(), 1, Lump(bytes.size()), from, own_));
  }

  bool maximum_within(std::span<Index> values, double seconds) const override {
    if (!is_running()) return false;
    // A collective cannot be cancelled, so one that is given up keeps its memory.
    auto words = std::make_unique<std::vector<Index>>(values.begin(), values.end());
    MPI_Request request = MPI_REQUEST_NULL;
    check(MPI_Iallreduce(MPI_IN_PLACE, words->data(), static_cast<int>(values.size()), MPI_INT64_T,
                         MPI_MAX, own_, &request));
    double const deadline = MPI_Wtime() + seconds;
    int is_done = 0;
    do check(MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
    while (is_done == 0 && MPI_Wtime() < deadline);
    if (is_done == 0) return words.release() == nullptr;
    std::ranges::copy(*words, values.begin());
    return true;
  }

  void all_gather(std::byte* all, std::span<Index const> starts) const override {
    if (starts.back() > INT_MAX) {
      for (int k = 0; k < size; ++k) broadcast({all + starts[k], all + starts[k + 1]}, k);
      return;
    }
    std::vector<int> const offsets(starts.begin(), starts.end());
    std::vector<int> counts(size);
    for (int k = 0; k < size; ++k) counts[k] = offsets[k + 1] - offsets[k];
    check(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all, counts.data(), offsets.data(), MPI_BYTE,
                         own_));
  }

  void merge(std::span<std::byte const> own, std::byte* all, Merger const& merger) const override {
    constexpr std::size_t most_kept = 64;
    if (lumps_.size() > most_kept) lumps_.clear();
    Lump const& lump = lumps_.try_emplace(own.size(), own.size()).first->second;
    current_merger = &merger;
    check(MPI_Allreduce(own.data(), all, 1, lump, merging_, own_));
  }

  void sum(Type type, void const* own, void* all, Index count, bool is_prefix) const override {
    for (Index first = 0; first < count; first += most_at_once) {
      check((is_prefix ? MPI_Exscan : MPI_Allreduce)(
          static_cast<Index const*>(own) + first, static_cast<Index*>(all) + first,
          static_cast<int>(std::min(count - first, most_at_once)),
          is_float(type) ? MPI_DOUBLE : MPI_UINT64_T, MPI_SUM, own_));
    }
  }

  void post(std::span<Message const> sends, std::span<Message const> receives) const override {
    auto const start = [&](auto const& call, std::span<Message const> messages) {
      for (auto const& [peer, bytes] : messages) {
        for (Index first = 0; first < std::ssize(bytes); first += most_at_once) {
          auto const count = static_cast<int>(std::min(std::ssize(bytes) - first, most_at_once));
          check(call(&bytes[first], count, MPI_BYTE, peer, 0, own_, &requests_.emplace_back()));
        }
      }
    };
    start(MPI_Irecv, receives);
    start(MPI_Isend, sends);
  }

  // TALLY_MPI_DEVICE answers for an MPI that cannot be asked.
  bool takes_memory_of([[maybe_unused]] std::string_view backend) const override {
    if (char const* const given = std::getenv("TALLY_MPI_DEVICE"))
      return std::string_view(given) != "0";
#ifdef MPIX_CUDA_AWARE_SUPPORT
    if (backend == "Cuda") return MPIX_Query_cuda_support() == 1;
#endif
    return false;
  }

  void wait() const override {
    check(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
    requests_.clear();
  }

 private:
  MPI_Comm own_ = MPI_COMM_NULL;
  MPI_Op merging_ = MPI_OP_NULL;
  mutable std::map<std::size_t, Lump> lumps_;  ///< By size, so that a loop makes none.
  mutable std::vector<MPI_Request> requests_;
};

}  // namespace

Communicator duplicate(MPI_Comm communicator) {
  return Communicator(std::make_shared<MpiTransport>(communicator));
}

World::World() {
  if (launched_rank() < 0) return;
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided));
  communicator_ = duplicate(MPI_COMM_WORLD);
}

World::~World() {
  communicator_ = {};
  if (is_running()) MPI_Finalize();
}

void World::abort(int status) {
  if (is_running()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace tally::ranks
