#pragma once

// Lets many threads leave bytes for a file faster than the file takes them.
//
// The kernel copies into one file on one core at a time, at a tenth of the rate of a GPU's bus, but
// into many files on many. So each thread leaves its piece in a spool that no other is writing,
// and one thread passes the pieces on in turn. They are in the page cache, which the kernel can
// give to others, and they seldom live long enough to reach the disk. Many share a spool, since
// making a file can take longer than writing a piece.

#include <tally/io/thread_pool.hpp>

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

namespace tally::io::detail {

class Backlog {
 public:
  using Consumer = std::function<void(std::span<std::byte const>)>;

  /// Its spools are made beside this file. What is waiting when it is destroyed is dropped.
  Backlog(std::filesystem::path neighbour, std::size_t spool_bytes);

  /// Has `consume` called with a copy of the bytes. It waits while the backlog is full.
  void add(std::span<std::byte const> bytes, Consumer consume);
  /// Waits until all is consumed. Like `add`, it throws what a consumer threw.
  void clear();

 private:
  class Spool;

  std::filesystem::path neighbour_;
  std::size_t spool_bytes_;
  std::mutex mutex_;
  std::condition_variable consumed_;
  std::vector<std::shared_ptr<Spool>> idle_;
  std::size_t pieces_ = 0, bytes_ = 0, most_bytes_;
  std::exception_ptr failure_;
  ThreadPool writer_;  ///< Last, so that it stops before the rest goes.
};

}  // namespace tally::io::detail
