#pragma once

// Arrays that stay in parts on their ranks, and come to the first rank a piece at a time.

#include <tally/graph/split.hpp>
#include <tally/io/results.hpp>
#include <tally/ranks/communicator.hpp>

#include <deque>

namespace tally::run {

/// One rank's block of an array, on the host.
struct Spread {
  /// The most that the first rank takes at once.
  static constexpr Index piece_bytes = 8 << 20;

  graph::Split split;
  Index element_bytes;
  ranks::Bytes block;

  /// All ranks make the call. The first gets `bytes` of the array, from `offset` on, in `out`.
  void gather(ranks::Communicator const& communicator, Index offset, Index bytes,
              std::byte* out) const;
};

/// Lets the first rank read such arrays as if they were in a file.
class SpreadArrays {
 public:
  explicit SpreadArrays(ranks::Communicator communicator)
      : communicator_(std::move(communicator)) {}

  /// All ranks make the call. The result can be read only inside `with_first`, on that thread.
  std::shared_ptr<io::FileArray const> add(Spread spread);
  ranks::Communicator const& communicator() const { return communicator_; }
  void clear() { arrays_.clear(); }

  /// Calls `work` on the first rank, while the others give it what it reads. If it throws, all do.
  void with_first(std::function<void()> const& work) const;

 private:
  class Reader;

  ranks::Communicator communicator_;
  std::deque<Spread> arrays_;
};

}  // namespace tally::run
