#pragma once

// A Channel over a duplicate of an MPI communicator, so that no message meets the caller's.
//
// To leave must not block: the other ranks may be waiting for this one in the program's own calls,
// and an exception must reach its handler. So a Channel that nobody uses any more lingers until its
// last meeting is over, or at the latest until MPI_Finalize, which waits for that.

#include <tally/library/detail/channel.hpp>

#include <mpi.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

namespace tally::detail {

inline void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw RunError("tally::Communicator: MPI failed: " + std::string(text, length));
}

/// A Merger as MPI wants it. MPI gives an operation no argument of ours, so the type carries it.
class MpiMerger {
 public:
  explicit MpiMerger(Merger const& merger) {
    check_mpi(MPI_Type_contiguous(merger.words, MPI_UINT64_T, &type));
    check_mpi(MPI_Type_commit(&type));
    check_mpi(MPI_Type_set_attr(type, key(), const_cast<Merger*>(&merger)));
    // Not commutative, so that ranks are merged in their order, and all get the same bits.
    check_mpi(MPI_Op_create(apply, 0, &operation));
  }
  ~MpiMerger() {
    MPI_Op_free(&operation);
    MPI_Type_free(&type);
  }
  MpiMerger(MpiMerger const&) = delete;
  MpiMerger& operator=(MpiMerger const&) = delete;

  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Op operation = MPI_OP_NULL;

 private:
  static int key() {
    static int const only = [] {
      int made = MPI_KEYVAL_INVALID;
      check_mpi(
          MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &made, nullptr));
      return made;
    }();
    return only;
  }

  static void apply(void* earlier, void* later, int* count, MPI_Datatype* type) {
    void* merger = nullptr;
    int found = 0;
    MPI_Type_get_attr(*type, key(), &merger, &found);
    static_cast<Merger const*>(merger)->merge(earlier, later, *count);
  }
};

class MpiChannel final : public Channel {
 public:
  /// It is collective. The Channel is left when the result's last copy goes.
  static std::shared_ptr<Channel> open(MPI_Comm communicator) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started == 0 || ended != 0) refuse("Communicator", "MPI is not initialised");
    if (communicator == MPI_COMM_NULL) refuse("Communicator", "it was given MPI_COMM_NULL");
    auto const channel = std::make_shared<MpiChannel>(communicator);
    Roster::only().add(channel);
    return {channel.get(), [channel](Channel* /*same*/) { channel->leave(); }};
  }

  explicit MpiChannel(MPI_Comm communicator) : reports_(std::in_place, merger_of<Report>) {
    check_mpi(MPI_Comm_dup(communicator, &own_));
    check_mpi(MPI_Comm_rank(own_, &rank_));
    check_mpi(MPI_Comm_size(own_, &size_));
  }

  void all_reduce(std::span<Word> states, Merger const& merger) override {
    constexpr Index most = 1 << 24;  // MPI's counts are ints.
    MpiMerger const made(merger);
    Index const count = std::ssize(states) / merger.words;
    for (Index first = 0; first < count; first += most) {
      check_mpi(MPI_Allreduce(MPI_IN_PLACE, &states[first * merger.words],
                              static_cast<int>(std::min(most, count - first)), made.type,
                              made.operation, own_));
    }
  }

 private:
  /// The Channels that hold something of MPI's.
  class Roster {
   public:
    /// It is never destroyed, since MPI_Finalize may be called at exit.
    static Roster& only() {
      static auto* const roster = new Roster;
      return *roster;
    }

    void add(std::shared_ptr<MpiChannel> channel) {
      std::lock_guard const lock(mutex_);
      std::erase_if(channels_, [](auto const& old) { return old.use_count() == 1 && old->end(); });
      channels_.push_back(std::move(channel));
    }

   private:
    /// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
    Roster() {
      int key = MPI_KEYVAL_INVALID;
      check_mpi(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalise, &key, nullptr));
      check_mpi(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
    }

    static int finalise(MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
      auto const channels = std::move(only().channels_);
      for (auto const& channel : channels) channel->leave();
      for (auto const& channel : channels) {
        MPI_Wait(&channel->meeting_, MPI_STATUS_IGNORE);
        channel->end();
      }
      return MPI_SUCCESS;
    }

    std::mutex mutex_;
    std::vector<std::shared_ptr<MpiChannel>> channels_;
  };

  /// It is called from destructors, so `await` reports its failure.
  void post(Report const& own) override {
    report_ = own;
    posted_ = MPI_Iallreduce(MPI_IN_PLACE, &report_, 1, reports_->type, reports_->operation, own_,
                             &meeting_);
  }

  Report await() override {
    check_mpi(posted_);
    check_mpi(MPI_Wait(&meeting_, MPI_STATUS_IGNORE));
    return report_;
  }

  /// Gives everything back to MPI, unless its last meeting is still under way.
  bool end() {
    int is_over = 0;
    MPI_Test(&meeting_, &is_over, MPI_STATUS_IGNORE);
    if (is_over == 0) return false;
    reports_.reset();
    MPI_Comm_free(&own_);
    return true;
  }

  MPI_Comm own_ = MPI_COMM_NULL;
  std::optional<MpiMerger> reports_;
  Report report_;
  MPI_Request meeting_ = MPI_REQUEST_NULL;
  int posted_ = MPI_SUCCESS;
};

}  // namespace tally::detail
