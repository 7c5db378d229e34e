#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>

namespace tally::io::detail {

/// An unnamed file that keeps copies of bytes in the page cache. It goes with the last of them.
class Spool {
 public:
  /// It is made beside `neighbour`. Throws InputError, as `keep` does.
  Spool(std::filesystem::path const& neighbour, std::size_t capacity);

  std::size_t room() const { return capacity_ - size_; }

  /// The copy may outlive the Spool, and counts as the process's memory only once it is read.
  std::shared_ptr<std::byte const> keep(std::span<std::byte const> bytes);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  std::shared_ptr<std::byte> mapped_;
  std::size_t size_ = 0, capacity_;
};

}  // namespace tally::io::detail
