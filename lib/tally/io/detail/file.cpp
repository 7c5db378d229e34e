#include <tally/io/detail/file.hpp>

#include <tally/io/detail/errors.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>

namespace tally::io::detail {

std::string system_message() { return std::generic_category().message(errno); }

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(std::filesystem::path const& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0 && errno == ENOENT && path.filename().native().find('*') != std::string::npos)
    fail("no such file; only frames() takes a pattern");
  if (descriptor_ < 0) fail("{}", errno == ENOENT ? "no such file" : system_message());
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail("it is {}", S_ISDIR(status.st_mode) ? "a directory, not a file" : "not a regular file");
  }
  size_ = status.st_size;
}

File::~File() { ::close(descriptor_); }

void Bytes::require(Index bytes) const {
  if (size() < bytes) fail("the file is truncated: it has {} bytes and needs {}", size(), bytes);
}

void File::read(Index offset, Index bytes, void* out) const {
  for (Index done = 0; done < bytes;) {
    Index const count =
        ::pread(descriptor_, static_cast<char*>(out) + done, bytes - done, offset + done);
    if (count == 0) fail("the file is truncated: it ends before byte {}", offset + bytes);
    if (count < 0 && errno != EINTR) fail("cannot read it: {}", system_message());
    done += std::max<Index>(count, 0);
  }
}

std::string Bytes::text(Index offset, Index bytes) const {
  std::string result(std::max<Index>(std::min(bytes, size() - offset), 0), '\0');
  read(offset, std::ssize(result), result.data());
  return result;
}

Index little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (auto i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[i]);
  return static_cast<Index>(value);
}

std::string read_unpacked(std::filesystem::path const& path, Index most_bytes) {
  File const file(path);
  Index const piece_bytes = std::clamp<Index>(file.size(), 1 << 12, 1 << 20);
  std::unique_ptr<gzFile_s, int (*)(gzFile)> const stream(::gzdopen(::dup(file.descriptor()), "rb"),
                                                          ::gzclose);
  if (!stream) fail("{}", system_message());
  std::string bytes;
  bytes.reserve(std::min(most_bytes, file.size() + piece_bytes));
  for (int count = 1; count > 0 && std::ssize(bytes) < most_bytes;) {
    Index const done = std::ssize(bytes), wanted = std::min(piece_bytes, most_bytes - done);
    bytes.resize(done + wanted);
    count = ::gzread(stream.get(), &bytes[done], static_cast<unsigned>(wanted));
    bytes.resize(done + std::max(count, 0));
  }
  int status = Z_OK;
  ::gzerror(stream.get(), &status);
  if (status == Z_ERRNO) fail("cannot read it: {}", system_message());
  if (status != Z_OK)
    fail("the file is {}: gzip cannot unpack it", status == Z_BUF_ERROR ? "truncated" : "corrupt");
  return bytes;
}

}  // namespace tally::io::detail
