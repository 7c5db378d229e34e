#include <tally/io/source.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>

#include <sys/stat.h>
#include <zlib.h>

namespace tally::io {
namespace {

using namespace detail;

/// The CRC-32 of `count` pieces of the file, `step` apart, and then of whatever follows the last.
unsigned long checksum_of(File const& file, Index count, Index piece_bytes, Index step,
                          std::stop_token const& stop) {
  unsigned long checksum = 0;
  for (Index i = 0; i < count; ++i) {
    if (stop.stop_requested()) fail("its checksum is not wanted any more");
    std::string const piece = file.text(i * step, i + 1 < count ? piece_bytes : file.size());
    checksum = ::crc32_z(checksum, reinterpret_cast<Bytef const*>(piece.data()), piece.size());
  }
  return checksum;
}

}  // namespace

std::string stamp_of(std::filesystem::path const& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return {};
  return fmt::format("{} bytes at {}.{:09}", status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

std::string fingerprint(std::filesystem::path const& path, std::stop_token const& stop) {
  return about(path.string(), [&] {
    constexpr Index largest_whole = Index{256} << 20;
    constexpr Index piece_bytes = Index{64} << 10;
    constexpr Index samples = 256;
    File const file(path);
    Index const size = file.size();
    if (size <= largest_whole) {
      return fmt::format("{} bytes, crc32 {:08x}", size,
                         checksum_of(file, size / piece_bytes + 1, piece_bytes, piece_bytes, stop));
    }
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0) fail("{}", system_message());
    // Whole seconds, since a copy to another file system may keep no more.
    return fmt::format(
        "{} bytes, modified {}, sampled crc32 {:08x}", size, status.st_mtime,
        checksum_of(file, samples, piece_bytes, (size - piece_bytes) / (samples - 1), stop));
  });
}

}  // namespace tally::io
