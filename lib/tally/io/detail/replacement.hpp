#pragma once

#include <tally/ops/types.hpp>

#include <filesystem>

namespace tally::io::detail {

/// A temporary file that takes another's place when it is whole, and is removed otherwise. One
/// that a killed process left is removed by a later Replacement of the same target.
class Replacement {
 public:
  /// If `target` is a symbolic link, the file that it leads to is the one replaced.
  explicit Replacement(std::filesystem::path const& target);
  Replacement(Replacement const&) = delete;
  Replacement& operator=(Replacement const&) = delete;
  ~Replacement();

  std::filesystem::path const& path() const { return path_; }

  /// Throws InputError unless the disk and the limit on file sizes leave room for `bytes` more.
  void require_room(Index bytes) const;

  /// Puts the content on the disk, and then under the target's name.
  void commit();

 private:
  std::filesystem::path target_, path_;
  int descriptor_ = -1;
};

}  // namespace tally::io::detail
