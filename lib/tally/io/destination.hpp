#pragma once

#include <filesystem>
#include <string>

namespace tally::io {

/// The name of a run's output. The run may replace what was there when it began and what it has put
/// there since, but nothing else.
class Destination {
 public:
  /// If `path` is a symbolic link, the file that it leads to is the one replaced. Without
  /// `may_replace`, a file or link that is there already counts as someone else's.
  explicit Destination(std::filesystem::path path, bool may_replace = true);

  std::filesystem::path const& path() const { return path_; }
  /// With its links followed.
  std::filesystem::path const& file() const { return file_; }

  /// Renames a file of the same folder to this name. If another file has taken that, it takes the
  /// first free one of `NAME.1.h5`, `NAME.2.h5` and so on, and keeps it. Throws InputError.
  void take(std::filesystem::path const& whole);

  /// Moves what is there to `NAME.word.h5`, likewise, and returns that name.
  std::filesystem::path set_aside(std::string const& word);

 private:
  std::filesystem::path path_, file_;
  std::string known_;  ///< Tells the file that may be replaced from any other.
};

}  // namespace tally::io
