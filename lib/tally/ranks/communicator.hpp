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

/// What MPI does for a Communicator.
class Transport {
 public:
  virtual ~Transport() = default;
  virtual void maximum(std::span<Index> values) const = 0;
  virtual void broadcast(std::span<std::byte> bytes, int from) const = 0;
  /// `all` gets each rank's bytes in turn: on every rank, or on the first alone.
  virtual void gather(std::span<std::byte const> own, std::byte* all, bool everywhere) const = 0;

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
  /// The text that one rank has.
  std::string broadcast(std::string text, int from = 0) const;

  /// Every rank gives as many bytes, and gets those of all in the order of their ranks.
  void all_gather(std::span<std::byte const> own, std::byte* all) const;
  /// Likewise, but only the first rank gets any.
  Bytes gather(Bytes own) const;

  /// Calls `work`, which must not communicate. If that throws on any rank, this throws on all: the
  /// lowest such rank's InputError, or else a RunError with its message.
  void together(std::function<void()> const& work) const;

 private:
  std::shared_ptr<Transport const> transport_;
};

/// Whether an error is one that `together` threw on several ranks, so that none waits for another.
bool is_shared(std::exception const& error);

}  // namespace tally::ranks
