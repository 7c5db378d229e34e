#pragma once

// Lets many threads leave bytes for a file faster than the file takes them.
//
// The kernel copies into one file on one core at a time, at a tenth of the rate of a GPU's bus, but
// into many files on many. So each piece waits in an unnamed file of its own, and one thread passes
// the pieces on in turn. They are in the page cache, which the kernel can give to others, and they
// seldom live long enough to reach the disk.

#include <tally/ops/types.hpp>

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <functional>
#include <span>
#include <thread>

namespace tally::io::detail {

class Backlog {
 public:
  using Consumer = std::function<void(std::span<std::byte const>)>;

  /// Its files are made beside this one.
  explicit Backlog(std::filesystem::path neighbour);
  /// Drops what is waiting.
  ~Backlog();

  /// Has `consume` called with a copy of the bytes. It waits while the backlog is full.
  void add(std::span<std::byte const> bytes, Consumer consume);
  /// Waits until all is consumed. Like `add`, it throws what a consumer threw.
  void clear();

 private:
  struct Piece {
    std::shared_ptr<std::byte const> mapped;
    std::size_t size;
    Consumer consume;
  };

  std::shared_ptr<std::byte const> park(std::span<std::byte const> bytes) const;
  void work();

  std::filesystem::path neighbour_;
  std::mutex mutex_;
  std::condition_variable added_, consumed_;
  std::deque<Piece> pieces_;
  std::size_t bytes_ = 0, most_bytes_;
  std::exception_ptr failure_;
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace tally::io::detail
