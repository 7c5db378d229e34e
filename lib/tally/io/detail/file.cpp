#include <tally/io/detail/file.hpp>

#include <tally/io/detail/errors.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace tally::io::detail {

std::string system_message() { return std::generic_category().message(errno); }

// Without O_NONBLOCK, opening a named pipe would wait for a writer.
File::File(std::filesystem::path const& path)
    : descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  if (descriptor_ < 0) fail("{}", errno == ENOENT ? "no such file" : system_message());
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) {
    ::close(descriptor_);
    fail("it is {}", S_ISDIR(status.st_mode) ? "a directory, not a file" : "not a regular file");
  }
  size_ = status.st_size;
}

File::~File() { ::close(descriptor_); }

void File::require(Index bytes) const {
  if (size_ < bytes) fail("the file is truncated: it has {} bytes and needs {}", size_, bytes);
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

std::string File::text(Index offset, Index bytes) const {
  std::string result(std::max<Index>(std::min(bytes, size_ - offset), 0), '\0');
  read(offset, std::ssize(result), result.data());
  return result;
}

}  // namespace tally::io::detail
