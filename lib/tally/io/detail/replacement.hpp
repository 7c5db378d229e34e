#pragma once

#include <tally/io/destination.hpp>
#include <tally/ops/types.hpp>

#include <filesystem>

namespace tally::io::detail {

/// A temporary file that takes another's place when it is whole, and is removed otherwise. One
/// that a killed process left is removed by a later Replacement of the same target.
class Replacement {
 public:
  explicit Replacement(std::filesystem::path const& target);
  Replacement(Replacement const&) = delete;
  Replacement& operator=(Replacement const&) = delete;
  ~Replacement();

  std::filesystem::path const& path() const { return path_; }

  /// Throws InputError unless the disk and the limit on file sizes leave room for `bytes` more.
  void require_room(Index bytes) const;

  /// Puts the content on the disk. A network's disk may say only now that it is full.
  void sync() const;
  /// Does that, and gives the file to a destination in the target's folder.
  void commit(Destination& destination);
  /// Likewise, but it keeps its own name too, and can be changed once another has taken its place.
  void publish(Destination& destination);
  /// Whether it has its own name and no other, and no reader holds HDF5's lock on it.
  bool is_private() const;

  /// Adds another's content.
  void copy(Replacement const& other) const;

  /// Removes all temporaries of a target that other processes have made, abandoned or not.
  static void remove_others(std::filesystem::path const& target);

 private:
  /// Gives it the target's permissions, and puts it on the disk.
  void prepare() const;

  std::filesystem::path target_, path_;
  int descriptor_ = -1;
  bool is_published_ = false;  ///< Whether others may be reading it.
};

}  // namespace tally::io::detail
