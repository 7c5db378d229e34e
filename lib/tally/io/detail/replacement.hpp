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

 private:
  std::filesystem::path target_, path_;
  int descriptor_ = -1;
};

}  // namespace tally::io::detail
