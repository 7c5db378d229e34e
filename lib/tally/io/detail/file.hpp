#pragma once

#include <tally/ops/types.hpp>

#include <filesystem>
#include <string>

namespace tally::io::detail {

/// What `errno` says.
std::string system_message();

/// The content of a file, or of a member of an archive. Any number of threads may read it at once.
class Bytes {
 public:
  Bytes() = default;
  Bytes(Bytes const&) = delete;
  Bytes& operator=(Bytes const&) = delete;
  virtual ~Bytes() = default;

  virtual Index size() const = 0;
  /// Reads exactly `bytes`, or throws InputError.
  virtual void read(Index offset, Index bytes, void* out) const = 0;
  /// Whether a read costs all that lies before it, unless it follows the last.
  virtual bool is_sequential() const { return false; }

  /// Throws InputError if there are fewer bytes.
  void require(Index bytes) const;
  /// Up to `bytes` from `offset`: fewer where they end.
  std::string text(Index offset, Index bytes) const;
};

/// A regular file.
class File final : public Bytes {
 public:
  explicit File(std::filesystem::path const& path);
  ~File() override;

  Index size() const override { return size_; }
  void read(Index offset, Index bytes, void* out) const override;
  int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
  Index size_ = 0;
};

/// The integer that some bytes spell, the least first.
Index little_endian(std::string_view bytes);

/// Up to `most_bytes` of a file, unpacked if gzip has compressed it.
std::string read_unpacked(std::filesystem::path const& path, Index most_bytes = INT64_MAX);

/// The start of a file that may be text, as `read_text` would give it.
std::string start_of_text(std::string const& start);

/// A whole text file as UTF-8 with no byte-order mark, from UTF-8, UTF-16, UTF-32 or Latin-1.
/// Throws InputError if it is not text.
std::string read_text(std::filesystem::path const& path);

}  // namespace tally::io::detail
