#pragma once

// The processes that share a run. All of them must make each call here, in the same order.

#include <tally/ops/types.hpp>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tally::ranks {

using Bytes = std::vector<std::byte>;

/// Bytes on their way to or from one other rank.
struct Message {
  int peer;
  std::span<std::byte> bytes;
};

/// Merges the first, which is of lower ranks, into the second.
using Merger = std::function<void(std::byte const*, std::byte*)>;

/// What MPI does for several ranks.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual void maximum(std::span<Index> values) const = 0;
  virtual bool maximum_within(std::span<Index> values, double seconds) const = 0;
  virtual void broadcast(std::span<std::byte> bytes, int from) const = 0;
  /// Each rank has the bytes from its start to the next, and gets the rest.
  virtual void all_gather(std::byte* all, std::span<Index const> starts) const = 0;
  /// Every rank gets the same bits, in a number of rounds that is the logarithm of the ranks.
  virtual void merge(std::span<std::byte const> own, std::byte* all,
                     Merger const& merger) const = 0;
  /// Of int64 or float64. The first rank's prefix is left as it was.
  virtual void sum(Type type, void const* own, void* all, Index count, bool is_prefix) const = 0;
  /// Starts messages, which only their two ranks need know of. `wait` ends all that have started.
  virtual void post(std::span<Message const> sends, std::span<Message const> receives) const = 0;
  virtual void wait() const = 0;
  /// Whether sums, gatherings and messages may be in the device memory of this Kokkos back end.
  virtual bool takes_memory_of(std::string_view backend) const = 0;

  int rank = 0, size = 1;
};

class Communicator {
 public:
  /// This process alone, which needs no MPI.
  Communicator() = default;
  explicit Communicator(std::shared_ptr<Transport const> transport);

  int rank() const { return transport_ ? transport_->rank : 0; }
  int size() const { return transport_ ? transport_->size : 1; }
  bool is_first() const { return rank() == 0; }

  /// Replaces each value with the greatest that any rank has.
  void maximum(std::span<Index> values) const;
  /// Likewise, but it meets only other calls of its own kind, and gives up after a time, which may
  /// be infinite. Returns whether all came. If not, no call may follow.
  bool maximum_within(std::span<Index> values, double seconds) const;
  /// The text that one rank has.
  std::string broadcast(std::string text, int from = 0) const;

  /// Every rank gives as many bytes, and gets those of all in the order of their ranks.
  void all_gather(std::span<std::byte const> own, std::byte* all) const;

  /// For calls that need several ranks.
  Transport const& transport() const { return *transport_; }

  /// Calls `work`, which must not communicate. If that throws on any rank, this throws on all: the
  /// lowest such rank's InputError, or else a RunError with its message.
  void together(std::function<void()> const& work) const;

 private:
  std::shared_ptr<Transport const> transport_;
};

/// Whether an error is one that `together` threw on several ranks, so that none waits for another.
bool is_shared(std::exception const& error);

}  // namespace tally::ranks
