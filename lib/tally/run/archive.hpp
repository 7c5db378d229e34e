#pragma once

#include <tally/io/draft.hpp>

#include <mutex>

namespace tally::run {

/// The rows of a record that have left the device: in memory while they are few, and from then on
/// in the output's draft, if there is one.
class Archive {
 public:
  /// An element that is not finite.
  struct Fault {
    Index row;
    bool is_nan;
  };

  /// `shape` starts with the most rows that there can be.
  Archive(Storage storage, Shape shape, bool unifies_nans);

  void spill_to(io::Draft* draft) { draft_ = draft; }

  /// Several threads may put different elements at once, in any order. In a `hurry`, it does not
  /// wait for the file. Throws RunError.
  void put(Index offset, std::span<std::byte> bytes, bool hurry);
  /// Starts with the rows of an earlier run.
  void restore(io::Result const& earlier);

  /// Gives a result the elements. Unless they are to be kept, they are moved.
  void deliver(io::Result& result, bool keep);

  /// Drops what it holds in memory, and takes the rows from this one on.
  void start_at(Index row);
  /// The bytes of its last row in memory, which it must have.
  std::vector<std::byte> last_row() const { return {bytes_.end() - row_bytes_, bytes_.end()}; }

  Index row_bytes() const { return row_bytes_; }
  std::optional<Fault> first_fault() const;

 private:
  Storage storage_;
  Shape shape_;
  Index row_bytes_;
  bool unifies_nans_;
  io::Draft* draft_ = nullptr;

  mutable std::mutex mutex_;
  Index start_ = 0;  ///< The offset of the first of the bytes.
  std::vector<std::byte> bytes_;
  std::shared_ptr<io::GrowingArray> in_file_;
  std::optional<std::pair<Index, bool>> fault_;  ///< Its offset, and whether it is NaN.
};

}  // namespace tally::run
