#include <tally/error.hpp>
#include <tally/ranks/mpi.hpp>
#include <tally/ranks/world.hpp>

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
class Message {
 public:
  explicit Message(std::size_t bytes) {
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
  ~Message() { MPI_Type_free(&type_); }
  Message(Message const&) = delete;
  Message& operator=(Message const&) = delete;

  operator MPI_Datatype() const { return type_; }

 private:
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
};

class MpiTransport final : public Transport {
 public:
  explicit MpiTransport(MPI_Comm communicator) {
    if (!is_running()) throw InputError("a communicator needs MPI to be initialised");
    check(MPI_Comm_dup(communicator, &own_));
    check(MPI_Comm_set_errhandler(own_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(own_, &rank));
    check(MPI_Comm_size(own_, &size));
  }
  ~MpiTransport() override {
    if (is_running()) MPI_Comm_free(&own_);
  }
  MpiTransport(MpiTransport const&) = delete;
  MpiTransport& operator=(MpiTransport const&) = delete;

  void maximum(std::span<Index> values) const override {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T,
                        MPI_MAX, own_));
  }

  void broadcast(std::span<std::byte> bytes, int from) const override {
    if (!bytes.empty()) check(MPI_Bcast(bytes.data(), 1, Message(bytes.size()), from, own_));
  }

  void gather(std::span<std::byte const> own, std::byte* all, bool everywhere) const override {
    auto const send = [&](int count, MPI_Datatype type) {
      check(everywhere ? MPI_Allgather(own.data(), count, type, all, count, type, own_)
                       : MPI_Gather(own.data(), count, type, all, count, type, 0, own_));
    };
    constexpr std::size_t plain_bytes = 1 << 20;  // An exchange in a loop makes no type.
    if (own.size() <= plain_bytes)
      send(static_cast<int>(own.size()), MPI_BYTE);
    else
      send(1, Message(own.size()));
  }

 private:
  MPI_Comm own_ = MPI_COMM_NULL;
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
