#include <tally/io/detail/replacement.hpp>

#include <tally/io/detail/errors.hpp>
#include <tally/io/detail/file.hpp>
#include <tally/ops/shape.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

namespace tally::io::detail {
namespace {

namespace fs = std::filesystem;

fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int i = 0; fs::is_symlink(path, error); ++i) {
    fs::path const next = fs::read_symlink(path, error);
    if (error || i == most_links) fail("its symbolic links cannot be followed");
    path = path.parent_path() / next;
  }
  return path;
}

fs::path folder_of(fs::path const& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

}  // namespace

Replacement::Replacement(fs::path const& target) : target_(follow_links(target)) {
  std::string const stem = target_.filename().string().substr(0, 128);
  fs::path const folder = folder_of(target_);
  for (int attempt = 0; descriptor_ < 0; ++attempt) {
    path_ = folder / fmt::format(".{}.{}.{}.tmp", stem, ::getpid(), attempt);
    descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0 || errno == EEXIST) continue;
    if (errno == ENOENT && ::access(folder.c_str(), F_OK) != 0)
      fail("the folder {} does not exist", folder.string());
    fail("cannot create a file in the folder {}: {}", folder.string(), system_message());
  }
}

Replacement::~Replacement() {
  ::close(descriptor_);
  if (!path_.empty()) ::unlink(path_.c_str());
}

void Replacement::require_room(Index bytes) const {
  auto const needed = static_cast<double>(bytes);
  // Some network and user-space file systems report no blocks at all.
  if (struct statvfs disk{}; ::fstatvfs(descriptor_, &disk) == 0 && disk.f_blocks > 0) {
    double const free = static_cast<double>(disk.f_bavail) * static_cast<double>(disk.f_frsize);
    if (free < needed) {
      fail("there is too little disk space: it needs {}, and {} is free", format_bytes(needed),
           format_bytes(free));
    }
  }
  if (rlimit limit{}; ::getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < rlim_t(bytes)) {
    fail("it needs {}, and the limit on a file's size (ulimit -f) is {}", format_bytes(needed),
         format_bytes(static_cast<double>(limit.rlim_cur)));
  }
}

void Replacement::commit() {
  // A private file must not become public by being replaced. Not every file system has modes.
  if (struct stat earlier{}; ::stat(target_.c_str(), &earlier) == 0)
    ::fchmod(descriptor_, earlier.st_mode & 0777);
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("{}", system_message());
  if (::rename(path_.c_str(), target_.c_str()) != 0) fail("{}", system_message());
  path_.clear();
  // This only makes the new name outlast a power cut. The file is in place whether or not it works.
  if (int const folder = ::open(folder_of(target_).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

}  // namespace tally::io::detail
