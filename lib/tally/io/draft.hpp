#pragma once

// An output that is begun before its results are whole, so that large records need no room in
// memory. It is a temporary file, and each record an unnamed dataset of it, until it is finished.

#include <tally/io/destination.hpp>
#include <tally/io/results.hpp>

namespace tally::io {

/// A record with more bytes than this is better left in a file.
inline constexpr Index most_held_bytes = 64 << 20;

/// Any threads may write different elements at once. All throw RunError.
class GrowingArray : public FileArray {
 public:
  virtual void write(Index offset, std::span<std::byte const> bytes) = 0;
  /// Returns sooner, for as long as the host has memory to spare, and reports a failure later.
  virtual void write_behind(Index offset, std::span<std::byte const> bytes) = 0;
};

class Draft {
 public:
  /// Told why there is no room for a growing array, it waits, and says whether to look again.
  using Patience = std::function<bool(std::string const&)>;

  /// It makes no file until it needs one, and then at the first of the `places` that has room. They
  /// must outlive it.
  explicit Draft(std::span<Destination> places, Patience patience = {});
  explicit Draft(std::filesystem::path path);
  /// Removes the file, unless it is finished. Its arrays must not be used any more.
  ~Draft();

  /// An array whose first axis grows, up to that of `shape`. Throws RunError.
  std::shared_ptr<GrowingArray> add(Storage storage, Shape const& shape);

  /// Whether `finish` would go on from what is written, and put the file at this place.
  bool is_bound_for(Destination const& place) const;

  /// Writes the rest of the results, and puts the file in its place. Throws RunError, after which
  /// its arrays can still be read.
  void finish(Results const& results);

 private:
  class Dataset;
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tally::io
