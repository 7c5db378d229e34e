#pragma once

#include <tally/ops/types.hpp>

#include <filesystem>
#include <string>

namespace tally::io::detail {

/// What `errno` says.
std::string system_message();

/// A regular file that any number of threads may read at once.
class File {
 public:
  explicit File(std::filesystem::path const& path);
  File(File const&) = delete;
  File& operator=(File const&) = delete;
  ~File();

  Index size() const { return size_; }

  /// Throws InputError if the file has fewer bytes.
  void require(Index bytes) const;

  /// Reads exactly `bytes`, or throws InputError.
  void read(Index offset, Index bytes, void* out) const;

  /// Up to `bytes` from `offset`: fewer where the file ends.
  std::string text(Index offset, Index bytes) const;

 private:
  int descriptor_;
  Index size_ = 0;
};

/// A whole text file as UTF-8 with no byte-order mark, from UTF-8, UTF-16, UTF-32 or Latin-1.
/// Throws InputError if it is not text.
std::string read_text(std::filesystem::path const& path);

}  // namespace tally::io::detail
